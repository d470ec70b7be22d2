"""The PBS scripts, with PBS's variables set and stand-ins for its commands."""
import fcntl
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from harness import MPIEXEC, SOURCE, cases, main, need, test
from jobs import (ENDLESS, EXERCISES, check_the_resumed_solve, hydra_on_two_nodes,
                  let_the_solve_end, set_up, solve_report)
from stand_ins import environment, stand_in


def set_up_pbs(more=""):
    need(MPIEXEC, "an MPI launcher")
    problem = set_up(f"ranks_per_node=2 pbs_launcher=({shlex.join(MPIEXEC)})\n"
                     f"pbs_options=(-P 'my project')\n{more}")
    Path("nodes").write_text("localhost\nlocalhost\n")
    stand_in("qsub", 'printf "[%s]" "$@" >>submitted; echo >>submitted')
    stand_in("qstat", "echo '    Resource_List.walltime = 01:00:00'")
    return problem


def job(script, status=0, **variables):
    env = environment(PBS_JOBID="7.server", PBS_O_WORKDIR=os.getcwd(),
                      PBS_NODEFILE=str(Path("nodes").resolve()), **variables)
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


@cases(["USR1", "TERM"])
def a_signal_during_the_check_of_the_allocation_is_exit_5(name):
    set_up_pbs("ranks_per_node=1\nset_up_environment() { :; }")
    stand_in("ferry-check", f"kill -{name} $$")
    assert "signal before" in job("solve.pbs", 5) and not Path("submitted").exists()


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
def settings_may_be_saved_on_windows():
    set_up_pbs()
    text = Path("settings.sh").read_text().replace("\n", "\r\n")
    Path("settings.sh").write_bytes(text.encode("utf-8-sig"))
    subprocess.run(["./submit", "streams.pbs"], env=environment(), check=True)
    assert Path("submitted").read_text() == "[-P][my project][streams.pbs]\n"
    assert EXERCISES["streams"] in job("streams.pbs")


@cases(["ladder", "scaling", "streams"])
def every_program_of_a_job_gets_its_own_nodes_gpus(name):
    set_up_pbs(f"ranks_per_node=1 pbs_launcher=({shlex.join(hydra_on_two_nodes())})\n"
               "set_up_environment() { :; }")
    Path("nodes").write_text("first\nsecond\n")
    for program in ("check", "ladder", "bandwidth", "poisson"):
        stand_in("ferry-" + program, 'echo "$(uname -n) $CUDA_VISIBLE_DEVICES" >>seen')
    stand_in("ferry-scaling", 'eval "$2 -n 2 ferry-poisson"')
    job(f"{name}.pbs", CUDA_VISIBLE_DEVICES="GPU-first")
    seen = Path("seen").read_text().splitlines()
    assert set(seen) == {"first GPU-first", "second GPU-second"} and len(seen) >= 4, seen


@test
def gpus_that_the_settings_name_are_for_all_nodes():
    set_up_pbs(f"ranks_per_node=1 pbs_launcher=({shlex.join(hydra_on_two_nodes())})\n"
               "set_up_environment() { export CUDA_VISIBLE_DEVICES=2,3; }")
    Path("nodes").write_text("first\nsecond\n")
    for program in ("check", "bandwidth"):
        stand_in("ferry-" + program, 'echo "$CUDA_VISIBLE_DEVICES" >>seen')
    job("streams.pbs", CUDA_VISIBLE_DEVICES="GPU-first")
    assert Path("seen").read_text().split() == ["2,3"] * 4


@test
def gadis_header_has_twelve_cpus_for_each_gpu():
    header = dict(re.findall(r"#PBS -l (\w+)=(\d+)",
                             (SOURCE / "scripts/jobs/solve-gadi.pbs").read_text()))
    assert int(header["ncpus"]) == 12 * int(header["ngpus"])


main()
