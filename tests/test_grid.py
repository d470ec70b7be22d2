"""<ferry/grid.h> against NumPy: halos, redistribution, callers' arrays and totals."""
from pathlib import Path

import numpy as np

from grids import (UNTOUCHED, dumped_parts, padded, probe, random_grid, random_size, random_values,
                   step, succeed)
from harness import BUILT_FOR, backend, cases, main, need, on_gpu, test

F64, F32 = 0, 1
AUTO, STAGED, DIRECT, SHARED = 0, 1, 2, 4
GRIDS_PER_JOB = 12

# With four emulated devices, these give ranks 1 to 4 devices each, and unequal numbers too.
JOBS = [(1, "auto"), (1, "0,2,3"), (1, "host"), (2, "auto"), (2, "1,2,3"), (3, "auto"),
        (4, "auto"), (5, "0"), (6, "auto"), (8, "host")]


def job(ranks, devices, salt):
    """A generator, and how to start the probe."""
    if backend() != "emulated" and devices != "host":
        devices = "auto" if on_gpu() else "host"
    draw = np.random.default_rng([ranks, salt, *devices.encode()])
    return draw, lambda steps: succeed(steps, "--device", devices, ranks=ranks)


def check_dump(name, grid, values):
    """The parts cover the grid once, and each is its window of the padded whole."""
    expected, covered, halo = padded(values, grid), np.zeros(values.shape, int), grid["halo"]
    for _, _, place, found in dumped_parts(name, values.ndim, halo):
        assert np.array_equal(found, expected[place]), (grid, place)
        covered[tuple(slice(s.start, s.stop - 2 * halo) for s in place)] += 1
    assert (covered == 1).all(), grid


def loaded(draw, name, slot, grid_slot, size, single):
    values = random_values(draw, size, single)
    np.save(name + "-in.npy", values)
    return values, [step("field", slot, grid=grid_slot, type=int(single)),
                    step("read", slot, path=name + "-in.npy"), step("mark", slot)]


@test
def the_reference_is_numpys_pad():
    values = np.random.default_rng(0).normal(size=(4, 5, 6))
    for side, mode in enumerate(["constant", "reflect", "wrap", "symmetric"]):
        extra = {"constant_values": UNTOUCHED} if side == 0 else {}
        found = padded(values, {"size": [6, 5, 4], "halo": 3, "sides": [side] * 6})
        assert np.array_equal(found, np.pad(values, 3, mode, **extra))
    mixed = padded(np.arange(3), {"size": [3], "halo": 5, "sides": [1, 3]})
    assert mixed.tolist() == [0, 1, 2, 2, 1, 0, 1, 2, 2, 1, 0, 1, 2]


@test
def a_halo_that_reaches_a_fixed_side_is_left_alone():
    np.save("u.npy", [10.0, 11.0])
    succeed([step("grid", size=[2], halo=2, sides=[1, 0]), step("field"),
             step("read", path="u.npy"), step("mark"), step("begin", fields=[0]), step("end"),
             step("dump", path="dump")], "--device", "host")
    (*_, found), = dumped_parts("dump", 1, 2)
    assert found.tolist() == [UNTOUCHED, 11, 10, 11, UNTOUCHED, UNTOUCHED]


@cases(JOBS)
def halos_are_numpys_pad(ranks, devices):
    draw, run = job(ranks, devices, 1)
    steps, expected = [], []
    for number in range(GRIDS_PER_JOB):
        grid = random_grid(draw, random_size(draw, ranks), ranks)
        paths = [AUTO, STAGED, SHARED] + [DIRECT] * (BUILT_FOR in ("emulated", "host"))
        steps.append(step("grid", **grid, path=int(draw.choice(paths))))
        count = int(draw.integers(1, 5))
        for slot in range(count):
            values, load = loaded(draw, f"{number}-{slot}", slot, 0, grid["size"], draw.integers(2))
            steps += load
            expected.append((f"{number}-{slot}", grid, values))
        # One field, then all the others together, which need more room.
        for group in ([0], list(range(1, count))):
            steps += [step("begin", fields=group), step("end")] if group else []
        steps += [step("dump", slot, path=f"{number}-{slot}") for slot in range(count)]
        steps.append(step("clear"))
    run(steps)
    for case in expected:
        check_dump(*case)


@cases(JOBS)
def a_copy_between_any_two_decompositions(ranks, devices):
    draw, run = job(ranks, devices, 2)
    steps, expected = [], []
    for number in range(GRIDS_PER_JOB):
        size, single = random_size(draw, ranks), int(draw.integers(2))
        grids = [random_grid(draw, size, ranks) for _ in range(2)]
        values, load = loaded(draw, str(number), 0, 0, size, single)
        target = int(number % 4 > 0)  # or else the same grid
        steps += [step("grid", 0, **grids[0]), step("grid", 1, **grids[1]), *load,
                  step("field", 1, grid=target, type=single), step("mark", 1),
                  step("copy", 1, **{"from": 0}), step("dump", 1, path=str(number)), step("clear")]
        expected.append((str(number), grids[target], values))
    run(steps)
    for case in expected:
        check_dump(*case)


