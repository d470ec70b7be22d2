"""The program round a stencil: options, files, snapshots, restarts, the report and bad input."""
import csv
import os
import re
import shlex
import shutil
import signal
import struct
import time
from pathlib import Path

import numpy as np

from grids import checksum, read_checkpoint
from harness import (SOURCE, built_with, cases, finish, main, module, need, refuses, report, run,
                     start, test)
from stencils import MODELS, as_list, assert_same_fields, inputs, program, simulate

HEAT, WAVE = MODELS["stencil"], MODELS["wave"]
STENCIL = program("stencil")
SOURCES, PROBES = [("u", 5, 4), ("u", 9, 6)], [("u", 6, 4), ("u", 13, 2), ("u", 0, 0)]
SIDES = "dirichlet,neumann,periodic,periodic"


def heat_input(shape=(17, 23)):
    fields = HEAT.random_fields(shape)
    np.save("u0.npy", fields["u"])
    return fields


def survey(steps):
    """A wave with all that a restart must carry on. Returns its options, and what it gives."""
    fields = {name: (0.1 + np.arange(11 * 14).reshape(11, 14) * k % 17 / 64).astype(np.float32)
              for k, name in enumerate(WAVE.names.split(), 3)}
    signals = np.arange(120).reshape(60, 2) % 7 / 8
    np.save("signals.npy", signals)
    return ((*inputs(fields), "--bc", SIDES, "--layer", 4, "--damping", 0.01),
            ("--sources", as_list(SOURCES), "--signals", "signals.npy",
             "--probes", as_list(PROBES), "--traces", "traces.npy"),
            WAVE.advance(fields, steps, SIDES, SOURCES, signals, PROBES, layer=4, damping=0.01))


@test
def the_report_adds_up():
    row = report(program("wave"), "--nx", 70, "--size", 30, "--steps", 40, "--fuse", 2, "--grid",
                 "1x2", ranks=2)["results"][0]
    assert (row["nx"], row["ny"], row["steps"], row["fuse"]) == (70, 30, 40, 2)
    assert (row["grid"], row["precision"], row["ending"]) == ("1x2", "f32", "steps")
    assert row["verified"] and 0.7 < row["checked_fraction"] <= 1
    assert np.isclose(row["gpoints_per_s"], 70 * 30 * 40e-9 / row["seconds"])
    assert np.isclose(row["roofline_gpoints_per_s"], row["bandwidth_gb_per_s"] / 16)
    table = run(STENCIL, "--size", 9, "--no-check", "--kernel", "plain", "--csv").stdout
    row, = csv.DictReader(table.splitlines())
    assert (row["verified"], row["kernel"], row["steps"]) == ("false", "plain", "1000")


@test
def parameters_are_options_of_any_sign():
    fields = heat_input()
    found, _ = simulate("stencil", "--input", "u0.npy", "--alpha", -0.03, "--steps", 5)
    assert_same_fields(found, HEAT.advance(fields, 5, alpha=-0.03)[0])
    assert re.search(r"--alpha X +diffusivity[^-]*\(default: 0.2\)", run(STENCIL, "--help").stdout)


@cases(["stencil", "heat3d", "water"])
def the_manual_has_every_option(name):
    text, manual = run(program(name), "--help").stdout, (SOURCE / "docs/stencils.md").read_text()
    options = set(re.findall(r"(?m)^  (--[a-z-]+)", text.split("  --device")[0]))
    own = {"--" + word for word in MODELS[name].parameters}
    assert len(options) > 20 and max(map(len, text.splitlines())) <= 80
    assert not [o for o in options - own if re.sub("put-.*", "put-NAME", o) not in manual]


@test
def a_history_without_a_file_is_a_copy_of_its_field():
    u = WAVE.random_fields((12, 15))["u"]
    found, _ = simulate("wave", *inputs({"u": u}), "--steps", 0)
    assert_same_fields(found, {"u": u, "u_before": u})
    assert set(found["speed"].ravel()) == {np.float32(0.5), np.float32(0.35)}


@test
def places_come_from_files_and_short_signals_end_in_zeros():
    model = MODELS["reaction"]
    fields = model.random_fields((9, 12))
    np.save("sources.npy", [[3, 4, 1]])
    np.save("probes.npy", [[3.0, 4.0], [11, 8]])
    np.save("signal.npy", [0.25, 0.125])
    result = run(program("reaction"), *inputs(fields), "--source-file", "sources.npy", "--signals",
                 "signal.npy", "--probe-file", "probes.npy", "--traces", "t.npy", "--steps", 5)
    _, traces = model.advance(fields, 5, None, [("v", 3, 4)], [[0.25], [0.125], [0], [0], [0]],
                              [("u", 3, 4), ("u", 11, 8)])
    assert (np.load("t.npy") == traces).all() and "after 2 steps" in result.stderr


