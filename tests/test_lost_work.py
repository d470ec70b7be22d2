"""No run replaces another's work, or passes it off as its own: the rules of <ferry/run.h>."""
import contextlib
import fcntl
import os
import re
import shlex
import shutil
import signal
import time
from pathlib import Path

import numpy as np

from harness import (built_with, cases, finish, main, module, need, refuses, report, run, start,
                     test)
from poisson import Problem, assert_same_bits, random_problem, solve, sweeps
from stencils import MODELS, inputs, program

HEAT, STENCIL = MODELS["stencil"], program("stencil")
SIMULATION = (STENCIL, "--input", "a.npy")
SOLVE = ("ferry-poisson", "--source", "f.npy", "--initial", "u0.npy", "--method", "jacobi")
SAVING, RESTART = ("--checkpoint", "c.ckpt"), ("--restart", "c.ckpt")
TRACING, PROBES = ("--probes", "3,4:7,2"), [("u", 3, 4), ("u", 7, 2)]
STOPPED = ("--time-limit", 1e-9)
SERIES = ["u%d.npy", "s%03d/u.npy", "u%d.vti", "run.h5:/u%d", "run.h5:/at%d/u", "u%d.nc",
          "u%d.h5:/u"]


def heat(seed=0, name="a.npy"):
    fields = HEAT.random_fields((9, 12), seed)
    np.save(name, fields["u"])
    return lambda steps, **given: HEAT.advance(fields, steps, probes=PROBES, **given)


def example(name):
    need(os.path.exists(program(name)), "the stencil examples")
    return program(name)


def contents():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refuses_and_changes_nothing(*arguments, **options):
    before = contents()
    refuses(*arguments, **options)
    assert contents() == before


def h5py():
    need(built_with("HDF5"), "HDF5")
    return module("h5py")


def load(path):
    name, _, dataset = path.partition(":")
    if name.endswith(".csv"):
        return np.loadtxt(name, delimiter=",", skiprows=1, ndmin=2)
    if not dataset and not name.endswith(".nc"):
        return np.load(name)
    with h5py().File(name) as file:
        return file[dataset or "u"][()]


def prepare(path):
    if re.search(r"\.(h5|nc)", path):
        h5py()
    for step in range(2, 21, 2) if path.startswith("s%") else ():
        os.mkdir(f"s{step:03}")


def steps_of(series):
    """Those from 1 to 30 that have a snapshot."""
    def exists(path):
        name, _, dataset = path.partition(":")
        if not dataset or not os.path.exists(name):
            return os.path.exists(name)
        with h5py().File(name) as file:
            return dataset in file
    return [step for step in range(1, 31) if exists(series % step)]


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None or condition(), process.communicate()
        time.sleep(0.002)


def kill(process):
    process.kill()
    assert finish(process, None).returncode in (0, -signal.SIGKILL)


def continuation(result):
    return shlex.split(result.stderr.split("To continue:")[1].strip().splitlines()[0])


# A command that is typed twice.

@cases([1, 2])
def a_second_start_leaves_the_checkpoint_and_the_traces(ranks):
    after = heat()
    command = (*SIMULATION, *SAVING, *TRACING, "--traces", "t.npy")
    run(*command, "--steps", 20)
    refuses_and_changes_nothing(*command, "--steps", 4, saying=["--restart", "--force"],
                                ranks=ranks)
    run(*command, "--steps", 4, "--force", ranks=ranks)
    assert (np.load("t.npy") == after(4)[1]).all() and (np.load("c.ckpt") == after(4)[0]["u"]).all()


@test
def so_does_a_second_solve_and_a_restart_from_another_file():
    f, u = random_problem(9, 11)
    run(*SOLVE, *SAVING, "--iterations", 3)
    shutil.copy("c.ckpt", "old.ckpt")
    run(*SOLVE, *SAVING, *RESTART, "--iterations", 9)
    for restart in [(), ("--restart", "old.ckpt")]:
        refuses_and_changes_nothing(*SOLVE, *SAVING, *restart, "--iterations", 4,
                                    saying=["--restart c.ckpt", "--force"])
    run(*SOLVE, *SAVING, "--iterations", 4, "--force")
    assert_same_bits(np.load("c.ckpt"), sweeps(f, u, 4))


