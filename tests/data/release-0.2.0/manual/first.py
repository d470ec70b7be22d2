import ferry
import numpy as np

f = np.ones((65, 65))
u = ferry.solve(f)                       # as ferry-poisson --source f.npy
assert round(u[32, 32], 4) == 0.0737

dt, k = 0.01, np.ones((30, 40))
k[10:20, 15:25] = 100
solver = ferry.Poisson(k.shape, coefficient=dt * k, shift=1, centring="cell",
                       bc={"east": "neumann"})
u = np.zeros(k.shape)
for step in range(10):
    result = solver.solve(u, out=u, west=0.1 * step)
assert result.converged and solver.fluxes()["west"] > 0
