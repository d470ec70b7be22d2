python3 - <<'END'
import numpy as np
x, y = np.linspace(0, 1, 81) ** 2, np.linspace(0, 0.5, 21)  # where the faces lie
dx, dy = np.diff(x), np.diff(y)

def distances(widths):
    padded = np.pad(widths, 1, "edge")
    return (padded[1:] + padded[:-1]) / 2

np.save("fx.npy", np.outer(dy, 1 / distances(dx)))
np.save("fy.npy", np.outer(1 / distances(dy), dx))
np.save("f.npy", np.outer(dy, dx))                          # f = 1
END
ferry-poisson --centring cell --spacing 1 --faces fx.npy,fy.npy --source f.npy \
  --bc dirichlet,dirichlet,neumann,neumann --output u.npy
python3 - <<'END'
import numpy as np
x, y = np.linspace(0, 1, 81) ** 2, np.linspace(0, 0.5, 21)  # where the faces lie
dx, dy = np.diff(x), np.diff(y)
centres = x[:-1] + dx / 2
assert np.allclose(np.load("u.npy"), centres * (1 - centres) / 2, atol=1e-4)
END
