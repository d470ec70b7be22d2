"""A program's start: whose rank it has, MPI's threads, and early signals; and its restart."""
import json
import os
import pty
import re
import shlex
import signal
import subprocess
from pathlib import Path

from harness import MPIEXEC, cases, finish, main, need, path_of, refuses, report, run, start, test
from jobs import wait_for
from stand_ins import ferry_program, mpi_program, other_mpi

SMALL = ("ferry-poisson", "--nx", 20, "--ny", 20, "--iterations", 2)
ENDLESS = (*SMALL, "--method", "jacobi", "--iterations", "1e15", "--checkpoint", "c.ckpt")
SOLVE = shlex.join(map(str, [path_of(SMALL[0]), *SMALL[1:], "--device", "host", "--json"]))
SESSION = {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0", "SLURM_PTY_PORT": "40000"}
FUNNELED, SERIALIZED = 1, 2


def ranks_in(text):
    return json.loads(text)["ranks"]


@cases([1, 2])
def a_rank_of_another_job_can_run_it(ranks):
    result = run(mpi_program("other_job.c"), f"timeout -s KILL 30 {SOLVE}", ranks=ranks,
                 as_typed=True)
    assert ranks_in(result.stdout) == 1 and (ranks == 1 or "job of its own" in result.stderr)


@test
def a_rank_of_another_job_can_launch_it():
    need(MPIEXEC and b"HYDRA" in subprocess.check_output([MPIEXEC[0], "--version"]),
         "a launcher that a rank may start")
    command = f"{shlex.join(MPIEXEC)} -n 2 {SOLVE}"
    assert ranks_in(run(mpi_program("other_job.c"), command, ranks=2, as_typed=True).stdout) == 2


@test
def a_wrapper_hands_its_rank_on_even_with_mpi_preloaded():
    libraries = subprocess.check_output(["ldd", path_of(SMALL[0])], text=True)
    preload = "LD_PRELOAD=" + re.search(r"\S*/libmpi\S*", libraries)[0]
    wrapper = ["env", preload, "sh", "-c", 'env -u LD_PRELOAD "$@"; exit', "sh"]
    assert report(*SMALL, ranks=2, wrapper=wrapper)["ranks"] == 2


@test
def a_wrapped_start_that_waits_says_what_may_be_wrong():
    with open("log", "w") as log:
        process = start(*SMALL, wrapper=["sh", "-c", '"$@"; exit', "sh"], stderr=log,
                        env={**other_mpi(gate="gate"), "SLURM_PROCID": "0"})
    try:
        wait_for(lambda: "another MPI job" in Path("log").read_text(), 60)
    finally:
        Path("gate").unlink()
    finish(process)


@test
def a_lone_program_in_an_interactive_step_runs():
    assert report(*SMALL, env=SESSION)["ranks"] == 1


@test
def a_prompt_does_not_hand_on_its_steps_rank():
    """With srun's PMI, MPI would wait for the three shells that have ended."""
    keyboard, terminal = pty.openpty()
    env = {**os.environ, **SESSION, "PMI_SIZE": "4", "PMI_RANK": "0", "PMI_FD": "99"}
    os.write(keyboard, f"{SOLVE} >report.json; exit\n".encode())
    subprocess.run(["sh"], stdin=terminal, env=env, capture_output=True, start_new_session=True,
                   timeout=120, check=True)
    os.close(keyboard)
    os.close(terminal)
    assert ranks_in(Path("report.json").read_text()) == 1


@cases([('SLURM_TASK_PID=$$ exec "$@"', "SLURM_STEP_NUM_TASKS"),
        ('SLURM_TASK_PID=$$ "$@"; exit', "SLURM_STEP_NUM_TASKS"),
        ('PMI_SIZE=2 exec "$@"', "PMI_SIZE")])
def a_wrong_launcher_in_an_interactive_step_is_still_refused(script, variable):
    refuses(*SMALL, saying=["wrong launcher", variable], status=3, env=SESSION,
            wrapper=["sh", "-c", script, "sh"])


@test
def an_mpi_that_grants_no_threads_is_exit_3():
    refuses(*SMALL, saying="MPI_THREAD_SINGLE", status=3, ranks=2, env=other_mpi(threads=0))
    assert "MPI_THREAD" not in run(*SMALL, ranks=2, env=other_mpi(threads=FUNNELED)).stderr


@cases((call, *case) for call in ("start", "create") for case in [
    ("plain", "main", 0, "MPI_THREAD_SINGLE"), (FUNNELED, "main", 0, None),
    (FUNNELED, "other", 3 if call == "create" else 0, "MPI_THREAD_FUNNELED"),
    (SERIALIZED, "other", 0, None)])
def the_callers_thread_level_is_checked(call, level, thread, status, named):
    said = run(ferry_program("thread_levels.c"), call, level, thread, status=status).stderr
    assert named in said if named else "MPI_THREAD" not in said, said


def start_slowly():
    process = start(*ENDLESS, env=other_mpi(gate="gate"))
    wait_for(Path("gate").exists)
    return process


@test
def term_ends_a_start_that_hangs():
    process = start_slowly()
    process.terminate()
    process.wait(30)
    assert "TERM" in finish(process, 5).stderr and not Path("c.ckpt").exists()


@cases(["TERM", "USR1"])
def an_early_signal_stops_a_start_that_goes_on(name):
    process = start_slowly()
    process.send_signal(signal.Signals["SIG" + name])
    Path("gate").unlink()
    said = finish(process, 5).stderr
    assert name in said and Path("c.ckpt").exists() == ("--restart" in said)
    assert name == "TERM" or "--restart" in said  # TERM's grace may end first on a busy machine


@cases([(1, 3900), (2, 9000)])
def the_printed_restart_command_works_at_any_length(ranks, length):
    """The options that matter come last. Of those that are repeated, the last one counts."""
    padding = ["--output", "it's " + "x" * 85 + ".npy"] * (length // 100)
    said = run(*ENDLESS, *padding, "--output", "u.npy", "--time-limit", 0.001, ranks=ranks,
               status=5).stderr
    command, = re.findall(r"To continue:\n(.*)\n", said)
    assert len(command) > length and shlex.split(command)[-2:] == ["--restart", "c.ckpt"]
    Path("u.npy").unlink()
    again = subprocess.run(command, shell=True, capture_output=True, stdin=subprocess.DEVNULL)
    assert again.returncode == 5 and Path("u.npy").exists(), again.stderr


main()
