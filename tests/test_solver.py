"""<ferry/poisson.h> as a program calls it. Every solve here is verified by NumPy, every array is
checked for stray writes, all ranks must get one result, and nothing may be printed."""
import functools
import os

import numpy as np

from grids import random_shares
from harness import backend, cases, main, need, on_gpu, test
from solver_calls import (ALGEBRAIC, AT_LIMIT, AUTO, BY_FUNCTION, DIRECT, DIRICHLET, IN_FIELD,
                          INTERRUPTED, LAST_ANSWER, MULTIGRID, NEUMANN, NO_SOLUTION, NUMBER,
                          ON_DEVICE, ON_HOST, PERIODIC, ROBIN, ByRank, Problem, call,
                          call_in_groups, check_steps, given)

# The first two are separable. With multigrid, the first takes V-cycles alone.
KINDS = ["plain", "cells", "variable", "faces"]
SHAPES = {"plain": (70, 83), "cells": (9, 12, 14), "variable": (11, 8, 13), "faces": (23, 30)}
MEAN_SOURCES = dict.fromkeys(KINDS, 20)
if on_gpu():  # which solves a smaller one directly. The floor of f32 rises with u, so f is lower.
    SHAPES["plain"], MEAN_SOURCES["plain"] = (270, 283), 2
SIDES = {"plain": [DIRICHLET, NEUMANN, NEUMANN, NEUMANN],
         "cells": [DIRICHLET, NEUMANN, PERIODIC, PERIODIC, ROBIN, DIRICHLET],
         "variable": [NEUMANN, DIRICHLET, ROBIN, NEUMANN, PERIODIC, PERIODIC],
         "faces": [NEUMANN, ROBIN, DIRICHLET, DIRICHLET]}


