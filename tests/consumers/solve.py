"""Solves one problem, and compares the answers of solve.cpp and solve.f90 with its own."""
import ferry
import numpy as np

z, y, x = np.indices((9, 11, 14))
u = ferry.solve((3 * x + y * z) % 5, coefficient=1 + (x + 2 * y + 3 * z) % 7, centring="cell",
                spacing=(0.3, 0.2, 0.1), bc={"south": "neumann"}, west=1, device="host")
assert 0 < u.min() < 0.1 and 0.9 < u.max() < 1.1
for name in ("cpp.f64", "fortran.f64"):
    np.testing.assert_allclose(np.fromfile(name).reshape(u.shape), u, rtol=1e-10)
print("C++, Fortran and Python agree")
