"""scripts/bench, with stand-ins for the programs: its sums and its refusals, not any speed."""
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from harness import SOURCE, cases, main, need_disk, run, test

sys.path.insert(0, str(SOURCE / "scripts"))
from benchmarks import boxes  # noqa: E402
from benchmarks.cells import Problem  # noqa: E402


def stand_in(name, output, backend="nvptx"):
    Path(name).write_text(f"""#!/bin/sh
[ "$1" != --version ] || exec echo 'back end: {backend}'
echo '{json.dumps(output)}'
""")
    os.chmod(name, 0o755)


def bench(*names, backend="nvptx", verified=True):
    row = {"gb_per_s": 90.0, "verified": verified}
    stand_in("ferry-ladder", {"backend": backend, "devices": [{"name": "G"}], "results": [row]},
             backend)
    stand_in("baseline-streams", {"4": 50.0, "16": 60.0})
    return run_bench(*names)


def run_bench(*names):
    Path("out.json").write_text("earlier")
    return subprocess.run([sys.executable, SOURCE / "scripts/bench", "--bindir", ".", "--json",
                           "out.json", *names], capture_output=True, text=True)


@test
def the_ratio_is_against_the_peers_best():
    assert bench("pipeline").returncode == 0
    row, = json.loads(Path("out.json").read_text())
    assert [row[key] for key in ("name", "ferry", "peer", "unit", "ratio")] == [
        "pipeline", 90, 60, "GB/s", 1.5]


@cases([("pipeline", "emulated", True, 3), ("pipeline", "nvptx", False, 1),
        ("poisson", "nvptx", True, 2), ("growth", "nvptx", True, 2),
        ("solver", "nvptx", True, 2), ("hypre", "nvptx", True, 2), ("spe10", "nvptx", True, 2),
        ("stencils", "nvptx", True, 2), ("models", "nvptx", True, 2),
        ("nonesuch", "nvptx", True, 2)])
def no_figure_without_a_gpu_a_verified_result_or_a_program(name, backend, verified, status):
    assert bench(name, backend=backend, verified=verified).returncode == status
    assert Path("out.json").read_text() == "earlier"


def stencil_stand_ins(row, differing=0):
    Path("apps/template-stencil").mkdir(parents=True)
    for program in "stencil", "box", "wave", "reaction", "heat3d", "wave3d":
        stand_in(f"apps/template-stencil/{program}",
                 {"backend": "nvptx", "devices": [{"name": "G"}],
                  "results": [{"gpoints_per_s": 900.0, "fuse": 7, **row}]})
    stand_in("baseline-stencils", {"gpoints_per_s": 250.0, "differing": differing})


@test
def stencil_rows_give_their_ratio_and_depth():
    stencil_stand_ins({"verified": True})
    assert run_bench("box", "wave", "wave3d").returncode == 0
    rows = json.loads(Path("out.json").read_text())
    assert [(row["name"], row["ratio"], row["note"]) for row in rows] == [
        (name, 3.6, "depth 7") for name in ("box", "wave", "wave3d")]


@cases([("box", {"verified": False}, 0, "box"), ("wave", {}, 0, "wave"),
        ("heat", {"verified": True}, 17, "17 points")])
def no_stencil_figure_unless_it_is_checked_and_right(name, row, differing, saying):
    stencil_stand_ins(row, differing)
    if name == "heat":
        need_disk(1)
    result = run_bench(name)
    assert result.returncode == 1 and saying in result.stderr, result.stderr
    assert Path("out.json").read_text() == "earlier"


@cases([("G", 0, 2), ("NVIDIA H200", 0, 40 / 50.2), ("G", 0.01, None)])
def a_model_needs_the_peers_fields_and_meets_no_less_than_the_floor(gpu, difference, ratio):
    Path("apps/template-stencil").mkdir(parents=True)
    stand_in("apps/template-stencil/fdtd", {"backend": "nvptx", "devices": [{"name": gpu}],
                                            "results": [{"gpoints_per_s": 40, "verified": True}]})
    np.save("last.npy", np.zeros((3, 64, 64, 64), "f4"))
    with open("apps/template-stencil/fdtd", "a") as script:
        script.write('for w; do case $w in --output-*) cp last.npy "${w#*=}"; esac; done\n')
    stand_in("baseline-models", {"gpoints_per_s": 20, "difference": difference})
    result = run_bench("fdtd")
    assert result.returncode == (ratio is None) == ("differ" in result.stderr), result.stderr
    assert not ratio or json.loads(Path("out.json").read_text())[0]["ratio"] == ratio


