// Double precision: solves Kepler's equation by Newton's method, in as many steps as each needs.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

kernel void kepler(global double *anomalies, global const double2 *orbits, double tolerance)
{
    double2 orbit = orbits[get_global_id(0)];
    double mean = orbit.x, eccentricity = orbit.y, anomaly = M_PI, change;
    do {
        double cosine, sine = sincos(anomaly, &cosine);
        change = (anomaly - eccentricity * sine - mean) / (1 - eccentricity * cosine);
        anomaly -= change;
    } while (fabs(change) > tolerance);
    anomalies[get_global_id(0)] = anomaly;
}
