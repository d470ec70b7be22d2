"""Halos between the ranks of a node: each path, the trial that chooses one, and ranks that fail."""
from harness import BUILT_FOR, backend, cases, fault, main, need, on_gpu, refuses, report, run, test
from poisson import assert_same_bits, random_problem, solve
from stencils import MODELS, assert_same_fields, inputs, simulate

PATHS = [(path, kind) for path in ("auto", "ipc", "shared", "staged")
         for kind in ("auto", "deferred")]
AROUND_Y = "dirichlet,neumann,periodic,periodic"
SMALL = ("ferry-poisson", "--nx", 90, "--ny", 80, "--method", "jacobi", "--iterations", 60)


def named(path):
    """The path that a report should then give."""
    has_ipc = on_gpu() and BUILT_FOR == "nvptx"
    need(path != "ipc" or has_ipc, "an NVIDIA GPU")
    return path.replace("auto", "ipc" if has_ipc else "direct" if backend() == "host" else "shared")


@cases(PATHS)
def four_ranks_give_one_ranks_sweeps_and_cycles(path, kind):
    random_problem(260, 301)
    expected_path = named(path)
    for method, count in ("jacobi", 95), ("multigrid", 3):
        options = "--method", method, "--iterations", count, "--bc", AROUND_Y
        expected, _ = solve(*options)
        found, row = solve(*options, "--halo", path, ranks=4, env={"FERRY_QUEUE": kind})
        assert_same_bits(found, expected)
        assert row["halo"] == expected_path


@cases(PATHS)
def four_ranks_give_numpys_steps(path, kind):
    expected_path, fields = named(path), MODELS["reaction"].random_fields((150, 131))
    found, row = simulate("reaction", *inputs(fields), "--steps", 300, "--halo", path, ranks=4,
                          env={"FERRY_QUEUE": kind})
    assert_same_fields(found, MODELS["reaction"].advance(fields, 300)[0])
    assert row["halo"] == expected_path


@cases([("unshared", 0), ("unshared", 2), ("foreign", 1)])
def a_path_that_fails_its_trial_on_one_rank_is_left_or_refused(kind, rank):
    random_problem(60, 70)
    options, env = ("--method", "jacobi", "--iterations", 25), fault(kind, rank=rank)
    expected, _ = solve(*options)
    found, row = solve(*options, ranks=3, env=env)
    assert_same_bits(found, expected)
    assert row["halo"] == "staged"
    refuses(*SMALL, "--halo", "shared", ranks=3, env=env, status=3, saying="shared")


@test
def ipc_between_devices_that_lack_it_is_refused():
    need(backend() == "emulated", "emulated devices")
    refuses(*SMALL, "--halo", "ipc", ranks=2, status=3, saying="ipc")


@test
def shared_halos_send_no_message_after_the_start():
    def messages(path, count):
        result = run(*SMALL[:-1], count, "--fuse", 1, "--halo", path, ranks=2, env=fault("count"))
        return sorted(line.split()[1] for line in result.stderr.splitlines() if "traffic" in line)

    assert messages("shared", 5) == messages("shared", 50)
    assert messages("staged", 5) != messages("staged", 50)


@cases([30, 31, 32])
def a_rank_that_is_killed_ends_the_job(kernels):
    result = run(*SMALL, "--fuse", 1, "--halo", "shared", ranks=3, status=None,
                 env=fault("kill", rank=1, from_=kernels))
    assert result.returncode not in (0, 1) and "residual" not in result.stdout


@test
def a_slow_rank_changes_no_bit():
    random_problem(90, 40)
    options = "--method", "jacobi", "--iterations", 30, "--fuse", 1
    found, _ = solve(*options, "--halo", "shared", ranks=3, env=fault("dawdle", rank=1))
    assert_same_bits(found, solve(*options)[0])


@test
def a_job_that_chooses_its_messages_gets_them_for_halos_too():
    need(backend() != "host", "devices")
    row, = report(*SMALL, ranks=2, env={"FERRY_MESSAGES": "staged"})["results"]
    assert row["halo"] == "staged"


main()