@cases([(0, 1.0, 0), (64, 1.0, 3), (0, 1.001, 1)])
def resident_needs_arrays_that_stayed_and_the_peers_centroids(streamed, centroid, status):
    ours = [{"seconds": 2, "steps": 20, "step_seconds": 1}, {"streamed_bytes": streamed}]
    theirs = [{"seconds": seconds, "step_seconds": 1} for seconds in (3, 1, 2)]
    for name, rows, value in [("example-kmeans", ours, 1.0),
                              ("baseline-resident", theirs, centroid)]:
        stand_in(name, {"backend": "nvptx", "devices": [{"name": "G"}], "results": rows})
        np.save(name, np.full((16, 8), value))
        with open(name, "a") as script:
            script.write(f'cp {name}.npy "$6"\n')
    assert bench("resident").returncode == status
    assert status or json.loads(Path("out.json").read_text())[0]["ratio"] == 0.5


@cases([(0, 0), (1e-6, 1), (np.nan, 1)])
def spe10_needs_an_answer_that_solves_it(flaw, status):
    """With k constant along the flow, the pressure falls evenly."""
    shape = (85, 220, 60)
    k = np.broadcast_to(np.random.default_rng(0).uniform(1, 9, (85, 1, 60)), shape)
    np.savez("k.npz", kxy=k, kz=k / 7)
    u = np.ones(shape) - (np.arange(220)[:, None] + 0.5) / 220
    u[40, 100, 30] += flaw
    np.save("u.npy", u)
    row = {"seconds": 0.03, "iterations": 9, "method": "algebraic"}
    stand_in("ferry-poisson", {"backend": "nvptx", "devices": [{"name": "G"}], "results": [row]})
    with open("ferry-poisson", "a") as script:
        script.write('while [ $# -gt 1 ]; do [ "$1" != --output ] || cp u.npy "$2"; shift; done\n')
    result = run_bench("--spe10", "k.npz", "spe10")
    assert result.returncode == status and ("residual" in result.stderr) == bool(status), result
    assert status or json.loads(Path("out.json").read_text())[0]["ratio"] == 2
    assert run_bench("--spe10", "u.npy", "spe10").returncode == 2


@cases([([], boxes.channel_flaw), (["--open"], boxes.open_flaw)])
def the_checks_of_the_boxes_pass_only_their_answers(options, flaw):
    f = np.pad(np.random.default_rng(0).uniform(0.5, 1.5, (48,) * 3), 8)
    np.save("f.npy", f)
    run("bench-solves", *options, "--output", "u.npy", "--repeats", 1)
    u = np.load("u.npy")
    assert flaw(f, u) <= 1 < flaw(f, u * (1 + 1e-6))
    assert not options or flaw(f, u + 1e-3 * u.min()) > 1


@test
def hypres_matrix_is_the_one_that_answers_are_verified_by():
    shape, draw = (7, 4, 5), np.random.default_rng(0)
    for name in "f", "kx", "kz":
        np.save(name, draw.uniform(1, 9, shape))
    problem = Problem("--centring cell --source f.npy --coefficient kx.npy,3,kz.npy --west 2 "
                      "--bc dirichlet,neumann,neumann,dirichlet,neumann,dirichlet --south 3 "
                      "--bottom 4 --top 5 --spacing 1,2,3".split())
    diagonal, *lower, right = problem.matrix().reshape(5, -1)
    below = sum(np.diag(entries[stride:], -stride) for entries, stride in zip(lower, (1, 5, 20)))
    matrix, u = np.diag(diagonal) + below + below.T, draw.normal(size=shape)
    expected = np.linalg.norm(right - matrix @ u.ravel()) / np.linalg.norm(right)
    np.testing.assert_allclose([problem.residual(u, count) for count in (1, 3, 8)], expected)


main()
