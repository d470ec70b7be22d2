"""NumPy references for <ferry/grid.h>, and a way to put cases to helpers/grid_probe.c."""
import json
import struct
from pathlib import Path

import numpy as np

from harness import run

MODES = ["constant", "reflect", "wrap", "symmetric"]  # in the order of ferry_side
UNTOUCHED = -7  # what the probe writes into halos beforehand


def padded_indices(n, halo, low, high):
    """For each point of an axis and its halos, the point that it stands for, or -1."""
    def pad(indices, widths, side):
        mode = "symmetric" if n == 1 and MODES[side] == "reflect" else MODES[side]
        return np.pad(indices + 1, widths, mode) - 1

    inner, before, after = np.arange(n), np.full(halo, -1), np.full(halo, -1)
    if MODES[low] == "wrap":
        return inner[np.arange(-halo, n + halo) % n]  # old NumPys wrap wrongly beyond a period
    if low == high:
        return pad(inner, halo, low)
    for _ in range(halo + 1):  # a deep halo mirrors the other side's halo too
        before = pad(np.r_[inner, after], (halo, 0), low)[:halo]
        after = pad(np.r_[before, inner], (0, halo), high)[n + halo:]
    return np.r_[before, inner, after]


def padded(values, grid):
    for axis, n in enumerate(grid["size"]):
        indices = padded_indices(n, grid["halo"], *grid["sides"][2 * axis:2 * axis + 2])
        along = values.ndim - 1 - axis
        outside = np.full_like(values.take([0], along), UNTOUCHED)
        values = np.concatenate([values, outside], along).take(indices, along)
    return values


def probe(steps, *arguments, **options):
    """Runs the steps in one job. Returns rank 0's answer to each."""
    Path("steps.json").write_text(json.dumps(steps))
    result = run("grid-probe", "steps.json", *arguments, **options)
    return [json.loads(line) for line in result.stdout.splitlines()]


def dumped_parts(name, axes, halo):
    """Each part's rank, device, place as slices of the padded grid, and values with halos."""
    for path in Path().glob(name + ".*"):
        with open(path, "rb") as file:
            device, *numbers = np.fromfile(file, "i8", 7)
            first, size = numbers[:axes][::-1], numbers[3:3 + axes][::-1]
            yield (int(path.suffixes[0][1:]), device,
                   tuple(slice(a, a + n + 2 * halo) for a, n in zip(first, size)),
                   np.fromfile(file, "f8").reshape([n + 2 * halo for n in size]))


def checksum(words):
    def scrambled(x):
        x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9 % 2 ** 64
        x = (x ^ x >> 27) * 0x94d049bb133111eb % 2 ** 64
        return x ^ x >> 31

    return sum(scrambled((int(word) + scrambled(k + 1)) % 2 ** 64)
               for k, word in enumerate(words)) % 2 ** 64


def read_checkpoint(path):
    """Checks it by docs/checkpoint-format.md. Returns what it describes, and the state."""
    with open(path, "rb") as file:
        values, trailer = np.load(file), file.read()
    words = struct.unpack(f"<{len(trailer) // 8}Q", trailer)
    assert trailer[:8] == b"FERRYCKP" and words[1] in (2, 3)
    words, records = np.split(np.array(words, object), [10 + (words[7] + 7) // 8])
    if len(records):
        assert words[1] == 3 and records[1 + records[0]] == checksum(records[:1 + records[0]])
    words = tuple(words)
    assert words[-2] == checksum(values.astype("f8").view("u8").ravel())
    assert words[-1] == checksum(words[:-1])
    return {"fields": words[2], "singles": words[3], "size": words[4:7]}, trailer[64:64 + words[7]]


def step(do, slot=0, **details):
    return {"do": do, "slot": slot, **details}


def succeed(steps, *arguments, **options):
    answers = probe(steps, *arguments, **options)
    failures = [(asked, answer) for asked, answer in zip(steps, answers) if "error" in answer]
    assert len(answers) == len(steps) and not failures, failures[:1]
    return answers


def random_size(draw, ranks):
    """Long enough along one axis for every rank; the others may be a single point."""
    axes = int(draw.integers(1, 4))
    size = draw.integers(1, [0, 60, 25, 11][axes], axes)
    size[draw.integers(axes)] += ranks
    return size.tolist()


def random_shares(draw, size, ranks):
    """Uneven cuts, with the ranks in a usual or a random order, and perhaps some left empty."""
    counts = np.ones(len(size), int)
    for axis in draw.integers(len(size), size=8):
        counts[axis] += 1
        counts[axis] -= counts.prod() > ranks or counts[axis] > size[axis]
    cuts = [[0, *sorted(1 + draw.permutation(n - 1)[:count - 1]), n]
            for n, count in zip(size, counts)]
    shares = [{"low": [int(c[k]) for c, k in zip(cuts, cell)],
               "high": [int(c[k + 1]) for c, k in zip(cuts, cell)]} for cell in np.ndindex(*counts)]
    shares += [{"low": [0], "high": [0]}] * (ranks - len(shares))
    return [shares, shares[::-1], list(draw.permutation(shares))][draw.integers(3)]


def random_grid(draw, size, ranks):
    grid = {"size": size, "halo": int(draw.choice([0, 1, 1, 2, 3, 5, 9])), "sides": []}
    for _ in size:
        grid["sides"] += [2, 2] if draw.random() < 0.35 else draw.choice([0, 1, 3], 2).tolist()
    kind = draw.integers(3)
    if kind == 1:
        grid["ranks"] = [ranks if axis == np.argmax(size) else 0 for axis in range(len(size))]
    if kind == 2:
        grid["shares"] = random_shares(draw, size, ranks)
    return grid


def random_values(draw, size, single):
    return draw.normal(size=size[::-1]).astype("f4" if single else "f8")
