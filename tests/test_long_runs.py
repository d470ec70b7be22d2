"""A long run survives kills, leaves no drafts, and costs no more than its traces."""
import contextlib
import fcntl
import os
import re
import shutil
import signal
import time
from pathlib import Path

import numpy as np

from array_files import disk
from harness import cases, finish, main, need, report, run, start, test, wait_for
from poisson import random_problem
from runs import RESTART, SAVING, SIMULATION, SOLVE, STENCIL, TRACING, contents, heat, load, prepare


def kill(process):
    process.kill()
    assert finish(process, None).returncode in (0, -signal.SIGKILL)


@cases([("u%d.npy", "t.npy"), ("run.h5:/u%d", "run.h5:/t"), ("u%d.npy", "t.csv")])
def a_job_that_is_killed_at_random_moments_goes_on_and_leaves_nothing_behind(series, traces):
    prepare(series)
    after, draw = heat(), np.random.default_rng(2)
    job = (*SIMULATION, *SAVING, "--resume", "--checkpoint-every", 7, "--output", series,
           "--snapshot-every", 5, *TRACING, "--traces", traces, "--alpha", 1e-3)
    for _ in range(10):
        Path(".c.ckpt.lock").unlink(missing_ok=True)  # so that it shows the next job's start
        process = start(*job, "--steps", 1000)
        wait_for(lambda: os.path.exists(".c.ckpt.lock") or process.poll() == 0, process)
        time.sleep(draw.uniform(0, 0.08))
        kill(process)
    run(*job, "--steps", 1000, ranks=2)
    fields, expected = after(1000, alpha=1e-3)
    assert (load(traces) == expected).all() and (load(series % 1000) == fields["u"]).all()
    assert [load(series % k)[4, 3] for k in range(5, 1001, 5)] == list(expected[4::5, 0])
    assert not [name for name in os.listdir() if not re.fullmatch(
        r"a.npy|c.ckpt|t.npy|t.csv|u\d+.npy|run.h5", name)]


@test
def a_kill_while_a_dead_draft_is_removed_leaves_no_lock():
    heat()
    job = (*SIMULATION, *SAVING, "--resume", "--steps", 3)
    Path("c.ckpt.partial-00abcd").write_text("draft")
    killed = run(*job, env=disk(file=".turn.lock", fault="unlink 1 kill"), status=None)
    assert killed.returncode == -signal.SIGKILL
    run(*job)
    assert sorted(os.listdir()) == ["a.npy", "c.ckpt"]


def steps_shown():
    return [int(step) for step in re.findall(r"step (\d+),", Path("log").read_text())]


@cases([("stencil-walls", 1, 8, 0), ("stencil-walls", 2, 8, 0), ("stencil-adaptive", 2, 5, 1)])
def steps_go_on_while_a_disk_holds_a_snapshot_up(program, ranks, reached, status):
    """They end at the next snapshot, or in the last case at a time step of zero."""
    job = (program, "--nx", 20, "--ny", 16, "--mistake", 2 * status, "--totals-every", 1)
    slow = disk(file="t4.", fault="pwrite 2 pause")  # the first is the header
    with open("log", "w") as log:
        process = start(*job, "--steps", 10, "--snapshot-every", 4, "--output", "t%d.npy", env=slow,
                        ranks=ranks, stderr=log)
    deadline = time.monotonic() + 60
    wait_for(lambda: (reached in steps_shown() and os.path.exists("paused"))
             or time.monotonic() > deadline, process)
    held_up = max(steps_shown()), os.path.exists("t4.npy")
    os.remove("paused")
    finish(process, status)
    assert held_up == (reached, False)
    for step in [4] if status else [4, 8, 10]:
        run(*job, "--steps", step, "--output", "alone.npy")
        assert np.array_equal(load(f"t{step}.npy"), load("alone.npy"))


def has_rows_in_a_draft():
    with contextlib.suppress(FileNotFoundError):  # the draft was only a trial
        return any(draft.stat().st_size > 1000 for draft in Path().glob("*.npy.partial-*"))