@cases(["t.npy", "run.h5:/t", "t.csv"])
def a_restart_does_not_cut_traces_short(path):
    prepare(path)
    after, tracing = heat(), (*TRACING, "--traces", path)
    run(*SIMULATION, *SAVING, *tracing, "--steps", 5)
    run(STENCIL, *RESTART, *tracing, "--steps", 20)
    refuses_and_changes_nothing(STENCIL, *RESTART, *tracing, "--steps", 9,
                                saying=["--restart", "--force", "20 steps"])
    run(STENCIL, *RESTART, *tracing, "--steps", 30, *STOPPED, status=5, ranks=2)
    assert (load(path) == after(20)[1]).all()
    run(STENCIL, *RESTART, *tracing, "--steps", 9, "--force")
    assert (load(path) == after(9)[1]).all() and len(os.listdir()) == 3


@cases(["t.npy", "run.h5:/t", "t.csv"])
def a_trial_leaves_the_traces_of_a_paused_run(path):
    prepare(path)
    after, command = heat(), (*SIMULATION, *TRACING, "--traces", path)
    run(*command, *SAVING, "--steps", 5)
    run(*command, *SAVING, *RESTART, "--steps", 9, *STOPPED, status=5)
    for saving in [(), ("--checkpoint", "b.ckpt")]:
        refuses_and_changes_nothing(*command, *saving, "--steps", 2, saying="has not finished")
    os.rename("c.ckpt", "kept.ckpt")
    refuses_and_changes_nothing(*command, *SAVING, "--steps", 2, saying="has not finished")
    os.rename("kept.ckpt", "c.ckpt")
    run(*command, *SAVING, *RESTART, "--steps", 9)
    assert (load(path) == after(9)[1]).all()
    run(*command, "--steps", 2)
    assert len(os.listdir()) == 3


@cases(["run.h5:/t", "t.csv"])
def a_kill_just_before_the_first_checkpoint_leaves_no_table_behind(path):
    prepare(path)
    heat()
    job = (*SIMULATION, *SAVING, "--resume", *TRACING, "--traces", path, "--steps", 5)
    run(*job, *STOPPED, status=5)
    for name in ("c.ckpt", path.split(":")[0]):
        os.remove(name)
    run(*job)
    assert len(load(path)) == 5 and len(os.listdir()) == 3


@test
def an_output_does_not_replace_another_runs_checkpoint():
    heat(), random_problem(9, 11)
    run(*SIMULATION, *SAVING, "--steps", 2)
    for command in (SIMULATION, SOLVE):
        refuses_and_changes_nothing(*command, "--output", "c.ckpt", saying="a checkpoint")


@test
def probes_that_a_forced_restart_adds_have_no_values_before_it():
    after = heat()
    run(*SIMULATION, *SAVING, "--steps", 5)
    command = (STENCIL, *RESTART, *SAVING, *TRACING, "--traces", "t.npy")
    np.save("t.npy", np.ones((7, 2)))
    refuses_and_changes_nothing(*command, "--steps", 8, "--force", saying="t.npy")
    os.remove("t.npy")
    run(*command, "--steps", 8, "--force")
    run(*command, "--steps", 11)
    assert np.isnan(np.load("t.npy")[:5]).all() and (np.load("t.npy")[5:] == after(11)[1][5:]).all()


# A restart of another run.

FIRST_RUN = ("--alpha", 0.125, "--bc", "neumann", "--grid-spacing", "2,3", "--steps", 6)
CHANGES = {"--input b.npy": "b.npy", "--input lost.npy": "lost.npy", "--alpha 0.2": "0.125",
           "--bc periodic": "--bc", "--grid-spacing 2": "--grid-spacing 3",
           "--grid-origin 1": "--grid-origin 0"}


