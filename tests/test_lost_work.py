"""No output replaces another run's work, or the digits of its own input."""
import os
import re
import shutil
from pathlib import Path

import numpy as np

from harness import built_with, cases, finish, main, need, refuses, run, start, test, wait_for
from poisson import assert_same_bits, random_problem, sweeps
from runs import (RESTART, SAVING, SIMULATION, SOLVE, STENCIL, STOPPED, TRACING, contents,
                  h5py, heat, load, prepare, refuses_and_changes_nothing)
from stencils import MODELS, program

SERIES = ["u%d.npy", "s%03d/u.npy", "u%d.vti", "run.h5:/u%d", "run.h5:/at%d/u", "u%d.nc",
          "u%d.h5:/u"]


def steps_of(series):
    """Those from 1 to 30 that have a snapshot."""
    def exists(path):
        name, _, dataset = path.partition(":")
        if not dataset or not os.path.exists(name):
            return os.path.exists(name)
        with h5py().File(name) as file:
            return dataset in file
    return [step for step in range(1, 31) if exists(series % step)]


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
    run(program("reaction"), "--input", "u.npy", "--input-v", "v.npy", "--output", "u.npy", "--bc",
        "dirichlet", "--steps", 3, ranks=2)
    expected = u.copy()
    expected[1:-1, 1:-1] = model.advance({"u": u.astype("f4"), "v": u.astype("f4")}, 3,
                                         "dirichlet")[0]["u"][1:-1, 1:-1]
    assert np.load("u.npy").dtype == dtype and (np.load("u.npy") == expected).all()


main()