@cases(["t.npy", "run.h5:/t"])
def a_job_that_saved_its_traces_but_no_checkpoint_starts_again(path):
    prepare(path)
    after = heat()
    job = (*SIMULATION, "--checkpoint", "sub/c.ckpt", "--resume", *TRACING, "--traces", path)
    os.mkdir("sub")
    process = start(*job, "--steps", "1e15", "--time-limit", 100)
    wait_for(has_rows_in_a_draft, process)
    shutil.rmtree("sub")
    process.terminate()
    assert "cannot write sub/c.ckpt" in finish(process, 2).stderr
    os.mkdir("sub")
    run(*job, "--steps", 9)
    assert (load(path) == after(9)[1]).all() and len(contents()) == 3


@test
def a_restart_removes_its_runs_drafts_and_no_others():
    heat(), random_problem(9, 11)
    for command, ours in [((*SIMULATION, "--output", "u%d.npy"), ["c.ckpt", "u500.npy"]),
                          ((*SOLVE, "--output", "u.npy", "--iterations", 3), ["c.ckpt", "u.npy"])]:
        run(*command, *SAVING, "--force")
        kept = {"v.npy.partial-00abcd", "c.ckpt.partial-notes", "c.ckpt.partial-111111"}
        for name in [*kept, *(f"{name}.partial-00abcd" for name in ours)]:
            Path(name).write_text("draft")
        with open("c.ckpt.partial-111111") as in_use:
            fcntl.flock(in_use, fcntl.LOCK_SH)
            run(*command, *SAVING, *RESTART)
        assert {name for name in os.listdir() if "partial" in name} == kept


def bytes_written(process):
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    count = int(re.search(r"wchar: (\d+)", Path(f"/proc/{process.pid}/io").read_text())[1])
    finish(process)
    return count


@cases(["t.npy", "run.h5:/t"])
def traces_are_written_at_a_cost_that_follows_their_size(path):
    prepare(path)
    need(os.path.exists("/proc/self/io"), "Linux's counts of input and output")
    np.save("probes.npy", np.indices((10, 10)).reshape(2, -1).T)
    command = (STENCIL, "--size", 10, "--probe-file", "probes.npy", "--traces", path, *SAVING,
               "--checkpoint-every", 100, "--no-check", "--force")
    few, many = (bytes_written(start(*command, "--steps", steps)) for steps in (100, 5100))
    assert many - few < 2.2 * 5000 * 100 * 8 and load(path).shape == (5100, 100)


@test
def no_memory_holds_the_signals_and_traces_of_all_steps():
    np.save("signals.npy", np.ones((3, 1000)))
    np.save("points.npy", np.full((1000, 2), 4))
    row = report(STENCIL, "--size", 9, "--source-file", "points.npy", "--signals", "signals.npy",
                 "--probe-file", "points.npy", "--traces", "t.npy", "--steps", "1e15",
                 "--time-limit", 0.5, status=5)["results"][0]
    assert np.load("t.npy").shape == (row["steps"], 1000)


@test
def signals_that_take_several_blocks_pass_through_a_restart():
    after, count, steps = heat(), 20000, 500
    signals = np.zeros((430, count), np.float32)
    signals[:, 0] = np.random.default_rng(3).normal(size=430)
    np.save("signals.npy", signals)
    np.save("points.npy", np.full((count, 2), 5))
    command = (*SIMULATION, "--source-file", "points.npy", "--signals", "signals.npy", *SAVING,
               "--resume", "--output", "u.npy", "--no-check")
    for last in (250, steps):
        run(*command, "--steps", last)
    padded = np.pad(signals[:, :1], [(0, 70), (0, 0)])
    expected = after(steps, sources=[("u", 5, 5)], signals=padded)
    assert (np.load("u.npy") == expected[0]["u"]).all()


@cases([("ferry-check", "--save-baseline"), ("example-kmeans", "--n", 99, "--trace")])
def a_report_does_not_replace_an_array(*command):
    heat()
    before = contents()
    assert "a .npy file" in run(*command, "a.npy", status=2).stderr and contents() == before


main()