@test
def a_restart_refuses_whatever_is_typed_otherwise():
    heat(), heat(1, "b.npy")
    run(*SIMULATION, *FIRST_RUN, *SAVING, "--output", "u.npy")
    for change, words in CHANGES.items():
        refuses_and_changes_nothing(STENCIL, *RESTART, *SAVING, "--output", "u.npy",
                                    *change.split(), saying=[words, "--force"],
                                    ranks=1 + len(change) % 2)
    refuses_and_changes_nothing(STENCIL, *RESTART, "--size", 12, "--force", saying="9 points")


@test
def the_same_values_from_another_file_on_other_ranks_are_no_change():
    after = heat()
    run(*SIMULATION, *FIRST_RUN, *SAVING)
    np.save("b.npy", np.asfortranarray(np.load("a.npy").astype(">f8"))[None])
    run(STENCIL, "--input", "b.npy", *FIRST_RUN, *RESTART, "--steps", 9, "--output", "u.npy",
        "--device", "host", ranks=3)
    assert (np.load("u.npy") == after(9, bc="neumann", alpha=0.125)[0]["u"]).all()


@test
def the_coordinates_are_remembered():
    heat(), h5py()
    run(*SIMULATION, *FIRST_RUN, "--grid-origin", "5,-1", *SAVING)
    run(STENCIL, *RESTART, "--steps", 9, "--output", "u.nc")
    assert (load("u.nc:x") == 5 + 2 * np.arange(12)).all()
    assert (load("u.nc:y") == -1 + 3 * np.arange(9)).all()


@test
def a_forced_restart_takes_the_changes_and_then_needs_no_force():
    model = MODELS["electrodes"]
    fields, other = model.random_fields((9, 12)), model.random_fields((9, 12), 1)["held"]
    command = (example("electrodes"), *inputs(fields), *SAVING, "--output", "u.npy")
    run(*command, "--steps", 4)
    np.save("held-in.npy", other)
    stopped = run(*command, *RESTART, "--bc", "periodic", "--steps", 9, "--force", *STOPPED,
                  status=5)
    assert "--force" not in continuation(stopped)
    run(*continuation(stopped), "--time-limit", 100)
    halfway = {**model.advance(fields, 4)[0], "held": other}
    assert (np.load("u.npy") == model.advance(halfway, 5, "periodic")[0]["u"]).all()


@test
def a_job_that_finds_another_commands_checkpoint_does_not_give_that_ones_answer():
    a, b = heat(), heat(1, "b.npy")
    job = (STENCIL, *SAVING, "--resume", "--output", "u.npy", "--steps", 6)
    for _ in range(2):
        run(*job, "--input", "a.npy", "--alpha", 0.125)
    assert (np.load("u.npy") == a(6, alpha=0.125)[0]["u"]).all()
    for other in ["--input b.npy --alpha 0.125", "--input a.npy", "--nx 12 --ny 9 --alpha 0.125"]:
        refuses_and_changes_nothing(*job, *other.split(), saying=["c.ckpt", "--force"])
    run(*job, "--input", "b.npy", "--force", ranks=2)
    assert (np.load("u.npy") == b(6)[0]["u"]).all()


@test
def a_run_that_replaced_its_input_can_be_given_more_steps():
    after = heat()
    job = (*SIMULATION, *SAVING, "--resume", "--output", "a.npy")
    for steps in (3, 5, 8, 8):
        run(*job, "--steps", steps)
    assert (np.load("a.npy") == after(8)[0]["u"]).all()
    heat(1)
    refuses_and_changes_nothing(*job, "--steps", 9, saying="a.npy")


@test
def a_job_that_starts_from_the_last_ones_result_is_another_run():
    heat()
    job = (STENCIL, *SAVING, "--resume", "--output", "u.npy")
    run(*job, "--input", "a.npy", "--steps", 3)
    refuses_and_changes_nothing(*job, "--input", "u.npy", "--steps", 5, saying="first values")


