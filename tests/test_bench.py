"""scripts/bench, with stand-ins for the programs: its sums and its refusals, not any speed."""
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from harness import SOURCE, cases, every_case, main, need_disk, test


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
        ("stencils", "nvptx", True, 2), ("nonesuch", "nvptx", True, 2)])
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


@every_case([(0, 1.0, 0), (64, 1.0, 3), (0, 1.001, 1)])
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


main()
