"""Puts calls of <ferry/poisson.h> to helpers/solver_probe.c, and checks its answers with NumPy."""
import dataclasses
import itertools
import json
from pathlib import Path

import numpy as np

from harness import backend, run

NOT_GIVEN, NUMBER, ON_HOST, ON_DEVICE, IN_FIELD, BY_FUNCTION, LAST_ANSWER = range(7)
DIRICHLET, NEUMANN, PERIODIC, ROBIN = range(4)
AUTO, DIRECT, MULTIGRID, ALGEBRAIC = range(4)
AT_TOLERANCE, AT_FLOOR, AT_LIMIT, INTERRUPTED, NO_SOLUTION, FAILED = 1, 2, 5, 6, 7, 9
TOLERANCE = 1e-9
_names = (f"values-{k}" for k in itertools.count())


class ByRank(list):
    """In a step: another value for each rank."""


def for_rank(value, rank):
    if isinstance(value, ByRank):
        return for_rank(value[rank], rank)
    if isinstance(value, dict):
        return {key: for_rank(entry, rank) for key, entry in value.items()}
    if isinstance(value, (list, tuple)):
        return [for_rank(entry, rank) for entry in value]
    return int(value) if isinstance(value, (bool, np.integer)) else value


def extent_of(shape):
    return [*shape[::-1], 1][:3]


def given(values, kind=ON_HOST, **layout):
    if values is None:
        return {}
    if np.isscalar(values):
        return {"kind": NUMBER, "number": values}
    name = next(_names)
    values.astype("f8").tofile(name)
    return {"kind": kind, "file": name, "extent": extent_of(values.shape), **layout}


def call_in_groups(groups, **job):
    """Each group is (ranks, steps), and has its own communicator. Returns each one's answers.

    The groups' ranks alternate in MPI_COMM_WORLD, and run backwards. An answer's result and error
    are those of all ranks; its other entries are lists by rank.
    """
    places = sorted(((rank, group) for group, (ranks, _) in enumerate(groups)
                     for rank in range(ranks)), reverse=True)
    for world, (rank, group) in enumerate(places):
        script = {"group": group, "rank": rank, "on_host": backend() == "host",
                  "steps": groups[group][1], **job}
        Path(f"steps.{world}").write_text(json.dumps(for_rank(script, rank)))
    printed = run("solver-probe", ranks=len(places), as_typed=True)
    assert printed.stdout + printed.stderr == "", printed

    def answers_of(group, ranks, steps):
        files = [Path(f"answers.{places.index((rank, group))}") for rank in range(ranks)]
        for step, *lines in zip(steps, *(file.read_text().splitlines() for file in files),
                                strict=True):
            by_rank = [json.loads(line) for line in lines]
            answer = {key: [entry[key] for entry in by_rank] for key in by_rank[0]}
            assert not any(answer["strays"]), f"an array changed where it should not: {step}"
            for key in {"result", "error", "made", "fluxes"} & set(answer):
                assert answer[key] == answer[key][:1] * ranks, (step, answer[key])
                answer[key] = answer[key][0]
            yield answer

    return [list(answers_of(group, *entry)) for group, entry in enumerate(groups)]


def check_steps(steps, answers):
    """A step with "refused" must fail with those words. Any other must succeed."""
    for step, answer in zip(steps, answers):
        status, message = answer["error"]
        if "refused" in step:
            assert status == step.get("status", 2), (step, answer)
            assert all(words in message for words in step["refused"]), (step, message)
            assert not answer.get("made") and not answer.get("result", {}).get("converged"), step
            assert answer.get("result", {"ending": FAILED})["ending"] == FAILED, (step, answer)
        else:
            assert status == 0 and answer.get("made", True), (step, answer)
        if isinstance(step, Solve):
            step.verify(answer)
    return answers


def call(steps, ranks=1, **job):
    return check_steps(steps, call_in_groups([(ranks, steps)], **job)[0])


class Solve(dict):
    """A step whose answer must solve its problem, unless it is `short` of the tolerance."""

    def __init__(self, problem, short, step):
        super().__init__(step)
        self.problem, self.short = problem, short

    def u(self):
        return np.fromfile(self["save"]).reshape(self.problem.source.shape)

    def verify(self, answer):
        if not self.short:
            result, single = answer["result"], self.problem.single
            assert result["converged"] and (single or result["ending"] == AT_TOLERANCE), answer
            residual = self.problem.residual(self.u())
            assert residual <= 1.1 * self["tolerance"], (self, residual, answer)


