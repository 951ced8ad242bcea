"""Writes the arrays of the `run` tests, so that they are NumPy's own. Run it in this directory."""

import numpy

grid = numpy.arange(24, dtype="<f4").reshape(2, 3, 4)
numpy.save("plain.npy", grid)
numpy.save("big-endian.npy", grid.astype(">f4"))
numpy.save("fortran.npy", numpy.asfortranarray(grid))
for major in (2, 3):
    with open(f"version-{major}.npy", "wb") as file:
        numpy.lib.format.write_array(file, grid, version=(major, 0))
numpy.save("doubled.npy", grid * 2)

numpy.save("row.npy", numpy.arange(8, dtype="<f4"))
numpy.save("doubles.npy", numpy.arange(8, dtype="<f8"))
numpy.save("complex.npy", numpy.array([1 + 2j, 3 + 4j], dtype=">c8"))
numpy.save("objects.npy", numpy.array([None]))

fields = [("id", "i1"), ("place", ">f4", 2)]
bodies = [(1, (0.5, 2)), (2, (3, 4))]
padded = numpy.zeros(2, numpy.dtype(fields, align=True))
padded[:] = bodies
numpy.save("bodies.npy", padded)
numpy.save("packed-bodies.npy", numpy.array(bodies, fields))
swapped = numpy.zeros(2, numpy.dtype(fields[::-1], align=True))
numpy.save("swapped-bodies.npy", swapped)

numpy.save("grey.npy", numpy.array([[0, 51, 102], [153, 204, 255]], dtype="u1"))