@cases([(1, 1), (4, 3)])
def snapshots_go_with_sources_probes_and_fusion(fuse, ranks):
    problem, series, (_, traces) = survey(25)
    run(program("wave"), *problem, *series, "--steps", 25, "--snapshot-every", 7, "--fuse", fuse,
        "--output", "%s%n-%03d.npy", ranks=ranks)
    assert sorted(map(str, Path().glob("%*"))) == [f"%s%n-{k:03}.npy" for k in (7, 14, 21, 25)]
    assert (np.load("traces.npy") == traces).all()
    for step in (7, 14, 21, 25):
        assert (np.load(f"%s%n-{step:03}.npy") == survey(step)[2][0]["u"]).all()


@test
def snapshots_go_into_the_hdf5_file_of_the_input():
    need(built_with("HDF5"), "HDF5")
    h5py, fields = module("h5py"), heat_input()
    with h5py.File("run.h5", "w") as file:
        file["u0"] = fields["u"]
    run(STENCIL, "--input", "run.h5:/u0", "--output", "run.h5:/u%d", "--snapshot-every", 4,
        "--steps", 8, ranks=2)
    with h5py.File("run.h5") as file:
        assert sorted(file) == ["u0", "u4", "u8", "x", "y"]
        assert all((file[f"u{k}"][()] == HEAT.advance(fields, k)[0]["u"]).all() for k in (0, 4, 8))


@test
def a_picture_is_drawn_of_any_field_and_of_each_snapshot():
    need(built_with("LIBPNG"), "libpng")
    document = report(program("wave"), "--size", 30, "--steps", 4, "--image", "s%d.png",
                      "--image-field", "speed", "--snapshot-every", 2)
    assert sorted(os.listdir()) == ["s2.png", "s4.png"]
    assert any("0.35 (dark blue) to 0.5 " in remark for remark in document["remarks"])


@test
def totals_are_printed_as_they_are_taken():
    model = MODELS["water"]
    fields = model.random_fields((8, 9))
    result = run(program("water"), *inputs(fields), "--steps", 11, "--totals-every", 4, ranks=2)
    shown = re.findall(r"step (\d+), .*crest ([^,]+),", result.stderr)
    assert [step for step, _ in shown] == ["4", "8"]
    for step, crest in shown:
        assert np.isclose(float(crest), model.advance(fields, int(step))[0]["h"].max(), rtol=1e-14)


@cases([(1, 3), (4, 1), (2, 2)])
def a_restart_on_other_ranks_has_the_bits_and_traces_of_an_unbroken_run(first, second):
    problem, series, (expected, traces) = survey(50)
    run(program("wave"), *problem, *series, "--steps", 23, "--checkpoint", "c.ckpt", ranks=first)
    for name in WAVE.names.split():
        os.remove(f"{name}-in.npy")
    for steps in (37, 50):  # the second time, the traces have run ahead of the checkpoint
        found, row = simulate("wave", *series, "--restart", "c.ckpt", "--steps", steps,
                              ranks=second)
    assert_same_fields(found, expected)
    assert (np.load("traces.npy") == traces).all() and (row["first_step"], row["steps"]) == (23, 50)


@test
def a_run_that_its_totals_ended_takes_no_step_after_a_restart():
    options = ("--size", 12, "--steps", "1e6", "--checkpoint", "c.ckpt")
    _, first = simulate("electrodes", *options)
    _, second = simulate("electrodes", *options, "--restart", "c.ckpt")
    assert first["steps"] == second["steps"] and second["ending"] == "finished"


def stored_checkpoint(version=1):
    """What `survey` saved after 23 steps, with that version of the state."""
    shutil.copyfile(SOURCE / f"tests/data/stencil-{version}.ckpt", "c.ckpt")
    np.save("traces.npy", survey(23)[2][1])


@cases([(1, 1), (1, 3), (2, 2)])
def the_stored_checkpoint_goes_on(version, ranks):
    stored_checkpoint(version)
    problem, series, (expected, traces) = survey(40)
    for steps in (31, 40):  # from the stored one, and from the one that follows it
        found, _ = simulate("wave", *series, *problem * (ranks > 1), "--restart", "c.ckpt",
                            "--checkpoint", "c.ckpt", "--steps", steps, ranks=ranks)
    assert_same_fields(found, expected)
    assert (np.load("traces.npy") == traces).all()


def chain(words):
    """The hash of docs/checkpoint-format.md."""
    text = (SOURCE / "docs/checkpoint-format.md").read_text()
    scope, value = {}, 0
    exec(re.search(r"```python\n(def mix.*?)```", text, re.S)[1], scope)
    for word in words:
        value = scope["mix"](value + int(word) + 1)
    return value


