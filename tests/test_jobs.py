"""The PBS scripts, with PBS's variables set and stand-ins for its commands; and nearest-gpu."""
import fcntl
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from harness import MPIEXEC, SOURCE, cases, main, need, test
from jobs import (ENDLESS, EXERCISES, check_the_resumed_solve, let_the_solve_end, set_up,
                  solve_report)


def stand_in(name, body):
    Path("bin").mkdir(exist_ok=True)
    Path("bin", name).write_text(f"#!/bin/sh\n{body}\n")
    Path("bin", name).chmod(0o755)


def environment(**more):
    return {**os.environ, "PATH": f"{Path('bin').resolve()}:{os.environ['PATH']}", **more}


def set_up_pbs(more=""):
    need(MPIEXEC, "an MPI launcher")
    problem = set_up(f"ranks_per_node=2 pbs_launcher=({shlex.join(MPIEXEC)})\n"
                     f"pbs_options=(-P 'my project')\n{more}")
    Path("nodes").write_text("localhost\nlocalhost\n")
    stand_in("qsub", 'printf "[%s]" "$@" >>submitted; echo >>submitted')
    stand_in("qstat", "echo '    Resource_List.walltime = 01:00:00'")
    return problem


def job(script, status=0):
    env = environment(PBS_JOBID="7.server", PBS_O_WORKDIR=os.getcwd(),
                      PBS_NODEFILE=str(Path("nodes").resolve()))
    env.pop("SLURM_JOB_ID", None)
    result = subprocess.run(["bash", Path(script).resolve()], cwd="/", env=env, text=True,
                            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                            stderr=subprocess.STDOUT, timeout=120)
    assert result.returncode == status, result.stdout
    return result.stdout


@cases(EXERCISES)
def each_exercise_checks_its_allocation_and_runs(name):
    set_up_pbs()
    output = job(f"{name}.pbs")
    assert "Nothing was found wrong" in output and EXERCISES[name] in output


# However long the check of the allocation took, this leaves the solve a second or two.
LATE = 'qstat() { echo "    Resource_List.walltime = $((SECONDS + solve_margin + 2))"; }'


@test
def a_solve_stops_before_the_wall_time_and_its_sequel_ends_it():
    f, _ = set_up_pbs(LATE)
    subprocess.run(["./submit", "solve-gadi.pbs", "-q", "a b"], env=environment(), check=True)
    job("solve-gadi.pbs", 5)
    assert Path("submitted").read_text().splitlines() == [
        "[-P][my project][-q][a b][solve-gadi.pbs]", "[-P][my project][solve-gadi.pbs]"]
    shutil.copy("my u.npy", "stopped.npy")
    total = let_the_solve_end()
    job("solve-gadi.pbs")
    check_the_resumed_solve(f, total)
    assert len(Path("submitted").read_text().splitlines()) == 2 and not Path("solve.ckpt").exists()


@cases([("solve_most_jobs=1\n" + LATE, 5, "no other follows"),
        (f"solve_options=({ENDLESS} 10 --tolerance 1e-12)", 5, "not converged"),
        ("solve_options=(--source absent.npy)", 2, "absent.npy"),
        ("solve_name=absent/a", 2, "solve_name is 'absent/a'"),
        ("pbs_launcher=(absent)", 3, "Mend pbs_launcher"), ("PBS_WALLTIME=soon", 3, "is 'soon'"),
        ("gpus_per_node=4", 3, "not 4"), ("solve_margin=3600", 3, "more wall time")])
def no_sequel_to_a_solve_that_cannot_go_on(more, status, words):
    set_up_pbs(more)
    assert words in job("solve.pbs", status) and not Path("submitted").exists()
    assert status != 5 or solve_report()["ending"] in ("interrupted", "iterations")


@test
def only_jobs_in_a_row_count_towards_the_most():
    set_up_pbs("solve_most_jobs=2\n" + LATE)
    Path("solve.jobs").write_text("6.server\n")
    assert ["no other follows" in job("solve.pbs", 5) for _ in range(2)] == [False, True]
    assert not Path("solve.next").exists()


def assert_refused(setting, words):
    set_up_pbs(setting)
    result = subprocess.run(["./submit", "solve.pbs"], env=environment(), capture_output=True)
    assert result.returncode == 2 and words in result.stderr.decode(), result.stderr
    assert words in job("solve.pbs", 2) and not Path("submitted").exists()