@test
def a_job_whose_input_is_gone_says_so_and_needs_force_only_once():
    after = heat()
    job = (*SIMULATION, *SAVING, "--resume", "--output", "u.npy")
    run(*job, "--steps", 3)
    os.remove("a.npy")
    refuses_and_changes_nothing(*job, "--steps", 5, saying=["a.npy cannot be read", "go on from"])
    run(*job, "--steps", 5, "--force")
    run(*job, "--steps", 8)
    assert (np.load("u.npy") == after(8)[0]["u"]).all()


@test
def a_shorter_job_is_told_that_force_would_start_it_afresh():
    heat()
    job = (*SIMULATION, *SAVING, "--resume", "--output", "u%d.npy", "--snapshot-every", 2)
    run(*job, "--steps", 8)
    refuses_and_changes_nothing(*job, "--steps", 4, saying="--force, to start afresh")
    assert "u2.npy to u8.npy" in run(*job, "--steps", 4, "--force").stderr


@test
def a_solve_notices_another_first_guess():
    f, u = random_problem(9, 11)
    run(*SOLVE, *SAVING, "--iterations", 3)
    u[4, 4] += 1
    np.save("u0.npy", u)
    refuses_and_changes_nothing(*SOLVE, *RESTART, "--iterations", 5,
                                saying=["another --initial", "--force"])


@test
def a_forced_solve_starts_from_the_checkpoint_and_has_the_new_problems_answer():
    random_problem(15, 19)
    run(*SOLVE, *SAVING, "--iterations", 3)
    f, u = np.load("f.npy") + 5, np.load("u0.npy") - 2
    np.save("f.npy", f), np.save("u0.npy", u)
    problem = Problem(f, u, "dirichlet")
    found, _ = solve(*RESTART, "--force", "--method", "jacobi", "--iterations", 2, ranks=2)
    assert_same_bits(found, sweeps(f, np.where(problem.unknown, np.load("c.ckpt"), u), 2))
    found, _ = solve(*RESTART, "--force")
    np.testing.assert_allclose(found, problem.solution(), atol=1e-6)


# A run that ends unfinished.

def beside(result, what="state"):
    return re.findall(rf"The {what} so far (?:is|are) in (\S+)", result.stderr)


@cases(["u.npy", "u.nc", "run.h5:/u"])
def a_stopped_run_keeps_a_finished_result_and_its_own_state(path):
    prepare(path)
    after = heat()
    run(*SIMULATION, "--steps", 7, "--output", path)
    finished, places = contents(), []
    for ranks in (1, 2):
        places += beside(run(*SIMULATION, "--output", path, *STOPPED, status=5, ranks=ranks))
    assert finished.items() < contents().items() and len(set(places)) == 2
    assert all((load(place) == after(0)[0]["u"]).all() for place in places)
    run(*SIMULATION, "--output", path, *STOPPED, "--force", status=5)
    assert (load(path) == after(0)[0]["u"]).all()


@cases([("u.npy", "t.npy"), ("run.h5:/u", "run.h5:/t"), ("u.npy", "t.csv")])
def a_row_of_jobs_keeps_one_unfinished_copy_until_it_has_finished(output, traces):
    prepare(output)
    after = heat()
    command = (*SIMULATION, "--output", output, *TRACING, "--traces", traces, "--alpha", 1e-3)
    run(*command, "--steps", 3)
    finished, places = contents(), set()
    for _ in range(3):
        result = run(*command, *SAVING, "--resume", "--steps", "1e15", "--time-limit", 0.3,
                     status=5)
        places |= {(*beside(result), *beside(result, "traces"))}
    (field, rows), = places
    steps = int(re.search(r"after (\d+) steps", result.stderr)[1])
    assert finished.items() < contents().items() and len(load(rows)) == steps
    assert (load(field) == np.load("c.ckpt")).all()
    run(*command, *SAVING, "--resume", "--steps", steps + 2)
    assert sorted(contents()) == sorted([*finished, "c.ckpt"]) and len(load(traces)) == steps + 2
    assert (load(traces)[:9] == after(9, alpha=1e-3)[1][:steps + 2]).all()