@test
def the_state_is_as_specified():
    problem, series, (fields, traces) = survey(23)
    run(program("wave"), *problem, *series, "--steps", 23, "--checkpoint", "c.ckpt",
        "--grid-origin", "1,2", "--grid-spacing", 3)
    _, state = read_checkpoint("c.ckpt")
    sources, probes = ([n for _, x, y in places for n in (0, x, y, 0)]
                       for places in (SOURCES, PROBES))
    names = b"u\0\0u_before\0\1speed\0\2"
    first = [checksum(np.load(f"{name}-in.npy").astype("f8").view("u8").ravel()) for name in fields]
    assert state[:8] == b"FSTENCIL" and struct.unpack("<15Q32d16Q6d", state[8:]) == (
        2, chain([2, 2, 1, 1, *names, *b"period\0layer\0damping\0"]), 14, 11, 0, 0x02020100, 23,
        chain([*sources, *np.load("signals.npy")[:23].view(np.uint64).flat]), chain(probes),
        chain(traces.view(np.uint64).flat), chain([2, 1, *names]), *[0] * 4,
        40, 4, 0.01, *[0] * 13, 40, 40, 1e-4, *[0] * 13, *first, *[0] * 13, 1, 2, 0, 3, 3, 0)
    assert (np.load("c.ckpt") == list(fields.values())).all()


OTHER_RUNS = {
    "stencil": ("reaction", (), "another stencil"),
    "size": ("wave", ("--ny", 12), "11 points along y"),
    "parameter": ("wave", ("--layer", 5), "--layer 4, not 5"),
    "sides": ("wave", ("--bc", "periodic"), "--bc"),
    "steps": ("wave", ("--steps", 22), "23 steps"),
    "sources": ("wave", ("--sources", "5,4:9,7"), "sources"),
    "signals": ("wave", ("--signals", "two.npy"), "signals"),
    "probes": ("wave", ("--probes", "6,4:13,2:0,1"), "probes"),
    "traces": ("wave", ("--traces", "three.npy"), "three.npy"),
    "lost traces": ("wave", ("--traces", "lost.npy"), "lost.npy"),
}


@cases(OTHER_RUNS)
def a_restart_refuses_another_run(difference):
    name, arguments, words = OTHER_RUNS[difference]
    stored_checkpoint()
    np.save("two.npy", np.ones((60, 2)))
    np.save("three.npy", np.ones((60, 3)))
    refuses(program(name), *survey(0)[1], "--restart", "c.ckpt", "--steps", 40, *arguments,
            saying=words, ranks=2)


def carry_on(result, fields):
    """Runs the command that a stopped run gave, for five more steps."""
    done = int(re.search(r"after (\d+) steps", result.stderr)[1])
    words = shlex.split(result.stderr.split("To continue:")[1].strip().splitlines()[0])
    run(*words[words.index(STENCIL):], "--steps", done + 5, "--time-limit", 100)
    expected = simulate("stencil", *inputs(fields), "--alpha", 1e-6, "--steps", done + 5)[0]
    assert (np.load("u0.npy") == expected["u"]).all() and (expected["u"] != fields["u"]).any()
    assert not os.path.exists("u0.unfinished.npy")


ENDLESS = ("--input", "u0.npy", "--output", "u0.npy", "--alpha", 1e-6, "--steps", "1e15",
           "--checkpoint", "c.ckpt")


@cases([("SIGTERM", 1), ("SIGUSR1", 2)])
def a_signal_stops_it_with_a_checkpoint_and_keeps_its_input(name, ranks):
    fields = heat_input()
    process = start(STENCIL, *ENDLESS, "--checkpoint-every", 50, ranks=ranks)
    while not os.path.exists("c.ckpt") and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(signal.Signals[name])
    result = finish(process, 5 if ranks == 1 else None)  # a launcher may lose the code
    assert name[3:] in result.stderr and (np.load("u0.npy") == fields["u"]).all()
    carry_on(result, fields)


@test
def so_does_the_time_limit():
    fields = heat_input()
    result = run(STENCIL, *ENDLESS, "--time-limit", 0.8, "--json", status=5, ranks=2)
    assert '"ending": "interrupted"' in result.stdout
    carry_on(result, fields)


@test
def a_stop_before_the_first_step_adds_no_snapshot_and_can_be_continued():
    problem, series, (fields, traces) = survey(8)
    options = (*problem, *series, "--steps", 8, "--snapshot-every", 4, "--output", "at%d.npy",
               "--checkpoint", "c.ckpt")
    run(program("wave"), *options, "--time-limit", 1e-9, status=5)
    run(program("wave"), *options, "--restart", "c.ckpt")
    assert sorted(map(str, Path().glob("at*"))) == ["at4.npy", "at8.npy"]
    assert (np.load("at8.npy") == fields["u"]).all() and (np.load("traces.npy") == traces).all()