@cases(["stop_if_slow=yes", "solve_margin=00:02:00", "solve_most_jobs=0", "ranks_per_node=",
        "gpus_per_node=-1", "solve_checkpoint_every=lots"])
def a_bad_value_is_refused_before_the_queue_and_in_the_job(setting):
    assert_refused(setting, "{} is '{}'".format(*setting.split("=")))


@cases([("pbs_options='-P ab12'", "pbs_options must be a list"),
        ("unset slurm_options; slurm_options='--account=a --qos=b'", "slurm_options must be a"),
        ("pbs_launcher='mpiexec --bind-to none'", "pbs_launcher is 'mpiexec --bind-to none'"),
        ("pbs_launcher=()", "pbs_launcher is not set"), ("unset baseline", "baseline is not set"),
        ("unset -f set_up_environment", "must be a function"),
        ("ranks_per_node = 3\nsolve_margin=9", "without spaces"), ("baseline=(", "cannot read it"),
        ("solve_options+=(--checkpoint=mine)", "has --checkpoint=mine")])
def a_setting_of_the_wrong_form_is_refused(setting, words):
    assert_refused(setting, words)


@test
def a_second_job_leaves_a_running_solve_alone():
    set_up_pbs()
    with open("solve.jobs", "w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert "another job" in job("solve.pbs", 3)


@test
def the_first_job_saves_a_baseline_and_a_slow_one_stops_unless_told_not_to():
    set_up_pbs("baseline=b.json")
    assert "no baseline b.json yet" in job("streams.pbs")
    Path("b.json").write_text(re.sub(r'"value": [^,]*', '"value": 1e9', Path("b.json").read_text()))
    assert "is best" not in job("streams.pbs", 4)
    with open("settings.sh", "a") as settings:
        settings.write("stop_if_slow=false\n")
    assert "is best" in job("streams.pbs")


@test
def gadis_header_has_twelve_cpus_for_each_gpu():
    header = dict(re.findall(r"#PBS -l (\w+)=(\d+)",
                             (SOURCE / "scripts/jobs/solve-gadi.pbs").read_text()))
    assert int(header["ncpus"]) == 12 * int(header["ngpus"])


def gpus_taken(ranks, **env):
    """GPUs 1 and 3 are near this process's cores. Each rank holds its GPU until all have one."""
    need(shutil.which("flock"), "flock")
    stand_in("nvidia-smi", "for k in 0 1 2 3; do echo $k, GPU-u$k-x, 00000000:${k}B:00.0; done")
    for k in range(4):
        Path(f"0000:{k}b:00.0").mkdir(exist_ok=True)
        Path(f"0000:{k}b:00.0/local_cpulist").write_text(
            "9000,0-4095\n" if k % 2 else "5000-5007\n")
    env = environment(FERRY_PCI_DEVICES=os.getcwd(), FERRY_LOCK_FOLDER=os.getcwd(), **env)
    command = [SOURCE / "scripts/jobs/nearest-gpu", "sh", "-c", 'echo "$CUDA_VISIBLE_DEVICES"; cat']
    processes, taken = [], []
    for _ in range(ranks):
        processes.append(subprocess.Popen(command, env=env, text=True, stdin=subprocess.PIPE,
                                          stdout=subprocess.PIPE))
        taken.append(processes[-1].stdout.readline().strip())
    assert [process.communicate() and process.returncode for process in processes] == [0] * ranks
    return taken


@test
def ranks_take_near_gpus_first_and_share_only_when_they_must():
    need("CUDA_VISIBLE_DEVICES" not in os.environ, "CUDA_VISIBLE_DEVICES unset")
    assert gpus_taken(6) == [f"GPU-u{k}-x" for k in (1, 3, 0, 2, 1, 3)]
    assert gpus_taken(1) == ["GPU-u1-x"]


@cases([("2,3", ["3", "2", "3"]), ("GPU-u0,GPU-u1-x", ["GPU-u1-x", "GPU-u0"]),
        ("2", ["2", "2"]), ("", [""]), ("MIG-a,MIG-b", ["MIG-a,MIG-b"])])
def only_the_gpus_that_the_scheduler_allowed_are_taken(allowed, expected):
    assert gpus_taken(len(expected), CUDA_VISIBLE_DEVICES=allowed) == expected


main()