@cases(["u.npy", "u.vti", "run.h5:/u"])
def a_restart_replaces_what_its_run_wrote_but_not_what_another_has_since(path):
    prepare(path)
    heat()
    command = (*SIMULATION, "--output", path, *SAVING, "--resume")
    run(*command, "--steps", 4)
    for _ in range(2):
        assert not beside(run(*command, *STOPPED, status=5))
    run(*SIMULATION, "--output", path, "--steps", 9)
    others = contents()[path.split(":")[0]]
    assert beside(run(*command, *STOPPED, status=5))
    assert contents()[path.split(":")[0]] == others


@cases(["--time-limit 1e-9 --iterations 1e9", "--iterations 4 --tolerance 1e-9"])
def nor_does_a_solve_that_stops_or_fails_replace_anything(ending):
    need(built_with("LIBPNG"), "libpng")
    f, u = random_problem(15, 19)
    outputs = ("--output", "u.npy", "--image", "u.png", "--history", "h.csv")
    run(*SOLVE, *outputs)
    finished = contents()
    result = run(*SOLVE, *outputs, *ending.split(), "--json", status=5, ranks=2)
    assert finished.items() < contents().items()
    assert beside(result) == ["u.unfinished.npy", "u.unfinished.png", "h.unfinished.csv"]
    count = int(re.search(r'"iterations": (\d+)', result.stdout)[1])
    assert_same_bits(np.load("u.unfinished.npy"), sweeps(f, u, count))
    assert "The field is in u.unfinished.npy" in result.stdout


@test
def a_solve_that_has_converged_is_not_taken_back_to_an_earlier_checkpoint():
    random_problem(15, 19)
    command = (*SOLVE, *SAVING, "--checkpoint-every", 10 ** 6, "--output", "u.npy")
    run(*command)
    finished = np.load("u.npy")
    run(*command, *RESTART, *STOPPED)
    assert_same_bits(np.load("u.npy"), finished)


# A series of snapshots.

@cases(SERIES)
def a_series_is_never_mixed_with_another_runs(series):
    prepare(series)
    after, command = heat(name="u0.npy"), (STENCIL, "--input", "u0.npy", "--output", series)
    run(*command, "--snapshot-every", 4, "--steps", 18)
    for shorter in [("--snapshot-every", 6), ()]:
        refuses_and_changes_nothing(*command, *shorter, "--steps", 10, saying=[series, "--force"])
    run(*command, "--snapshot-every", 6, "--steps", 10, "--force", "--alpha", 0.1, ranks=2)
    assert steps_of(series) == [6, 10] and os.path.exists("u0.npy")
    assert not [name for name in os.listdir() if re.match(r"u1[268]|\.", name)]
    if series.endswith(".vti"):
        assert re.findall(r'timestep="(\d+)"', Path("u.pvd").read_text()) == ["6", "10"]
    else:
        assert (load(series % 6) == after(6, alpha=0.1)[0]["u"]).all()


@test
def force_removes_only_snapshots():
    heat(name="u7.npy")
    others = ["u0.npy", "u04.npy", "u4.npy.old", "u4x.npy", "uu4.npy", "u[4].npy"]
    for name in others + ["u12.npy"]:
        Path(name).write_text("earlier")
    run(STENCIL, "--input", "u7.npy", "--output", "u%d.npy", "--steps", 2, "--force")
    assert sorted(os.listdir()) == sorted([*others, "u7.npy", "u2.npy"])


@cases(["u%d.npy", "u%d.vti", "run.h5:/u%d"])
def a_restart_knows_its_own_snapshots_even_in_a_copy_of_its_folder(series):
    prepare(series)
    heat()
    command = (*SIMULATION, "--output", series, "--snapshot-every", 2)
    run(*command, *SAVING, "--steps", 5)
    run(*command, *RESTART, "--steps", 12)
    shutil.copytree(".", "copy", ignore=lambda *_: ["copy"], copy_function=shutil.copyfile)
    os.chdir("copy")
    refuses_and_changes_nothing(*command, *RESTART, "--steps", 8, saying=["--steps", "--force"])
    run(*command, *RESTART, "--steps", 14)
    run(*command, *RESTART, "--steps", 8, "--force")
    assert steps_of(series) == [2, 4, 5, 6, 8]
    run(*command, "--steps", 5, "--force", "--alpha", 0.1)
    refuses_and_changes_nothing(*command, *RESTART, "--steps", 8, saying="another run's")


