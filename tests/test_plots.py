"""scripts/scaling and scripts/plot, on the reports of real runs."""
import csv
import functools
import io
import json
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np

from harness import BUILD, MPIEXEC, SOURCE, backend, cases, main, module, need, run, test

sys.path.insert(0, str(SOURCE / "scripts"))

DEVICE = ("--device", "host" if backend() == "host" else "0")
STUDY = ("--bindir", BUILD, "--launcher", shlex.join(MPIEXEC), "--sizes", "6e1", "--iterations", 20,
         "--repeats", 1, *DEVICE)


def script(name, *arguments, status=0):
    result = subprocess.run([sys.executable, SOURCE / "scripts" / name, *map(str, arguments)],
                            capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert result.returncode == status and "Traceback" not in result.stderr, result.stderr
    return result


@functools.lru_cache(maxsize=None)
def study():
    need(MPIEXEC, "an MPI launcher")
    return script("scaling", *STUDY, "--ranks", "1,4", "--mode", "strong,weak", "--split",
                  "blocks,rows", "--json").stdout


@test
def a_studys_sums_follow_from_its_times():
    rows = json.loads(study())["results"]
    assert [(row["name"], row["nx"], row["grid"]) for row in rows[1::2]] == [
        ("strong", 60, "2x2"), ("strong", 60, "1x4"), ("weak", 120, "2x2"), ("weak", 120, "1x4")]
    for alone, four in zip(rows[::2], rows[1::2]):
        ratio = alone["seconds"] / four["seconds"]
        assert np.isclose(four["efficiency"], ratio if four["name"] == "weak" else ratio / 4)
        assert np.isclose(four["speedup"], 4 * four["efficiency"]) and alone["efficiency"] == 1
        assert 0 < four["halo_share"] < 1 and four["shared"] and four["verified"]
        assert alone["halo"] == four["halo"] == "auto" != four["halo_path"]  # one series


@test
def the_table_and_the_csv():
    need(MPIEXEC, "an MPI launcher")
    assert "halo_share" in script("scaling", *STUDY, "--ranks", 1).stdout
    row, = csv.DictReader(io.StringIO(script("scaling", *STUDY, "--ranks", 1, "--csv").stdout))
    assert (row["ranks"], row["backend"]) == ("1", backend())


@cases([("--ranks 0", 2), ("--split diagonal", 2), ("--bindir /", 2), ("--launcher nonesuch", 2),
        ("--sizes 2", 2), ("--launcher true", 3), ("--launcher false", 3), ("--predict", 2),
        ("--latency 5", 2), ("--predict --link /", 2), ("--stencil nonesuch", 2),
        ("--predict --latency 5e-6 --bandwidth 20", 2), ("--options=--bc=neumann", 2),
        ("--predict --latency 1 --bandwidth 1 --ranks 99 --split rows", 2)])
def a_study_that_cannot_run_prints_no_table(typed, status):
    need(MPIEXEC, "an MPI launcher")
    assert not script("scaling", *STUDY, *typed.split(), status=status).stdout


@test
def a_run_that_fails_loses_none_before_it():
    need(MPIEXEC, "an MPI launcher")
    result = script("scaling", *STUDY, "--sizes", 3, "--ranks", "1,4", "--split", "rows", "--json",
                    status=2)
    document = json.loads(result.stdout)
    assert len(document["results"]) == 1 and "unfinished" in document["remarks"][-1]


PREDICTION = ("--predict", "--latency", 20000, "--bandwidth", 1)
STENCIL = ("--stencil", BUILD / "apps/template-stencil/heat3d", "--shape", "20x30x21")


@cases([((), "2x2", "30x30"), (("--method", "multigrid", "--split", "rows"), "1x4", "60x15"),
        (STENCIL, "1x2x2", "20x15x11")])
def a_prediction_divides_as_a_real_run_and_pays_for_its_link(work, grid, share):
    need(MPIEXEC, "an MPI launcher")
    real, predicted = (json.loads(script("scaling", *STUDY, "--iterations", 2, "--ranks", "1,4",
                                         *work, *mode, "--json").stdout)
                       for mode in ((), PREDICTION))
    (_, ranks), (alone, shares) = real["results"], predicted["results"]
    assert (ranks["grid"], shares["grid"], shares["share"]) == (grid, grid, share)
    assert predicted["predicted"] and "predicted" not in real and shares["seconds"] > 0.02
    assert np.isclose(shares["efficiency"], alone["seconds"] / shares["seconds"] / 4)
    assert alone["worth"] and shares["worth"] == (shares["efficiency"] >= 0.7)
    assert f"{4 if shares['worth'] else 1} GPU" in predicted["remarks"][-2]


def advice_on(efficiencies):
    rows = [{"name": "strong", "size": 9, "split": "rows", "placement": "any", "halo": "staged",
             "ranks": 2 ** k, "efficiency": value} for k, value in enumerate(efficiencies)]
    return runpy.run_path(str(SOURCE / "scripts/scaling"))["advice"](rows, 0.7)[:-1]


@test
def advice_names_fewer_gpus_that_fall_short():
    best, doubt = advice_on([1, 0.9, 0.6, 0.65, 0.8, 0.3])
    assert "16 GPUs are worth" in best and "4 and 8 GPUs fall short of 70%" in doubt
    best, = advice_on([1, 0.9, 0.6])
    assert "2 GPUs are worth" in best


@test
def a_prediction_has_one_device_and_the_stencils_own_axes_and_sides():
    need(MPIEXEC, "an MPI launcher")
    Path("launcher").write_text(f'#!/bin/sh\necho "$@" >>commands\nexec {STUDY[3]} "$@"\n')
    Path("launcher").chmod(0o700)
    for name, share, sides in (("heat3d", "20x20x10", "dirichlet," * 4 + "periodic,periodic"),
                               ("reaction", "20x10", "periodic," * 3 + "periodic")):
        document = json.loads(script(
            "scaling", *STUDY, *PREDICTION, "--launcher", "./launcher", "--sizes", 20, "--ranks",
            "1,2", "--stencil", STENCIL[1].with_name(name), "--halo", "direct", "--iterations", 2,
            "--device", "host" if backend() == "host" else "auto", "--json").stdout)
        assert len(document["devices"]) == 1 and document["results"][1]["share"] == share
        assert f"--bc {sides} " in Path("commands").read_text().splitlines()[-1]


@test
def a_prediction_takes_a_measured_link_and_the_builds_launcher_and_is_drawn_as_one():
    need(MPIEXEC, "an MPI launcher")
    links = run("ferry-bandwidth", "--link", "rank", "--max-size", "64KiB", *DEVICE, "--json",
                ranks=2).stdout
    Path("links.json").write_text(links)
    arguments = (*STUDY[:2], *STUDY[4:], "--predict", "--link", "links.json", "--ranks", "1,2")
    Path("scaling.json").write_text(script("scaling", *arguments, "--json").stdout)
    row = json.loads(Path("scaling.json").read_text())["results"][1]
    staged = [link for link in json.loads(links)["results"] if link["name"] == "staged"]
    assert row["latency_us"] == staged[0]["latency_us"]
    assert row["gb_per_s"] == staged[-1]["gb_per_s"]
    assert "direct" in script("scaling", *arguments, "--link", "scaling.json", "--halo", "direct",
                              status=2).stderr
    module("matplotlib")
    script("plot", "scaling.json", "--format", "svg")
    assert all(words in Path("scaling.svg").read_text() for words in ("Predicted", "ask for"))


def save(*commands):
    for number, command in enumerate(commands):
        Path(f"{number}.json").write_text(run(*command.split(), *DEVICE, "--json").stdout)
    return [f"{number}.json" for number in range(len(commands))]


@test
def all_four_pictures_are_drawn_and_say_what_they_are_of():
    module("matplotlib")
    Path("study.json").write_text(study())
    reports = save("ferry-stream -s 1000",
                   "ferry-matmul --n 20", "ferry-bandwidth --max-size 64KiB",
                   "ferry-vecadd --sweep -n 999", "ferry-poisson --nx 9 --ny 9 --method jacobi")
    script("plot", *reports, "study.json", "--output", "new folder", "--format", "svg")
    pictures = {path.stem: path.read_text() for path in Path("new folder").iterdir()}
    for name, words in {"roofline": "matmul, tiled", "bandwidth": "device to host, pageable",
                        "break-even": "pipeline", "scaling": "weak, 60², rows"}.items():
        assert words in pictures[name]
        assert ("not a GPU" in pictures[name]) == (backend() in ("host", "emulated"))
    assert "Jacobi" in pictures["roofline"] and len(pictures) == 4


@cases([("{", 2, "not a report"), ("[1]", 2, "not a report"), ("wrong", 1, "verification"),
        ("alone", 2, "both"), ("absent", 2, "No such file")])
def reports_that_make_no_picture(kind, status, words):
    module("matplotlib")
    text = Path(save("ferry-stream -s 9")[0]).read_text()
    texts = {"wrong": text.replace('"verified": true', '"verified": false', 1), "alone": text}
    if kind != "absent":
        Path("r.json").write_text(texts.get(kind, kind))
    assert words in script("plot", "r.json", status=status).stderr
    assert not list(Path().glob("*.png*"))


@functools.lru_cache(maxsize=None)
def text_of(command):
    return study() if command == "scaling" else run(*command.split(), *DEVICE, "--json").stdout


@cases([*(("ferry-bandwidth --max-size 16KiB", "gb_per_s", value)
          for value in ("n/a", None, -1, True, float("nan"))),
        ("ferry-vecadd --sweep -n 9", "flop_per_byte", "n/a"), ("scaling", "efficiency", "n/a")])
def a_figure_that_is_no_number_is_refused(command, key, value):
    module("matplotlib")
    document = json.loads(text_of(command))
    document["results"][1][key] = value
    Path("r.json").write_text(json.dumps(document))
    message = script("plot", "r.json", status=2).stderr
    assert all(words in message for words in ("r.json", key, json.dumps(value)))
    assert not list(Path().glob("*.png*"))


main()
