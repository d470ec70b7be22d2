"""Seeded problems that are singular, or nearly so. Each is a dict of ferry-poisson's options."""
import numpy as np

ACROSS = {"bc": ["dirichlet"] * 2 + ["neumann"] * 4, "west": 1}
CELLS = {"centring": "cell", "spacing": 1}


def smooth_noise(draw, shape, length):
    """Periodic, of zero mean and unit deviation, and correlated over `length` cells."""
    waves = np.meshgrid(*(2 * np.pi * np.fft.fftfreq(n) for n in shape), indexing="ij")
    damping = np.exp(-sum(w ** 2 for w in waves) * length ** 2 / 2)
    field = np.fft.ifftn(np.fft.fftn(draw.normal(size=shape)) * damping).real
    return (field - field.mean()) / field.std()


def phase(draw, shape, fraction, length):
    field = smooth_noise(draw, shape, length)
    return field < np.quantile(field, fraction)


def across(k):
    return {**CELLS, **ACROSS, "bc": ACROSS["bc"][:2 * k.ndim], "coefficient": k}


def rock(draw, shape, porosity, length=1):
    """Pores with dead ends and closed cavities, between heads of 1 and 0."""
    return across(1.0 * phase(draw, shape, porosity, length))


def composite(draw, shape, weak, length=1.5):
    """Grains that conduct, in a matrix whose k is `weak`, and a third of it all voids."""
    grains = np.where(phase(draw, shape, 0.3, length), 1, weak)
    return across(grains * ~phase(draw, shape, 0.35, length))


def closed_box(draw, shape, **options):
    source = draw.normal(size=shape)
    return {"centring": "cell", "bc": "neumann", "source": source - source.mean(), **options}


def basin(draw, n, layers=16, width=2e4):
    """A sea under a rigid lid. Its layers thicken from 5 m to 400 m, and a bowl cuts them off."""
    thickness = np.geomspace(5, 400, layers)[:, None, None]
    y, x = np.meshgrid(*[np.linspace(-1, 1, n)] * 2, indexing="ij")
    depth = thickness.sum() * np.clip(0.8 - 0.3 * (x * x + y * y)
                                      + 0.2 * smooth_noise(draw, (n, n), 2), 0.01, 1)
    wet = np.cumsum(thickness, 0) <= depth

    def faces(axis, conductance):
        inner = np.delete(wet, 0, axis) * np.delete(wet, -1, axis) * conductance
        return np.pad(inner, [(int(a == axis),) * 2 for a in range(3)])

    volume = wet * thickness * width ** 2
    source = smooth_noise(draw, wet.shape, 2)
    source -= np.average(source, weights=volume)
    return {**CELLS, "bc": "neumann", "source": volume * source,
            "faces": [faces(2, thickness), faces(1, thickness),
                      faces(0, 2 * width ** 2 / (thickness[1:] + thickness[:-1]))]}


def aquifer(seal, datum, shape=(36, 50)):
    """A well pumps above a layer whose k is `seal`. Only a trickle reaches the south side."""
    k, source = np.ones(shape), np.zeros(shape)
    k[12:15], source[27, 20] = seal, -5
    return {**CELLS, "bc": ["neumann"] * 2 + ["dirichlet"] * 2, "coefficient": k, "source": source,
            "south": datum, "north": datum + 11}
