"""scripts/bench, with stand-ins for the programs: its sums and its refusals, not any speed."""
import json
import os
import subprocess
import sys
from pathlib import Path

from harness import SOURCE, cases, main, test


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
        ("nonesuch", "nvptx", True, 2)])
def no_figure_without_a_gpu_a_verified_result_or_a_program(name, backend, verified, status):
    assert bench(name, backend=backend, verified=verified).returncode == status
    assert Path("out.json").read_text() == "earlier"


main()
