"""K sweeps give NumPy's bits on any kernel, rank count, process grid and fusion depth."""
import numpy as np

from harness import backend, cases, main, need, on_gpu, run, test
from poisson import assert_same_bits, random_problem, save_problem, solve, sweeps

PRECISIONS = ("f64", "f32")


def check(ny, nx, count, *arguments, precision="f64", **options):
    f, u = random_problem(ny, nx)
    found, row = solve("--method", "jacobi", "--iterations", count, "--precision", precision,
                       *arguments, **options)
    assert_same_bits(found, sweeps(f, u, count, precision))
    assert row["iterations"] == count and row["verified"]
    return row


@cases((depth, precision) for depth in range(1, 11) for precision in PRECISIONS)
def every_depth(depth, precision):
    assert check(131, 1153, 23, "--fuse", depth, precision=precision)["fuse"] == depth


@cases((depth, PRECISIONS[depth % 2]) for depth in (1, 2, 3, 7, 10))
def the_host_kernel(depth, precision):
    row = check(601, 1153, 13, "--fuse", depth, "--device", "host", precision=precision)
    assert row["kernel"] == "blocked"


@cases((kernel, precision) for kernel in ("plain", "portable") for precision in PRECISIONS)
def other_kernels(kernel, precision):
    row = check(97, 211, 11, "--kernel", kernel, precision=precision, ranks=2,
                env={"OMP_NUM_THREADS": "2"})
    assert row["kernel"] == kernel


@cases((depth, precision) for depth in range(2, 11) for precision in PRECISIONS)
def modelled_warps(depth, precision):
    need(not on_gpu(), "no model on a real GPU")
    row = check(43, 173 if precision == "f64" else 373, depth, "--fuse", depth,
                precision=precision, program="poisson-model")
    assert row["kernel"] == "warp"


@cases(PRECISIONS)
def modelled_warps_with_direct_halos(precision):
    need(not on_gpu(), "no model on a real GPU")
    row = check(47, 307, 17, "--fuse", 7, "--grid", "2x2", "--halo", "direct",
                precision=precision, program="poisson-model", ranks=4)
    assert row["halo"] == "direct"


@cases([(2, "1x2"), (2, "2x1"), (3, "1x3"), (4, "2x2"), (5, "5x1"), (6, "1x6"), (6, "2x3"),
        (6, "3x2")])
def process_grids(ranks, grid):
    row = check(101, 251, 205, "--grid", grid, "--halo", "staged", ranks=ranks,
                precision=PRECISIONS[ranks % 2])
    assert (row["grid"], row["halo"]) == (grid, "staged")


@cases([(3, 3, 1, "1x1", 3), (3, 3, 6, "2x3", 1), (7, 97, 6, "1x6", 1), (97, 13, 5, "5x1", 2),
        (3, 5003, 4, "4x1", 3), (5003, 4, 3, "1x3", 4)])
def thin_shares_lower_the_depth(ny, nx, ranks, grid, depth):
    assert check(ny, nx, 9, "--grid", grid, "--fuse", 8, ranks=ranks)["fuse"] == depth


@cases([(41, 401, 4, "4x1"), (401, 41, 4, "1x4"), (101, 101, 4, "2x2"), (101, 151, 6, "3x2")])
def the_default_grid_has_the_least_halo(ny, nx, ranks, grid):
    assert check(ny, nx, 3, ranks=ranks)["grid"] == grid


@cases(range(12))
def random_runs(seed):
    draw = np.random.default_rng(seed).integers
    check(draw(6, 150), draw(6, 300), draw(0, 45), "--fuse", draw(1, 13), ranks=draw(1, 7),
          precision=PRECISIONS[draw(2)])


@cases([("f64", 1e-308), ("f32", 1e-38)])
def subnormal_numbers_are_neither_flushed_nor_contracted(precision, scale):
    f, u = random_problem(67, 211)
    f, u = save_problem(f * scale, u * scale)
    found, _ = solve("--method", "jacobi", "--iterations", 21, "--precision", precision)
    assert_same_bits(found, sweeps(f, u, 21, precision))


@test
def the_spacing_scales_the_source():
    f, u = random_problem(19, 23)
    found, _ = solve("--method", "jacobi", "--iterations", 5, "--spacing", 0.3,
                     "--precision", "f32")
    assert_same_bits(found, sweeps(f, u, 5, "f32", h=0.3))


@test
def a_kernel_that_goes_wrong_is_caught_and_nothing_is_written():
    need(not on_gpu(), "no model on a real GPU")
    random_problem(31, 37)
    np.save("u.npy", [7])
    result = run("poisson-model", "--initial", "u0.npy", "--method", "jacobi", "--iterations", 10,
                 "--output", "u.npy", "--json", env={"WARP_MODEL_FAULT": "1"}, status=1)
    assert "otherwise than the CPU" in result.stderr and '"verified": false' in result.stdout
    assert np.load("u.npy") == [7]


@test
def limited_teams_fall_back_with_a_warning():
    need(backend() == "nvptx", "an NVIDIA GPU")
    assert check(131, 257, 9, env={"OMP_TEAMS_THREAD_LIMIT": "16"})["kernel"] == "portable"


main()
