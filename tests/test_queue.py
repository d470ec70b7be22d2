"""The queue: its order, its reduction, its faults, and how seldom its users wait."""
import csv
import os
import random
import re
from pathlib import Path

import numpy as np

from harness import BUILT_FOR, cases, fault, main, need, on_gpu, refuses, report, run, test
from poisson import assert_same_bits, random_problem, solve
from stencils import MODELS, as_list, assert_same_fields, inputs, simulate

KINDS = ["auto", "blocking", "deferred"]
COUNT, MODULUS = 5000, 1000003
SMALL = ("ferry-poisson", "--nx", 40, "--ny", 30)


def write(commands):
    Path("commands").write_text("".join(" ".join(map(str, [*command, 0, 0, 0][:4])) + "\n"
                                        for command in commands))


def obeyed(commands, kind):
    write(commands)
    return run("queue-probe", env={"FERRY_QUEUE": kind}).stdout.splitlines()


def random_commands(draw):
    """Sequences come again and again, as they were or with one number changed."""
    def stirs(count):
        return [(draw.randrange(1, 999), draw.randrange(999)) for _ in range(count)]

    sequences, side, commands = [stirs(count) for count in (1, 4, 9, 9, 30, 530)], 0, []
    for _ in range(60):
        if draw.random() < 0.3:
            side = 1 - side
            commands.append(("follow", side))
        sequence = draw.choices(sequences, [3, 5, 9, 9, 5, 1])[0]
        if draw.random() < 0.15:
            sequence[draw.randrange(len(sequence))], = stirs(1)
        body = [("stir", side, *numbers) for numbers in sequence]
        if draw.random() < 0.2:
            body.insert(draw.randrange(len(body)), ("copy", side, draw.randrange(COUNT // 2)))
        commands += [("record", side), *body, ("replay", side)] if draw.random() < 0.8 else body
        if draw.random() < 0.2:
            commands.append(("total", side, draw.randrange(99), -1))
    return commands + [("total", side, 7, -1)]


@cases((kind, seed) for kind in KINDS for seed in range(3))
def any_commands_run_once_and_in_order(kind, seed):
    commands, values, expected = random_commands(random.Random(seed)), np.zeros(COUNT, "i8"), []
    for word, _, *numbers in commands:
        if word == "stir":
            values = (values * numbers[0] + numbers[1] + np.arange(COUNT)) % MODULUS
        elif word == "copy":
            values[COUNT // 2:][:numbers[0]] = values[:numbers[0]]
        elif word == "total":
            expected.append(f"{values.sum()} {values.min()} {values.max()}")
    assert obeyed(commands, kind) == expected


@cases([0, 77, COUNT - 1])
def a_nan_anywhere_is_in_every_total(place):
    assert obeyed([("total", 0, 30, place)], "auto")[0].replace("-", "") == "nan nan nan"


@test
def a_deferring_queue_shows_a_missing_wait_and_a_missing_follow():
    early = [("stir", 0, 1, 5), ("fetch", 0, 2), ("look",), ("wait",), ("look",)]
    assert obeyed(early, "blocking") == ["7", "7"] and obeyed(early, "deferred") == ["0", "7"]
    beside = [("stir", 0, 1, 5), ("fetch", 1, 2), ("wait", 1), ("look",)]
    assert obeyed(beside, "blocking") == ["7"] and obeyed(beside, "deferred") == ["0"]
    assert obeyed([beside[0], ("follow", 1), *beside[1:]], "deferred") == ["7"]


@cases(KINDS)
def the_report_says_which_queue_ran(kind):
    best = "stream" if on_gpu() and BUILT_FOR == "nvptx" else "blocking"
    assert report(*SMALL, env={"FERRY_QUEUE": kind})["queue"] == kind.replace("auto", best)
    row, = csv.DictReader(run(*SMALL, "--csv", env={"FERRY_QUEUE": kind}).stdout.splitlines())
    assert row["queue"] == kind.replace("auto", best)


@test
def a_row_of_a_csv_may_name_its_own_queue():
    lines = run("ferry-launch", "latency", *["--device", 0] * (BUILT_FOR == "emulated"), "--csv",
                env={"FERRY_QUEUE": "deferred"}).stdout.splitlines()
    assert lines[0].split(",").count("queue") == 1
    assert [row["queue"] for row in csv.DictReader(lines) if row["name"] == "chain"] == [
        "blocking", "deferred", "deferred"]


@cases(["auto", "deferred"])
def ferry_launch_times_a_chain_in_three_ways(kind):
    document = report("ferry-launch", "latency", *["--device", 0] * (BUILT_FOR == "emulated"),
                      env={"FERRY_QUEUE": kind})
    rows = [row for row in document["results"] if row["name"] == "chain"]
    assert [row["launches"] for row in rows] == ["blocking", "queued", "replayed"]
    assert all(row["verified"] and row["latency_us"] > 0 for row in rows)
    assert rows[0]["queue"] == "blocking" and (rows[2]["queue"] == "deferred") == (kind != "auto")


@cases([SMALL, ("ferry-check",), ("ferry-stream",)])
def an_unknown_queue_is_refused(*command):
    refuses(*command, ranks=2, env={"FERRY_QUEUE": "quick"}, saying=["FERRY_QUEUE is 'quick'"])


@cases([("--method", "jacobi", "--iterations", 45), (), ("--bc", "periodic"),
        ("--coefficient=k.npy",), ("--coefficient=k.npy", "--precision=f32", "--tolerance=1e-3")])
def every_queue_gives_a_solve_the_same_bits(*options):
    f, _ = random_problem(150, 131)
    np.save("f.npy", f - f.mean())
    np.save("k.npy", np.exp(np.random.default_rng(0).normal(size=f.shape)))
    first, *others = (solve(*options, env={"FERRY_QUEUE": kind})[0] for kind in KINDS)
    for other in others:
        assert_same_bits(other, first)


@cases((kind, fuse) for kind in KINDS for fuse in (1, 3))
def a_long_run_with_sources_and_probes_has_numpys_bits(kind, fuse):
    """Long enough for its passes to be replayed, within a batch and in the next."""
    model, steps = MODELS["wave"], 1500
    fields = model.random_fields((23, 70))
    signals = np.random.default_rng(1).normal(size=(steps, 3))
    sources = [("u", 5, 20), ("u", 64, 2), ("u", 5, 20)]
    probes = [("u", x, y) for x in range(0, 70, 5) for y in (0, 2, 9, 20, 22)]
    np.save("signals.npy", signals)
    found, _ = simulate("wave", *inputs(fields), "--steps", steps, "--fuse", fuse, "--no-check",
                        "--sources", as_list(sources), "--signals", "signals.npy", "--layer", 9,
                        "--probes", as_list(probes), "--traces", "traces.npy",
                        *([] if on_gpu() or BUILT_FOR == "host" else ["--device", 0]),
                        env={"FERRY_QUEUE": kind})
    expected, traces = model.advance(fields, steps, None, sources, signals, probes, layer=9)
    assert_same_fields(found, expected)
    assert np.array_equal(np.load("traces.npy"), traces)


def waits(program, *arguments):
    need(BUILT_FOR == "emulated", "the model of a warp, on a device")
    result = run(program, *arguments, "--device", 0, env={"COUNT_WAITS": "1"})
    return int(re.search(r"waits: (\d+)", result.stderr)[1])


@cases([("--nx", 70, "--ny", 66), ("--coefficient=k.npy", "--source=k.npy"),
        ("--nx=20", "--ny=20", "--nz=20")])
def an_iteration_waits_at_most_once(*options):
    """Conjugate gradients also measure the true residual, when theirs has fallen by 10^4."""
    np.save("k.npy", np.exp(np.random.default_rng(0).normal(size=(20, 21, 22))))
    few, more = (waits("poisson-model", *options, "--iterations", count) for count in (2, 5))
    assert 0 < few <= more <= few + 3 + ("--nx" not in options)


@test
def steps_with_sources_and_probes_never_wait():
    for name in "sources", "probes":
        np.array([0, 5, 5, 0], "i8").tofile(name)
    np.ones(99).tofile("signals")
    few, more = (waits("stencil-model", "wide", "--nx=20", "--ny=12", "--fuse=1", "--steps", steps)
                 for steps in (3, 99))
    assert 0 < few == more


@cases([0, 1])
def a_copy_that_fails_on_one_rank_is_reported_by_all(rank):
    write([("stir", 0, 1, 5), ("fetch", 0, 2), ("stir", 0, 1, 5)])
    refuses("queue-probe", ranks=2, status=3, saying="a copy failed",
            env=fault("refuse", rank=rank))


@cases([(1, 0), (2, 1)])
def a_kernel_that_crashes_is_reported_by_all(ranks, rank):
    need(on_gpu() and BUILT_FOR == "nvptx" and "FERRY_QUEUE" not in os.environ, "a GPU's stream")
    write([("stir", 0, 1, 5), ("crash", 0, rank), ("stir", 0, 1, 5), ("follow", 1)])
    refuses("queue-probe", ranks=ranks, status=3, saying="illegal memory access")


main()