def problem_of(kind, seed=0, **changes):
    """Its values are exact in f32."""
    draw, shape = np.random.default_rng(seed), SHAPES[kind]

    def noise(low, high, axis=0, length=None):
        lengths = list(shape)
        lengths[-1 - axis] = length or lengths[-1 - axis]
        return draw.uniform(low, high, lengths).astype("f4").astype("f8")

    axes = range(len(shape))
    problem = Problem(source=noise(MEAN_SOURCES[kind] - 40, MEAN_SOURCES[kind] + 40),
                      initial=noise(-1, 1), cells=kind in ("cells", "faces"),
                      spacing=[0.1, 0.1 if kind == "plain" else 0.07, 0.2][:len(shape)],
                      kinds=SIDES[kind], k=[2.5],
                      sides=[None if side == PERIODIC else noise(-1, 1, k // 2, 1)
                             for k, side in enumerate(SIDES[kind])])
    if kind == "cells":
        problem = problem.but(shift=0.5)
    if kind == "variable":
        fixed = noise(0, 1) < 0.02
        fixed[..., -1] = False
        problem = problem.but(k=[noise(1, 9), 2.0, noise(0.1, 1)], shift=noise(0, 2), fixed=fixed)
    if kind == "faces":
        problem = problem.but(k=[noise(1, 9, a, shape[-1 - a] + 1) for a in axes], on_faces=True)
    return problem.but(**changes)


def form_of(kind, **layout):
    return functools.partial(given, kind=kind, **layout)


def arrays_of(problem, draw):
    """Each array gets a layout of its own."""
    axes = len(problem.size)

    def form(values, kind):
        layout = {"ghosts": draw.integers(3, size=axes).tolist()} if draw.random() < 0.7 else {}
        if draw.random() < 0.5:
            layout.update(order=draw.permutation(axes).tolist(), gap=int(draw.integers(1, 4)))
        return given(values, kind, **layout)
    return [functools.partial(form, kind=kind) for kind in (ON_HOST, ON_DEVICE)]


def in_every_form(problem, draw, **options):
    fields = form_of(IN_FIELD, halo=int(draw.integers(3)))
    steps = [problem.create(**options)]
    for form in *arrays_of(problem, draw), fields, form_of(BY_FUNCTION):
        on_faces = form is fields and problem.on_faces  # a field has no room for the last face
        steps += [problem.set(given if on_faces else form), problem.solve(form)]
    return steps


def solves_in(steps):
    return [step for step in steps if step["do"] == "solve"]


@cases([(ranks, single, seed) for seed, ranks in enumerate((1, 2, 3, 4)) for single in (0, 1)])
def every_form_of_values_gives_the_same_bits(ranks, single, seed):
    draw = np.random.default_rng([ranks, single, seed])
    lists = [in_every_form(problem_of(kind, seed, single=single), draw) for kind in KINDS]
    call(sum(lists, []), ranks)
    for steps in lists:
        first, *others = solves_in(steps)
        for other in others:
            np.testing.assert_allclose(other.u(), first.u(), rtol=0, atol=1e-3 if single else 0)


@cases([(ranks, seed) for ranks in (2, 3, 5) for seed in (0, 1)])
def the_callers_decomposition_may_be_uneven_and_in_any_order(ranks, seed):
    draw, steps, expected = np.random.default_rng([ranks, seed]), [], []
    for kind in KINDS:
        problem = problem_of(kind, seed)
        shares = random_shares(draw, problem.size, ranks)
        steps += in_every_form(problem, draw, share=ByRank(shares))
        expected.append([np.prod(np.subtract(share["high"], share["low"])) for share in shares])
    answers = call(steps, ranks)
    assert [answer["points"] for step, answer in zip(steps, answers)
            if step["do"] == "create"] == expected


@test
def the_first_rank_may_be_empty_and_another_one_point_thick():
    steps = []
    for problem in map(problem_of, KINDS):
        size, zeros = problem.size, [0] * len(problem.size)
        shares = [{"low": zeros, "high": zeros}, {"low": [1, *zeros[1:]], "high": size},
                  {"low": zeros, "high": [1, *size[1:]]}]
        steps += in_every_form(problem, np.random.default_rng(0), share=ByRank(shares))
    call(steps, 3)


@cases([(1, 2), (2, 3)])
def two_communicators_solve_their_own_problems_at_once(first, second):
    groups = [(ranks, [step for kind in kinds for step in problem_of(kind, ranks).steps()])
              for ranks, kinds in ((first, KINDS), (second, KINDS[:0:-1]))]
    for (_, steps), answers in zip(groups, call_in_groups(groups)):
        check_steps(steps, answers)


@cases([1, 2])
def fields_may_lie_on_several_devices_of_a_rank(ranks):
    need(backend() == "emulated", "emulated devices")
    steps = [step for kind in KINDS[:3] for where in (IN_FIELD, ON_DEVICE)
             for step in problem_of(kind).steps(form_of(where, halo=1))]
    assert min(call(steps, ranks, all_devices=True)[-1]["devices"]) > 1


@test
def the_host_may_do_the_work():
    draw = np.random.default_rng(0)
    call([step for kind in KINDS for step in in_every_form(problem_of(kind), draw)], 2,
         on_host=True)


@cases([1, 3])
def the_solution_may_replace_the_first_guess(ranks):
    steps = []
    for problem in map(problem_of, KINDS):
        forms = [*arrays_of(problem, np.random.default_rng(ranks)), form_of(IN_FIELD, halo=1)]
        steps += problem.steps()[:2] + [problem.solve(form, in_place=True) for form in forms]
    call(steps, ranks)


@test
def what_is_not_given_has_its_default():
    steps = []
    for kind in KINDS[:3]:
        problem = problem_of(kind, k=[1.0], shift=None, fixed=None)
        nx = problem.size[0]
        unit = problem.but(spacing=[1 / (nx if problem.cells else nx - 1)] * len(problem.size))
        no_sides = unit.but(sides=[None] * len(unit.sides))
        steps += [unit.create(spacing=[]), no_sides.solve(),
                  unit.but(source=0 * unit.source).solve(source={}),
                  no_sides.but(initial=0 * unit.initial).solve(initial={}),
                  unit.but(source=0 * unit.source + 3).solve(source=given(3.0)),
                  unit.set(k=[]), unit.solve()]
    call(steps, 2)


LAST = {"kind": LAST_ANSWER}


@cases([(kind, ranks) for kind in KINDS for ranks in (1, 2)])
def the_last_answer_is_a_first_guess(kind, ranks):
    problem = problem_of(kind)
    nearby = problem.but(source=problem.source * (1 + 1e-5))
    steps = problem.steps(method=MULTIGRID) + [problem.solve(initial=LAST),
                                               nearby.solve(initial=LAST), problem.solve()]
    cold, again, warm, anew = (answer["result"]["iterations"] for answer in call(steps, ranks)[2:])
    assert again <= 1 and 0 < warm < cold == anew, (cold, again, warm, anew)
    assert np.array_equal(steps[2].u(), steps[-1].u())


@cases([1, 3])
def one_solver_takes_new_sources_and_side_values(ranks):
    steps = []
    for kind in KINDS:
        problem, other = problem_of(kind), problem_of(kind, seed=1)
        numbers = [None if side is None else k - 1.5 for k, side in enumerate(problem.sides)]
        steps += problem.steps() + [problem.but(sides=other.sides).solve(initial=LAST),
                                    problem.but(sides=numbers, source=other.source).solve(),
                                    problem.but(sides=[None] * len(numbers)).solve()]
    call(steps, ranks)


@cases([(kind, ranks) for kind in KINDS[:3] for ranks in (1, 3)])
def new_coefficients_keep_the_solver_and_its_last_answer(kind, ranks):
    constant = problem_of(kind, k=[2.5], shift=None, fixed=None)
    k = np.random.default_rng(0).uniform(1, 9, constant.source.shape)
    steps = constant.steps()
    for problem in (constant.but(k=[k]), constant.but(k=[k[::-1]], shift=k), constant,
                    constant.but(shift=2.0), constant.but(k=[0.25])):
        steps += [problem.set(), problem.solve(initial=LAST, iterations=-1, short=True),
                  problem.solve(initial=LAST)]
    call(steps, ranks)
    solves = solves_in(steps)
    for last, kept in zip(solves[::2], solves[1::2]):
        assert np.array_equal(kept.u(), last.u())


@cases([1, 3])
def fluxes_are_those_of_the_last_answer(ranks):
    steps = [step for kind in ("cells", "faces")
             for step in problem_of(kind).steps() + [problem_of(kind).but(
                 sides=problem_of(kind, 1).sides).solve(), {"do": "fluxes"}]]
    answers = call(steps, ranks)
    for solve, answer in zip(steps[3::5], answers[4::5]):
        np.testing.assert_allclose(answer["fluxes"], solve.problem.fluxes(solve.u()), atol=1e-9)


def need_counts():
    need("sanitize" not in os.environ["FERRY_CFLAGS"], "a library without a sanitizer")


@cases([(1, False, AUTO), (3, True, AUTO), (1, True, MULTIGRID), (3, False, MULTIGRID),
        (2, False, ALGEBRAIC)])
def a_further_solve_allocates_nothing(ranks, single, method):
    need_counts()
    steps, further = [], []
    for kind in KINDS:
        problem = problem_of(kind, single=single)
        other = problem.but(sides=problem_of(kind, 1).sides)
        for form in map(form_of, (ON_HOST, ON_DEVICE, IN_FIELD, BY_FUNCTION)):
            steps += [problem.create(method=method), problem.set(), problem.solve(form),
                      other.solve(form), problem.solve(form, initial=LAST)]
            further += [len(steps) - 2, len(steps) - 1]
    answers = call(steps, ranks)
    assert min(answers[0]["allocations"]) > 0
    assert not [(steps[k], answers[k]) for k in further if any(answers[k]["allocations"])]


@cases([((1500, 1500), False, False, MULTIGRID, 6), ((1500, 1500), True, False, MULTIGRID, 6),
        ((1500, 1500), True, True, MULTIGRID, 24), ((128, 128, 128), True, False, MULTIGRID, 6),
        ((128, 128, 128), False, True, MULTIGRID, 24), ((1025, 1025), False, False, DIRECT, 7),
        ((96, 96, 96), True, False, DIRECT, 6), ((96, 96, 96), True, True, ALGEBRAIC, 40)])
def device_memory_is_so_many_fields_at_most(size, cells, variable, method, fields):
    ramp = np.linspace(1, 9, size[0]).reshape([1] * (len(size) - 1) + [-1])
    k = given(ramp, BY_FUNCTION) if variable else given(2.0)
    steps = [{"do": "create", "size": size, "cells": cells, "method": method},
             {"do": "set", "k": [k], "shift": k if cells else {}},
             {"do": "solve", "source": given(ramp, BY_FUNCTION), "iterations": 1},
             {"do": "destroy"}]
    *answers, destroyed = call(steps)
    field, (stated,) = 8 * np.prod(size), answers[-1]["device_bytes"]
    assert 2 <= stated / field <= fields, stated / field
    if backend() != "host":
        most = max(answer["most_bytes"][0] for answer in answers)
        assert stated <= most <= fields * field, (stated / field, most / field)
        assert destroyed["still_bytes"] == [1 << 20]  # the job's room for reductions


@cases([1, 2])
def not_to_converge_is_a_result(ranks):
    steps = []
    for problem in map(problem_of, KINDS):
        steps += [problem.create(method=MULTIGRID), problem.set(),
                  problem.solve(iterations=1, short=True), problem.solve(initial=LAST)]
    answers = call(steps, ranks)
    for step, answer in zip(steps[2::4], answers[2::4]):
        result = answer["result"]
        assert (result["converged"], result["ending"], result["iterations"]) == (False, AT_LIMIT, 1)
        assert result["remark"] and 0.5 < result["residual"] / step.problem.residual(step.u()) < 2
    assert not any(answer["result"]["remark"] for answer in answers[3::4])


@test
def a_source_that_is_walled_in_has_no_solution():
    problem = problem_of("faces", on_faces=False, k=[1.0])
    k = np.ones(problem.source.shape)
    k[5:15, 5:15], k[7:13, 7:13] = 0, 1
    answers = call([problem.create(), problem.set(k=[given(k)]), problem.solve(short=True),
                    problem.set(), problem.solve()], 2)
    result = answers[2]["result"]
    assert not result["converged"] and result["ending"] == NO_SOLUTION and result["remark"], result


@test
def a_closed_region_and_a_small_flux_may_span_empty_and_thin_shares():
    problem = problem_of("faces", on_faces=False, k=[1.0], kinds=[DIRICHLET] * 2 + [NEUMANN] * 2)
    k, room, size = np.ones(problem.source.shape), np.s_[7:13, 7:13], problem.size
    k[:, 5:15], k[room] = 0, 1
    k[0, 5:15] = 1e-11
    shares = [{"low": [0, 0], "high": [0, 0]}, {"low": [9, 0], "high": size},
              {"low": [8, 0], "high": [9, size[1]]}, {"low": [0, 0], "high": [8, size[1]]}]
    solve = problem.but(source=0 * k, sides=[301.0, 300.0, None, None]).solve(short=True)
    *_, answer = call([problem.create(share=ByRank(shares)), problem.set(k=[given(k)]), solve,
                       {"do": "fluxes"}], 4)
    np.testing.assert_allclose(solve.u()[room], problem.initial[room].mean(), atol=1e-6)
    np.testing.assert_allclose(answer["fluxes"], np.array([1, -1, 0, 0]) * 1e-11 * 0.07, rtol=1e-3)


@cases([1, 2])
def a_solve_in_steps_is_the_same_and_may_end_early(ranks):
    steps = []
    for problem in map(problem_of, KINDS):
        steps += problem.steps(method=MULTIGRID) + [
            problem.solve(steps=999), problem.solve(steps=2, short=True),
            problem.solve(iterations=2, exactly=True, short=True)]
    answers = call(steps, ranks)
    for k in range(2, len(steps), 6):
        whole, stepped, early, counted = (answer["result"] for answer in answers[k:k + 4])
        assert whole == stepped and np.array_equal(steps[k].u(), steps[k + 1].u())
        assert (early["converged"], early["ending"]) == (False, INTERRUPTED)
        assert early["iterations"] == counted["iterations"] == 2
        assert 0.5 < early["residual"] / steps[k].problem.residual(steps[k + 2].u()) < 2


@test
def a_solve_that_has_diverged_is_an_error():
    for problem in map(problem_of, KINDS[1:]):
        np.save("wrong.npy", 1e4 * problem.initial)
        steps = [problem.create(method=MULTIGRID), problem.set(),
                 problem.solve(steps=1, damage="wrong.npy", short=True)]
        (*_, answer), = call_in_groups([(2, steps)])
        status, message = answer["error"]
        assert status == 1 and "residual grew" in message, answer
        assert not answer["result"]["converged"]


@test
def a_robin_side_with_values_needs_its_h():
    problem = problem_of("faces")
    no_values = [None if kind == ROBIN else v for kind, v in zip(problem.kinds, problem.sides)]
    insulated = problem.but(kinds=[NEUMANN, NEUMANN, DIRICHLET, DIRICHLET], sides=no_values)
    call([problem.create(robin=[]), problem.set(),
          problem.solve(refused=["the east side", "no H", ".robin[1]"]), insulated.solve()], 2)


def only_on_last(ranks, usual, odd):
    return ByRank([usual] * (ranks - 1) + [odd])


def flawed(values, flaw, kind=ON_HOST):
    """The flaw is in the last rank's share, just inside the last corner."""
    values = np.array(values)
    values[tuple(max(n - 2, 0) for n in values.shape)] = flaw
    return given(values, kind, name="my array")


@cases([1, 3])
def bad_options_are_refused_on_all_ranks(ranks):
    problem = problem_of("faces")
    whole = {"low": [0, 0], "high": problem.size}
    changes = [{"size": [30]}, {"size": [30, -4]}, {"size": [30, 2], "cells": False},
               {"spacing": [0.1, -0.1]}, {"sides": [PERIODIC, NEUMANN]}, {"sides": [9]},
               {"robin": [0, -1]}, {"type": 3}, {"jacobi": True}, {"ranks": [ranks + 1, 1]},
               {"share": {"low": [0, 1], "high": problem.size}}]
    if ranks > 1:
        changes += [{"share": whole}, {"size": only_on_last(ranks, [30, 23], [30, 24])},
                    {"cells": only_on_last(ranks, True, False)},
                    {"spacing": only_on_last(ranks, [0.1], [0.2])}]
    steps = [problem.create(**change, refused=[]) for change in changes]
    steps.append(problem.create(earlier_error=only_on_last(ranks, None, "mine"), refused=["mine"],
                                status=3))
    call(steps + problem.steps(), ranks)


@cases([(kind, ranks) for kind in KINDS[:3] for ranks in (1, 3)])
def bad_coefficients_are_refused_on_all_ranks_and_may_be_set_again(kind, ranks):
    problem = problem_of(kind)
    ones, named = np.ones(problem.source.shape), ["my array", str(problem.size[0] - 2)]
    changes = [({"k": [flawed(ones, -1.5)]}, [*named, "-1.5"]),
               ({"k": [given(1.0), flawed(ones, np.inf, ON_DEVICE)]}, named),
               ({"shift": flawed(ones, np.nan, IN_FIELD)}, named),
               ({"shift": flawed(ones, -1, BY_FUNCTION)}, named),
               ({"k": [given(-2.0)]}, ["-2"]), ({"shift": given(-2.0)}, ["-2"]),
               ({"k": [LAST]}, []),
               ({"k": [given(ones, null=only_on_last(ranks, False, True))]}, []),
               ({"k": [given(1.0)], "on_faces": True}, []),
               ({"fixed": given(ones, BY_FUNCTION, fails=only_on_last(ranks, None, "mine"))},
                ["mine"])]
    if ranks > 1:
        changes += [({"k": [only_on_last(ranks, given(1.0), odd)]}, [])
                    for odd in (given(2.0), given(ones))]
    steps = problem.steps()
    for change, words in changes:
        steps += [problem.set(**change, refused=words), problem.set(), problem.solve(initial=LAST)]
    call(steps, ranks)


@cases([(kind, ranks) for kind in KINDS[:3] for ranks in (1, 3)])
def a_bad_problem_is_refused_on_all_ranks_and_the_next_is_solved(kind, ranks):
    problem = problem_of(kind)
    f, named = problem.source, ["my array", str(problem.size[0] - 2)]
    changes = [({"source": flawed(f, np.nan)}, named),
               ({"initial": flawed(f, np.inf, ON_DEVICE)}, named),
               ({"sides": [{}, flawed(problem.sides[1], np.nan)]}, ["my array"]),
               ({"source": given(f, BY_FUNCTION, fails=only_on_last(ranks, None, "mine"))},
                ["mine"]),
               ({"source": LAST}, []), ({"source": {"kind": 77}}, []), ({"tolerance": -1}, []),
               ({"solution": {"kind": NUMBER}}, []), ({"solution": given(f, BY_FUNCTION)}, []),
               ({"solution": given(f, null=only_on_last(ranks, False, True))}, []),
               ({"source": given(f, BY_FUNCTION, null=True)}, []),
               ({"source": given(f, IN_FIELD, null=True)}, []),
               ({"source": given(f, IN_FIELD, other_type=True)}, []),
               ({"solution": {"kind": IN_FIELD, "larger": [1]}}, []),
               ({"source": {"kind": ON_HOST, "ghosts": [-1]}}, []),
               ({"earlier_error": only_on_last(ranks, None, "mine"), "status": 3}, ["mine"])]
    if ranks > 1:
        changes.append(({"source": only_on_last(ranks, given(1.0), given(f))}, []))
    steps = problem.steps()[:2]
    for change, words in changes:
        steps += [problem.solve(**change, refused=words), problem.solve()]
    call(steps, ranks)


main()
