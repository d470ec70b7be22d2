"""A copy of the job scripts, set up for small problems on this machine."""
import json
import shlex
import shutil
import time
from pathlib import Path

import numpy as np

from harness import BUILD, BUILT_FOR, SOURCE, need
from poisson import assert_same_bits, random_problem, sweeps
from stand_ins import stand_in

EXERCISES = {"ladder": "overlap-gain", "speedup": "flop_per_byte", "streams": "is best",
             "scaling": "the report is in"}
ENDLESS = "--source f.npy --initial u0.npy --method jacobi --output 'my u.npy' --iterations"


def set_up(more=""):
    """Moves the scripts into the current folder. `more` overrides the settings."""
    need(BUILT_FOR in ("emulated", "host"), "a build that needs no GPU")
    shutil.copytree(SOURCE / "scripts/jobs", ".", dirs_exist_ok=True, copy_function=shutil.copyfile)
    for name in (".", "bodies", "submit", "nearest-gpu"):
        Path(name).chmod(0o755)
    with open("settings.sh", "a") as settings:
        settings.write(f"""
set_up_environment() {{ PATH={shlex.quote(str(BUILD))}:$PATH; }}
ranks_per_node=1 gpus_per_node=0 baseline=
ladder_options=(--n 999 --repeats 1)
speedup_options=(--sweep -n 999 --repeats 1)
streams_options=(--streams 1,2 --size 64KiB)
scaling_options=(--sizes 50 --iterations 20 --repeats 1)
solve_options=({ENDLESS} 1e15) solve_checkpoint_every=200
{more}
""")
    return random_problem(31, 37)


def hydra_on_two_nodes():
    """MPICH's real launcher. A stand-in for the remote shell starts the second node's proxy on this
    machine, with that node's GPUs in its environment, as PBS would."""
    need(shutil.which("mpiexec.hydra"), "MPICH's launcher")
    stand_in("uname", 'echo "${NODE:-first}"')
    shell = stand_in("remote-shell",
                     'shift; NODE=second CUDA_VISIBLE_DEVICES=GPU-second exec sh -c "$*"')
    return ["mpiexec.hydra", "-launcher", "rsh", "-launcher-exec", shell,
            "-localhost", "127.0.0.1", "-hosts", "localhost,127.0.0.2"]


def wait_for(condition, seconds=100):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "".join(
            path.read_text() for path in Path().glob("*.out"))
        time.sleep(0.05)


def solve_report():
    return json.loads(Path("solve.json").read_text())["results"][0]


def let_the_solve_end():
    """Returns the count of sweeps at which the next job will be done."""
    stopped = solve_report()
    assert stopped["ending"] == "interrupted"
    total = stopped["iterations"] + 33
    with open("settings.sh", "a") as settings:
        settings.write(f"solve_options=({ENDLESS} {total})\n")
    return total


def check_the_resumed_solve(f, total):
    """The field that was saved at the stop, and 33 sweeps, must give the final one."""
    row = solve_report()
    assert (row["iterations"], row["ending"]) == (total, "iterations")
    assert_same_bits(np.load("my u.npy"), sweeps(f, np.load("stopped.npy"), 33))
