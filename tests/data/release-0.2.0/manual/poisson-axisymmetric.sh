python3 - <<'END'
import numpy as np
nr, nz = 64, 32
r_faces = np.linspace(0, 1, nr + 1)
r = (r_faces[1:] + r_faces[:-1]) / 2
np.save("fr.npy", np.tile(r_faces, (nz, 1)))
np.save("fz.npy", np.tile(r, (nz + 1, 1)))
np.save("f.npy", np.tile(r, (nz, 1)))                       # f = 1
END
ferry-poisson --centring cell --faces fr.npy,fz.npy --source f.npy \
  --bc neumann,dirichlet,neumann,neumann --output u.npy
python3 - <<'END'
import numpy as np
nr, nz = 64, 32
r_faces = np.linspace(0, 1, nr + 1)
r = (r_faces[1:] + r_faces[:-1]) / 2
assert np.allclose(np.load("u.npy"), (1 - r ** 2) / 4, atol=1e-4)
END
