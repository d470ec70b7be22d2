"""A checkpoint is continued by its own run, and replaced by no other."""
import os
import shlex
import shutil

import numpy as np

from harness import cases, main, run, test
from poisson import Problem, assert_same_bits, random_problem, solve, sweeps
from runs import (RESTART, SAVING, SIMULATION, SOLVE, STENCIL, STOPPED, TRACING, heat,
                  load, prepare, refuses_and_changes_nothing)
from stencils import MODELS, inputs, program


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
    heat(), prepare("u.nc")
    run(*SIMULATION, *FIRST_RUN, "--grid-origin", "5,-1", *SAVING)
    run(STENCIL, *RESTART, "--steps", 9, "--output", "u.nc")
    assert (load("u.nc:x") == 5 + 2 * np.arange(12)).all()
    assert (load("u.nc:y") == -1 + 3 * np.arange(9)).all()


@test
def a_forced_restart_takes_the_changes_and_then_needs_no_force():
    model = MODELS["electrodes"]
    fields, other = model.random_fields((9, 12)), model.random_fields((9, 12), 1)["held"]
    command = (program("electrodes"), *inputs(fields), *SAVING, "--output", "u.npy")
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


main()