@cases(JOBS)
def a_callers_arrays_keep_their_ghosts_and_fields_their_halos(ranks, devices):
    draw, run = job(ranks, devices, 3)
    steps, expected = [], []
    for number in range(GRIDS_PER_JOB):
        size, single = random_size(draw, ranks), int(draw.integers(2))
        grid, ghosts = random_grid(draw, size, ranks), draw.integers(3, size=len(size)).tolist()
        values, load = loaded(draw, str(number), 0, 0, size, single)
        steps += [step("grid", **grid), *load, step("field", 1, type=single), step("mark", 1),
                  step("array", 1, path=f"array{number}", ghosts=ghosts, on_device=number % 2,
                       value_bytes=values.itemsize, **{"from": 0}),
                  step("dump", 1, path=str(number)), step("clear")]
        expected.append((number, grid, ghosts, values))
    run(steps)
    for number, grid, ghosts, values in expected:
        for rank in range(ranks):
            data = Path(f"array{number}.{rank}.0").read_bytes()
            low, high = np.frombuffer(data[:48], "i8").reshape(2, 3)[:, :values.ndim]
            share = values[tuple(map(slice, low[::-1], high[::-1]))]
            array = np.pad(share, [(g, g) for g in ghosts[::-1]])
            assert data[48:] == array.tobytes() or not share.size, grid
        for _, _, place, found in dumped_parts(str(number), values.ndim, grid["halo"]):
            own = values[tuple(slice(s.start, s.stop - 2 * grid["halo"]) for s in place)]
            assert np.array_equal(found, np.pad(own, grid["halo"], constant_values=UNTOUCHED))


@cases(JOBS)
def totals_are_numpys_and_keep_a_nan(ranks, devices):
    draw, run = job(ranks, devices, 4)
    sizes = [random_size(draw, ranks) for _ in range(6)] + [[50021], [301, 203], [70, 50, 31]]
    steps, arrays = [], []
    for number, size in enumerate(sizes):
        values, load = loaded(draw, str(number), 0, 0, size, number % 2)
        values += draw.choice([-20, 0, 20])  # UNTOUCHED, or a zero, would then show
        if number < 3:
            values.flat[draw.integers(values.size)] = [np.nan, np.inf, -np.inf][number]
        np.save(f"{number}-in.npy", values)
        steps += [step("grid", **random_grid(draw, size, ranks)), *load, step("totals"),
                  step("clear")]
        arrays.append(values.astype("f8"))
    totals = [answer["totals"] for answer in run(steps) if "totals" in answer]
    for found, values in zip(totals, arrays):
        np.testing.assert_allclose(float(found[0]), values.sum(), rtol=1e-12, atol=1e-11)
        np.testing.assert_equal([float(x) for x in found[1:]], [values.min(), values.max()])


@test
def a_lone_process_uses_all_its_devices():
    need(backend() == "emulated", "emulated devices")
    succeed([step("grid", size=[9, 8, 40]), step("field"), step("dump", path="wide"),
             step("grid", 1, size=[3]), step("field", 1, grid=1), step("dump", 1, path="short")])
    parts = sorted((device, place[0].start, values.shape)
                   for _, device, place, values in dumped_parts("wide", 3, 0))
    assert parts == [(device, 10 * device, (10, 8, 9)) for device in range(4)]
    assert len(list(dumped_parts("short", 1, 0))) == 3


@test
def the_default_decomposition_has_the_least_halo():
    grids = [({"size": [40, 40, 40]}, [2, 2, 2]), ({"size": [400, 10, 10]}, [8, 1, 1]),
             ({"size": [40, 40, 1]}, [2, 4, 1]), ({"size": [40, 40, 40], "ranks": [1]}, [1, 2, 4]),
             ({"size": [40, 50], "sides": [0, 0, 2, 2]}, [2, 4, 0]), ({"size": [9]}, [8, 0, 0])]
    answers = succeed([step("grid", slot, **grid) for slot, (grid, _) in enumerate(grids)], ranks=8)
    assert [answer["ranks"] for answer in answers] == [ranks for _, ranks in grids]


def share(*corners):
    return {"low": corners[0::2], "high": corners[1::2]}