@cases([(1, "--json"), (3, "--no-check")])
def a_blow_up_is_exit_1_and_replaces_nothing(ranks, option):
    fields = heat_input()
    with np.errstate(all="ignore"):
        step = next(k for k in range(99)
                    if not np.isfinite(HEAT.advance(fields, k + 1, alpha=1e30)[0]["u"]).all())
    for name in ("t.npy", "c.ckpt"):
        Path(name).write_text("earlier")
    refuses(STENCIL, "--input", "u0.npy", "--output", "u0.npy", "--alpha", 1e30, "--probes", "3,3",
            "--traces", "t.npy", "--checkpoint", "c.ckpt", "--force", option, ranks=ranks,
            status=1, saying=f"step {step}")
    assert (np.load("u0.npy") == fields["u"]).all() and len(os.listdir()) == 3
    assert Path("t.npy").read_text() == Path("c.ckpt").read_text() == "earlier"


ENDLESSLY = "--steps 1e15 "  # so these must be refused before the work
BAD_INPUT = {
    "--input a.npy --input-v turned.npy": ["turned.npy", "(12, 9)", "a.npy"],
    "--input a.npy --nx 9": ["a.npy", "(9, 12)", "nx is 9"],
    "--input line.npy": ["line.npy", "(ny, nx)"],
    "--input lost.npy": "lost.npy",
    "--input nan.npy": ["nan.npy", "(7, 2)"],
    "--input huge.npy": "huge.npy",
    "--nz 5": "--nz",
    "--feed much": "much",
    "--bc open": "open",
    "--grid 3x3": "9 ranks",
    "--kernel plain --fuse 2": "--fuse",
    "--checkpoint-every 5": "--checkpoint FILE",
    "--resume": "--checkpoint FILE",
    "--restart a.npy": "not a checkpoint",
    "--snapshot-every 5": "%d",
    "--snapshot-every 5 --output u%d.npy --output-v v%s.npy": ["v%s.npy", "%d"],
    ENDLESSLY + "--output lost/u.npy": "lost/u.npy",
    ENDLESSLY + "--checkpoint lost/c.ckpt": "lost/c.ckpt",
    ENDLESSLY + "--output u.npy --output-v ./u.npy": "./u.npy",
    ENDLESSLY + "--input a.npy --output-v a.npy": "a.npy",
    ENDLESSLY + "--input a.npy --checkpoint a.npy": "a.npy",
    ENDLESSLY + "--input u20.npy --output u%d.npy --snapshot-every 10": "u20.npy",
    "--probes 1,1 --traces lost/t.npy": "lost/t.npy",
    "--probes 1,1": "--traces",
    "--traces t.npy": "--probes",
    "--probes 1,1 --probe-file a.npy --traces t.npy": "not both",
    "--probes 1,1:2 --traces t.npy": "'2'",
    "--probes 1,1,1 --traces t.npy": "'1,1,1'",
    "--probes 1.5x,1 --traces t.npy": "'1.5x,1'",
    "--probes w@1,1 --traces t.npy": "'w@1,1'",
    "--probes 1,777 --traces t.npy": "777",
    "--probe-file a.npy --traces t.npy": ["a.npy", "(count, 2)"],
    "--probe-file halves.npy --traces t.npy": "halves.npy",
    "--probe-file fifth.npy --traces t.npy": "5",
    "--sources 1,1": "--signals",
    "--signals line.npy": "--sources",
    "--sources 1,1:2,2 --signals line.npy": ["line.npy", "(steps, 2)"],
    "--sources " + ":".join(["1,1"] * 12) + " --signals nan.npy": ["row 2", "column 7"],
    "--sources 0,3 --signals line.npy --bc dirichlet": "fixed",
}


@cases(BAD_INPUT)
def bad_input_is_refused_and_changes_no_file(arguments):
    a = np.ones((9, 12))
    nan = a.copy()
    nan[2, 7] = np.nan
    for name, values in {"a": a, "u20": a, "turned": a.T, "line": a[0], "nan": nan,
                         "huge": 1e300 * a, "halves": [[1, 2, 0.5]], "fifth": [[1, 1, 5]]}.items():
        np.save(name, values)
    before = {name: Path(name).read_bytes() for name in os.listdir()}
    refuses(program("reaction"), "--size", 20, *arguments.split(), saying=BAD_INPUT[arguments],
            ranks=1 + len(arguments) % 2)
    assert before == {name: Path(name).read_bytes() for name in os.listdir()}


@test
def traces_that_no_disk_holds_are_refused():
    refuses(STENCIL, "--steps", "1e15", "--probes", "1,1", "--traces", "t.npy", saying="t.npy",
            status=3)


main()
