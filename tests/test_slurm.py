"""The Slurm scripts, under a real Slurm of two nodes that is started here for the purpose.

It has no authentication, so it runs only if FERRY_TEST_SLURM=1, and listens only on 127.0.0.1.
"""
import atexit
import functools
import getpass
import json
import os
import pty
import shlex
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from harness import BUILD, cases, main, need, test
from jobs import EXERCISES, check_the_resumed_solve, let_the_solve_end, set_up, wait_for

SMALL = """slurm_launcher=(srun)
slurm_options=(--gpus-per-node=0 --cpus-per-task=1 --mem-per-cpu=0 --ntasks-per-node=1)
"""
TWO_EACH = "ranks_per_node=2 slurm_options+=(--ntasks-per-node=2)"


def free_ports(count):
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def stop(daemons, folder):
    subprocess.run(["scancel", "--me"])
    wait_for(lambda: not slurm("squeue", "--noheader"), 40)
    for daemon in daemons:
        daemon.terminate()
        daemon.wait()
    shutil.rmtree(folder)


@functools.lru_cache(maxsize=None)
def start_slurm():
    need(os.environ.get("FERRY_TEST_SLURM") == "1", "FERRY_TEST_SLURM=1")
    folder = Path(tempfile.mkdtemp(prefix="ferry-slurm-"))
    control, *ports = free_ports(3)
    nodes = "".join(f"NodeName=d{k} NodeAddr=127.0.0.1 NodeHostname=localhost Port={port} CPUs=8\n"
                    for k, port in enumerate(ports))
    (folder / "slurm.conf").write_text(f"""
ClusterName=ferry SlurmctldHost=localhost(127.0.0.1) SlurmctldPort={control}
SlurmUser={getpass.getuser()} SlurmdUser={getpass.getuser()}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny AuthType=auth/none CredType=cred/none
ProctrackType=proctrack/pgid TaskPlugin=task/none MpiDefault=pmi2 SelectType=select/cons_tres
SlurmdParameters=config_overrides SchedulerParameters=batch_sched_delay=0 GresTypes=gpu
StateSaveLocation={folder}/state SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/control.pid SlurmdPidFile={folder}/%n.pid
""".replace(" ", "\n") + nodes + "PartitionName=all Nodes=ALL Default=YES State=UP\n")
    os.environ["SLURM_CONF"] = str(folder / "slurm.conf")
    os.environ["PATH"] += ":/usr/sbin"
    with open(folder / "log", "w") as log:
        daemons = [subprocess.Popen(command, stdout=log, stderr=log, stdin=subprocess.DEVNULL)
                   for command in (["slurmctld", "-D"], ["slurmd", "-D", "-N", "d0"],
                                   ["slurmd", "-D", "-N", "d1"])]
    atexit.register(stop, daemons, folder)
    wait_for(lambda: slurm("sinfo", "--noheader", "--format", "%D %T") == "2 idle")


def submit(script, *options):
    return slurm("./submit", script, "--parsable", *options)


def outcome(job):
    """Waits for the job; returns its state and its output."""
    wait_for(lambda: job not in slurm("squeue", "--noheader", "--format", "%i").split())
    return (slurm("squeue", "--noheader", "--states", "all", "--jobs", job, "--format", "%T"),
            Path(f"slurm-{job}.out").read_text())


@cases(EXERCISES)
def each_exercise_checks_its_allocation_and_runs(name):
    start_slurm()
    set_up(SMALL)
    state, output = outcome(submit(f"{name}.slurm"))
    assert state == "COMPLETED" and EXERCISES[name] in output, output
    assert ("network-messages" in output) == (name in ("ladder", "scaling"))


@test
def too_few_nodes_for_the_settings_end_the_job_before_its_work():
    start_slurm()
    set_up(SMALL + "slurm_launcher=(srun --nodes=1 --overcommit)")
    state, output = outcome(submit("solve.slurm"))
    assert state == "FAILED" and "count of nodes is 1, not 2" in output
    assert not Path("solve.ckpt").exists()


@cases(["pmi2", "none"])
def a_program_typed_at_the_prompt_of_a_step_of_four_runs_alone(mpi):
    start_slurm()
    set_up()
    solve = shlex.join([str(BUILD / "ferry-poisson"), "--nx=9", "--ny=9", "--json"])
    Path("wrapper").write_text(f"{solve}; exit")
    keyboard, terminal = pty.openpty()
    session = subprocess.Popen(["srun", "-n4", f"--mpi={mpi}", "--pty", "bash", "--norc"],
                               stdin=terminal, stdout=terminal, stderr=terminal)
    os.write(keyboard, f"{solve} >1.json; {solve} >2.json; "
             "srun --overlap --mpi=pmi2 -n2 sh wrapper >step.json; touch done; exit\n".encode())
    try:
        wait_for(Path("done").exists, 60)
    finally:
        subprocess.run(["scancel", "--me"])
        session.wait()
        os.close(keyboard)
        os.close(terminal)
    assert [json.loads(Path(f"{name}.json").read_text())["ranks"]
            for name in (1, 2, "step")] == [1, 1, 2]


def start_solve():
    start_slurm()
    f, _ = set_up(SMALL + TWO_EACH)
    job = submit("solve.slurm", "--time=1-0:30")
    wait_for(Path("solve.ckpt").exists)
    return f, job


@test
def a_solve_on_two_nodes_is_signalled_and_resumes_in_a_job_of_its_own():
    f, first = start_solve()
    with open("settings.sh", "a") as settings:
        settings.write("slurm_options+=(--hold)\n")
    slurm("scancel", "--full", "--signal=USR1", first)
    state, output = outcome(first)
    assert state == "FAILED" and "continues from solve.ckpt" in output, output
    shutil.copy("my u.npy", "stopped.npy")
    total = let_the_solve_end()
    second = slurm("squeue", "--noheader", "--format", "%i")
    slurm("scontrol", "release", second)
    state, output = outcome(second)
    assert state == "COMPLETED", output
    check_the_resumed_solve(f, total)
    assert json.loads(Path("solve.json").read_text())["ranks"] == 4
    assert Path("solve.jobs").read_text().split() == [first, second]
    assert not slurm("squeue", "--noheader")


@test
def a_cancelled_solve_has_no_sequel():
    _, job = start_solve()
    slurm("scancel", job)
    assert outcome(job)[0] == "CANCELLED" and not slurm("squeue", "--noheader")


main()