@test
def grids_that_cannot_be_are_refused_on_every_rank():
    halves = [share(0, 4, 0, 3), share(4, 8, 0, 3)]
    grids = [({"size": [0]}, 2, "0 x 0 x 0"), ({"size": [5, 0, 5]}, 2, "5 x 0 x 5"),
             ({"size": [5, -2]}, 2, "-2"), ({"size": [9], "halo": -1}, 2, "-1"),
             ({"size": [9, 9], "sides": [0, 0, 2, 1]}, 2, "along y"),
             ({"size": [9], "sides": [7, 7]}, 2, "along x"),
             ({"size": [9], "ranks": [3, 2]}, 2, "2 ranks along y"),
             ({"size": [9, 9], "ranks": [2, 2]}, 2, "needs 4 ranks"),
             ({"size": [9, 9], "ranks": [2]}, 2, "3 ranks"), ({"size": [2, 2]}, 2, "fewer ranks"),
             ({"size": [9, 9, 9], "more": 1}, 2, "different grids: .size"),
             *(({"size": [9, 9], "other_" + key: 1}, 2, "different grids: ." + key)
               for key in ("halo", "side", "ranks", "path", "share")),
             ({"size": [2 ** 62, 2 ** 62]}, 3, "memory"),
             ({"size": [8, 6], "shares": halves + [share(0, 8, 3, 6)]}, 2, "rank 2's sub"),
             ({"size": [8, 6], "shares": halves + [share(0, 4, 3, 6)]}, 2, "3 ranks have one"),
             ({"size": [8, 3], "shares": halves + [halves[1]]}, 2, "subdomain"),
             ({"size": [9, 3], "shares": halves + [share(0, 0)]}, 2, "rank 1's sub"),
             ({"size": [7, 3], "shares": halves + [share(0, 0)]}, 2, "within the grid"),
             ({"size": [8], "shares": [share(0, 0)] * 3}, 2, "0 ranks have one"),
             ({"size": [8], "shares": [share(1, 2), share(2, 3), share(3, 8)]}, 2, "(1, 0, 0)")]
    answers = probe([step("grid", **grid) for grid, _, _ in grids], ranks=3)
    for (grid, status, words), answer in zip(grids, answers):
        assert answer["error"][0] == status and words in answer["error"][1], (grid, answer)


@test
def wrong_calls_are_errors_and_leave_the_fields_usable():
    np.save("u.npy", np.arange(20.0).reshape(4, 5))
    grid = {"size": [5, 4], "halo": 1, "sides": [2] * 4}
    calls = [(step("grid", **grid), ""), (step("grid", 1, size=[4, 5]), ""),
             (step("grid", 2, size=[10 ** 5, 10 ** 5, 10 ** 5]), ""), (step("field"), ""),
             (step("field", 1, grid=1), ""), (step("field", 2, type=F32), ""),
             (step("field", 3, type=2), "FERRY_F32"), (step("field", 3, grid=2), "memory"),
             (step("field", 3, grid=5), "NULL"), (step("totals", 3), "NULL"),
             (step("read", 1, path="u.npy"), "(5, 4)"), (step("read", path="v.npy"), "v.npy"),
             (step("read", path="u.npy"), ""), (step("copy", 1, **{"from": 0}), "size"),
             (step("copy", 2, **{"from": 0}), "type"), (step("end"), "ferry_halos_begin"),
             (step("begin", fields=[]), "not 0"), (step("begin", fields=[0] * 65), "not 65"),
             (step("begin", fields=[0, 1]), "field 1"), (step("begin", fields=[0] * 64), ""),
             (step("begin", fields=[2]), "under way"), (step("end"), ""),
             (step("array", path="a", ghosts=[0, 0, 1], value_bytes=8), "along z"),
             (step("dump", path="u"), "")]
    for (call, words), answer in zip(calls, probe([call for call, _ in calls], ranks=2)):
        assert words in answer["error"][1] if words else "error" not in answer, (call, answer)
    assert len(list(Path().glob("u.?.?"))) >= 2
    Path("u.npy").unlink()
    check_dump("u", grid, np.arange(20.0).reshape(4, 5))


@cases([("2^31 + 7", [2 ** 31 + 7]), ("1301^3", [1301] * 3), ("small", [31, 20, 9])])
def a_field_may_have_more_than_2_to_the_31_points(name, size):
    need(on_gpu() or name == "small", "a GPU")
    points = int(np.prod(size))
    answers = succeed([step("grid", size=size, halo=2, sides=[2] * 6), step("field", type=F32),
                       step("pattern"), step("begin", fields=[0]), step("end"), step("totals"),
                       step("pattern", check=1), step("mark"), step("pattern", check=1)])
    rounds, rest = divmod(points, 1009)
    assert answers[5]["totals"] == [rounds * sum(range(1009)) + sum(range(rest)), 0, 1008]
    assert answers[6]["wrong"] == 0
    assert answers[8]["wrong"] >= np.prod(np.add(size, 4)) - points  # so the check can fail


main()
