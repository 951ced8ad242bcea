typedef struct point_s {
    uchar tag;
    double x;
    short y;
} Point;
