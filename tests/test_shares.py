"""Long messages, halos that last for several passes, and a rank that is its own neighbours."""
import numpy as np

from grids import dumped_parts, padded, random_values, step, succeed
from harness import BUILT_FOR, cases, main, need, refuses, report, test
from poisson import Problem, assert_same_bits, random_problem, solve

PERIODIC = 2
STAGED, DIRECT = 1, 2
AROUND_Y = "dirichlet,neumann,periodic,periodic"


@cases([(1, "x", STAGED), (1, "yz", STAGED), (1, "xyz", DIRECT), (2, "", STAGED), (3, "", STAGED)])
def five_fields_halos_in_several_batches(ranks, loopback, path):
    grid = {"size": [70, 60, 50], "halo": 5, "sides": [PERIODIC] * 6}
    draw, steps = np.random.default_rng(ranks), [step("grid", **grid, path=path)]
    fields = [random_values(draw, grid["size"], slot % 2) for slot in range(5)]
    for slot, values in enumerate(fields):
        np.save(f"in{slot}", values)
        steps += [step("field", slot, grid=0, type=slot % 2),
                  step("read", slot, path=f"in{slot}.npy")]
    steps += [step("begin", fields=list(range(5))), step("end"),
              *(step("dump", slot, path=str(slot)) for slot in range(5))]
    succeed(steps, ranks=ranks, env={"FERRY_LOOPBACK": loopback})
    for slot, values in enumerate(fields):
        parts, expected = list(dumped_parts(str(slot), 3, 5)), padded(values, grid)
        assert parts and all(np.array_equal(found, expected[place]) for *_, place, found in parts)


@cases([("dirichlet", "2x2", 2, 205), ("neumann,dirichlet,dirichlet,neumann", "1x2", 3, 14),
        (AROUND_Y, "3x1", 1, 11), (AROUND_Y, "1x1", 4, 23)])
def jacobis_bits_with_one_exchange_for_several_passes(bc, grid, depth, count):
    f, u = random_problem(210, 220)
    found, _ = solve("--method", "jacobi", "--iterations", count, "--bc", bc, "--grid", grid,
                     "--fuse", depth, ranks=int(grid[0]) * int(grid[2]))
    assert_same_bits(found, Problem(f, u, bc).sweeps(count))


@cases((method, halo) for method in ("jacobi", "multigrid") for halo in ("staged", "direct"))
def a_loopback_changes_no_bit(method, halo):
    random_problem(150, 301)
    arguments = "--method", method, "--iterations", 9, "--bc", AROUND_Y
    expected, _ = solve(*arguments)
    found, row = solve(*arguments, "--halo", halo, env={"FERRY_LOOPBACK": "y"})
    assert_same_bits(found, expected)
    assert row["halo"] == halo


@test
def the_warp_kernels_take_all_rims_at_once_and_work_in_halos():
    need(BUILT_FOR == "emulated", "the model of a warp, on a device")
    random_problem(60, 250)
    bc = "periodic,periodic,periodic,periodic"
    expected, _ = solve("--method", "jacobi", "--iterations", 7, "--bc", bc, "--kernel", "plain")
    found, row = solve("--method", "jacobi", "--iterations", 7, "--bc", bc, "--fuse", 2,
                       program="poisson-model", env={"FERRY_LOOPBACK": "xy"})
    assert_same_bits(found, expected)
    assert row["kernel"] == "warp"


@cases([("y:50000:1000", 0.05), ("y:0:0.00001", 2 * 40 * 8 / 1e4)])
def no_message_is_quicker_than_the_link(loopback, least):
    """Three sweeps of so thin a grid take three exchanges of two rows."""
    row = report("ferry-poisson", "--nx", 40, "--ny", 9, "--bc", AROUND_Y, "--method", "jacobi",
                 "--fuse", 1, "--iterations", 3, env={"FERRY_LOOPBACK": loopback})["results"][0]
    assert row["seconds"] >= 3 * least


@cases([("x", 1), ("y", 2), ("z", 1), ("1", 1), ("y:5", 1), ("y:5:0", 1), ("y:nan:1", 1)])
def a_loopback_that_cannot_be_is_refused(loopback, ranks):
    refuses("ferry-poisson", "--nx", 9, "--ny", 9, "--bc", AROUND_Y, ranks=ranks,
            env={"FERRY_LOOPBACK": loopback}, saying=f"FERRY_LOOPBACK is '{loopback}'")


main()