@test
def a_checkpoint_without_records_adopts_its_snapshots():
    heat()
    command = (*SIMULATION, "--output", "u%d.npy", "--snapshot-every", 2, *SAVING, "--resume")
    run(*command, "--steps", 4)
    os.truncate("c.ckpt", os.path.getsize("c.ckpt") - 5 * 8)
    for _ in range(2):
        run(*command, *STOPPED, status=5)
    run(*command, "--steps", 6)
    assert steps_of("u%d.npy") == [2, 4, 6]


@test
def a_run_that_had_no_snapshot_yet_leaves_those_that_another_has_written_since():
    heat()
    command = (*SIMULATION, "--output", "u%d.npy", "--snapshot-every", 2, "--steps", 6)
    run(*command, *SAVING, *STOPPED, status=5)
    run(*command, "--alpha", 0.1)
    refuses_and_changes_nothing(*command, *SAVING, *RESTART, saying="another run's")


@test
def files_that_a_run_is_still_using_are_refused_even_with_force():
    heat(), random_problem(9, 11)
    shared = [SAVING, ("--output", "u%d.npy"), (*TRACING, "--traces", "t.npy")]
    process = start(*SIMULATION, *sum(shared, ()), "--snapshot-every", "1e14", "--steps", "1e15",
                    "--time-limit", 100)
    try:
        wait_for(Path("c.ckpt").exists, process)
        for options in [*shared, ("--output", "./u%03d.npy"), (*SAVING, *RESTART)]:
            refuses(*SIMULATION, *options, "--force", saying="still going on")
        refuses(*SOLVE, *SAVING, "--force", saying="still going on", ranks=2)
    finally:
        process.terminate()
    finish(process, 5)
    assert sorted(os.listdir()) == ["a.npy", "c.ckpt", "f.npy", "t.npy", "u0.npy"]


# Kills.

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


# An output in the place of its input.

@cases([("u0.npy", 1), ("u0.h5:/u", 3)])
def an_f32_solve_keeps_the_precision_and_the_held_values_of_its_first_guess(path, ranks):
    prepare(path)
    f, u = random_problem(21, 33)
    u += 300.123456789
    fixed = np.zeros(u.shape, bool)
    fixed[9, 7] = True
    np.save("fixed.npy", fixed), np.save("u0.npy", u)
    run("array-copy", "u0.npy", path)
    command = ("ferry-poisson", "--source", "f.npy", "--fixed", "fixed.npy", "--precision", "f32",
               "--initial", path)
    run(*command, "--output", "apart.npy", ranks=ranks)
    run(*command, "--output", path, ranks=ranks)
    is_held = np.pad(fixed[1:-1, 1:-1], 1, constant_values=True)
    assert np.load("apart.npy").dtype == "f4" and load(path).dtype == "f8"
    assert (load(path)[is_held] == u[is_held]).all()
    assert (load(path).astype("f4") == np.load("apart.npy")).all()


@cases(["f8", "f4"])
def so_does_an_f32_simulation(dtype):
    model = MODELS["reaction"]
    u = np.random.default_rng(0).uniform(0.1, 0.3, (9, 12)).astype(dtype)
    np.save("u.npy", u), np.save("v.npy", u)
    run(example("reaction"), "--input", "u.npy", "--input-v", "v.npy", "--output", "u.npy", "--bc",
        "dirichlet", "--steps", 3, ranks=2)
    expected = u.copy()
    expected[1:-1, 1:-1] = model.advance({"u": u.astype("f4"), "v": u.astype("f4")}, 3,
                                         "dirichlet")[0]["u"][1:-1, 1:-1]
    assert np.load("u.npy").dtype == dtype and (np.load("u.npy") == expected).all()


main()