@dataclasses.dataclass
class Problem:
    """Finite volumes, as docs/poisson.md states them. Lists run x first; arrays are (nz, ny, nx).

    A side's values have the grid's axes, with one entry across the side.
    """
    source: np.ndarray
    initial: np.ndarray
    spacing: list
    cells: bool
    kinds: list
    sides: list
    k: list
    on_faces: bool = False
    shift: object = None
    fixed: object = None
    robin: float = 3.0
    single: bool = False

    def but(self, **changes):
        return dataclasses.replace(self, **changes)

    @property
    def size(self):
        return list(self.source.shape[::-1])

    def create(self, **options):
        return {"do": "create", "size": self.size, "spacing": self.spacing, "cells": self.cells,
                "sides": self.kinds, "type": 1 if self.single else 0,
                "robin": [self.robin * (kind == ROBIN) for kind in self.kinds], **options}

    def set(self, form=given, **changes):
        return {"do": "set", "k": list(map(form, self.k)), "on_faces": self.on_faces,
                "shift": form(self.shift), "fixed": form(self.fixed), **changes}

    def solve(self, form=given, short=False, **changes):
        """The solution has the form of the source; that of a function stays in the solver."""
        solution = {key: value for key, value in form(self.source).items() if key != "file"}
        if solution["kind"] == BY_FUNCTION:
            solution["kind"] = NOT_GIVEN
        return Solve(self, short or "refused" in changes, {
            "do": "solve", "source": form(self.source), "initial": form(self.initial),
            "sides": list(map(form, self.sides)), "solution": solution, "save": next(_names),
            "tolerance": 1e-3 if self.single else TOLERANCE, **changes})

    def steps(self, form=given, **options):
        return [self.create(**options), self.set(form), self.solve(form)]

    def widths(self, axis):
        widths = np.full(self.size[axis], float(self.spacing[axis]))
        if not self.cells and self.kinds[2 * axis] != PERIODIC:
            widths[[0, -1]] /= 2
        return widths.reshape([-1] + [1] * axis)

    def faces(self, axis):
        """k on the n + 1 faces along the axis, which comes last."""
        k = self.k[axis if axis < len(self.k) else 0]
        if self.on_faces:
            return k.swapaxes(-1, -1 - axis)
        k = np.broadcast_to(k, self.source.shape).swapaxes(-1, -1 - axis)
        k = np.pad(k, [(0, 0)] * (k.ndim - 1) + [(1, 1)],
                   "wrap" if self.kinds[2 * axis] == PERIODIC else "edge")
        return 2 / (1 / k[..., 1:] + 1 / k[..., :-1])

    def gradients(self, u, axis):
        """k du/dx on those faces. Outside Dirichlet points it is of no use."""
        u, h, k = u.swapaxes(-1, -1 - axis), self.spacing[axis], self.faces(axis)
        result = k * np.diff(u, prepend=u[..., -1:], append=u[..., :1]) / h
        for end, outward in (0, -1), (-1, 1):
            kind, v = self.kinds[2 * axis - end], self.sides[2 * axis - end]
            v = np.broadcast_to(0 if v is None else v, self.source.shape)
            v = v.swapaxes(-1, -1 - axis)[..., end]
            resistance = self.cells * h / 2 / k[..., end] + (kind == ROBIN) / self.robin
            if kind == NEUMANN:
                result[..., end] = outward * v
            elif kind != PERIODIC and resistance.all():
                result[..., end] = outward * (v - u[..., end]) / resistance
        return result

    def held(self):
        """Which points are no unknowns, and their values."""
        held, values = np.zeros(self.source.shape, bool), self.initial.copy()
        for side, (kind, v) in enumerate(zip(self.kinds, self.sides)):
            if kind == DIRICHLET and not self.cells:
                layer = (..., [-(side % 2)]) + (slice(None),) * (side // 2)
                held[layer] = True
                values[layer] = values[layer] if v is None else v
        if self.fixed is not None:
            held, values = held | (self.fixed != 0), np.where(self.fixed, self.initial, values)
        return held, values

    def imbalance(self, u):
        result = self.source - (0 if self.shift is None else self.shift) * u
        for axis in range(u.ndim):
            change = np.diff(self.gradients(u, axis)).swapaxes(-1, -1 - axis)
            result = result + change / self.widths(axis)
        return result

    def residual(self, u):
        held, values = self.held()
        np.testing.assert_allclose(u[held], values[held], rtol=1e-7 if self.single else 0)
        return (np.linalg.norm(self.imbalance(u)[~held])
                / np.linalg.norm(self.imbalance(held * values)[~held]))

    def fluxes(self, u):
        """Of cells."""
        area = [np.prod(self.spacing) / h for h in self.spacing]
        return [outward * self.gradients(u, axis)[..., end].sum() * area[axis]
                for axis in range(u.ndim) for end, outward in ((0, -1), (-1, 1))]
