python3 - <<'END'
import numpy as np
k = np.ones((32, 64, 96))
k[8:24, 16:48, 40:56] = 1e-4
np.save("k.npy", k)
END
mpiexec -n 4 ferry-poisson --coefficient k.npy --centring cell --west 1 \
  --bc dirichlet,dirichlet,neumann,neumann,neumann,neumann --output u.npy --image u.png
