"""The installed template-stencil, copied, edited and built with its own Makefile."""
import functools
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from harness import BUILT_FOR, SOURCE, backend, cases, main, need, refuses, report, run, test
from installed import SCRATCH, install, make
from stencils import MODELS, Model, assert_same_fields, inputs

FLAGS = (f"CFLAGS={os.environ['FERRY_CFLAGS']}",
         "ARGS=--device host" if backend() != BUILT_FOR else "ARGS=")


@functools.lru_cache(maxsize=None)
def shipped():
    folder = Path(SCRATCH.name) / "my stencil"
    shutil.copytree(install() / "share/ferry/template-stencil", folder)
    make(folder, *FLAGS)
    return folder


def built(text):
    """A copy with this stencil.c. Only that file is compiled again."""
    folder = Path(tempfile.mkdtemp(dir=SCRATCH.name)) / "my stencil"
    shutil.copytree(shipped(), folder)
    (folder / "stencil.c").write_text(text)
    make(folder, *FLAGS)
    assert (folder / "program.a").stat().st_mtime == (shipped() / "program.a").stat().st_mtime
    return folder


def edited(*edits):
    text = (shipped() / "stencil.c").read_text()
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    return built(text)


@test
def as_shipped_it_passes_its_check_and_has_numpys_bits():
    make(shipped(), "check", *FLAGS)
    fields = MODELS["stencil"].random_fields((30, 41))
    run(str(shipped() / "stencil"), *inputs(fields), "--steps", 21, "--output", "u.npy", ranks=2)
    assert_same_fields({"u": np.load("u.npy")}, MODELS["stencil"].advance(fields, 21)[0])


@test
def every_example_is_installed():
    assert (sorted(os.listdir(shipped() / "examples"))
            == sorted(os.listdir(SOURCE / "apps/template-stencil/examples")))


@cases(["heat3d", "own_main"])
def an_example_replaces_the_one_file(name):
    make(built((shipped() / f"examples/{name}.c").read_text()), "check", *FLAGS, "SIDES=neumann")


@test
def the_manuals_stencil_of_one_axis_has_numpys_bits():
    def burgers(at, viscosity):
        u, west, east = at("u"), at("u", -1), at("u", 1)
        return {"u": u - (east * east - west * west) / 4 + viscosity * (west - 2 * u + east)}

    folder = built(re.search(r"```c\n(.*?)```", (SOURCE / "docs/stencils.md").read_text(), re.S)[1])
    make(folder, "check", *FLAGS, "SIDES=dirichlet")
    model = Model([burgers], "u", {"viscosity": 0.2}, axes=1, sides="periodic")
    fields = model.random_fields((1001,))
    run(str(folder / "stencil"), *inputs(fields), "--steps", 50, "--output", "u.npy", "--probes",
        "0:1000", "--traces", "t.npy", ranks=3)
    expected, traces = model.advance(fields, 50, probes=[("u", 0), ("u", 1000)])
    assert_same_fields({"u": np.load("u.npy")}, expected)
    assert (np.load("t.npy") == traces).all()


@test
def the_most_fields_parameters_and_totals_pass_through_a_restart():
    def listed(form, count):
        return ", ".join(form.format(k=k) for k in range(count))

    program = str(built(f"""
        #define STENCIL_AXES 1
        #define STENCIL_RADIUS 4
        #define STENCIL_STAGES 4
        #define STENCIL_FIELDS u
        #define STENCIL_CONSTANTS {listed("c{k}", 15)}
        #define STENCIL_PARAMETERS {listed('(p{k}, {k} / 3.0, "a weight")', 16)}
        #define STENCIL_TOTALS {listed("(t{k}, MAX)", 8)}
        #include <ferry/stencil.h>
        static void update(const point *p, next_values *next) {{
          next->u = AT(u, -4) + p->p14 * AT(c14, 0) + p->p15;
        }}
        static void start(const point *p, start_values *first) {{ first->c14 = p->x; }}
        static void measure(const point *p, total_values *totals) {{
          {listed("totals->t{k} = {k} * AT(u, 0)", 8)};
        }}
        static bool finished(const point *p, const total_values *totals) {{ return false; }}
        """) / "stencil")
    run(program, "--nx", 50, "--bc", "periodic", "--p15", -1, "--steps", 2, "--checkpoint", "c")
    last = report(program, "--restart", "c", "--steps", 5, "--output", "u.npy", ranks=2)["results"]
    u = np.zeros(50)
    for _ in range(4 * 5):
        u = np.roll(u, 4) + 14 / 3 * np.arange(50) - 1
    assert (np.load("u.npy") == u).all() and last[-1] == {"name": "t7", "total": 7 * u.max()}


STEP = "next->u = u + p->alpha * (around - 4 * u);"
TOTALS = """#define STENCIL_TOTALS (steepest, MAX)
#include <ferry/stencil.h>
static void measure(const point *p, total_values *t) { t->steepest = fmax(0, AT(u, 2, 0)); }
static bool finished(const point *p, const total_values *t) { return t->steepest < 1e-6; }
"""
MISTAKES = {
    "a read beyond the radius": ([("AT(u, 0, 1)", "AT(u, 0, 2)")], ["RADIUS"]),
    "an unset output": ([(STEP, "if (p->x != 17 || p->y != 9)\n" + STEP)], ["next->u", "(17, 9)"]),
    "a read beyond the radius in a total": (
        [("#include <ferry/stencil.h>", TOTALS)], ["measure()", "(2, 0)"]),
    "a read in the first values": ([("first->u = ", "first->u = AT(u, 1, 0) > 1 ? 0 : ")],
                                   ["start() uses AT"]),
    "a blow-up": ([(STEP, STEP + "next->u /= p->x != 17 || p->y != 9 || p->step != 13;")],
                  ["u at (17, 9)", "step 13"]),
    "a wrong value on the device": (
        [("#include <ferry/stencil.h>", "#include <ferry/stencil.h>\n#include <omp.h>"),
         (STEP, STEP + "next->u += p->x == 17 && p->y == 9 && p->step == 13 && "
                       "!omp_is_initial_device();")], ["u at (17, 9)", "step 13"]),
}


@cases(MISTAKES)
def make_check_catches(mistake):
    need("device" not in mistake or backend() != "host", "a device")
    edits, words = MISTAKES[mistake]
    folder = edited(*edits)
    try:
        make(folder, "check", *FLAGS)
        output = ""
    except AssertionError as failure:
        output = str(failure)
    assert all(word in output for word in [*words, "Error 1"]), output


@test
def a_later_stage_may_add_to_a_field_and_a_constant_is_saved_once():
    program = str(built("""
        #define STENCIL_AXES 1
        #define STENCIL_RADIUS 1
        #define STENCIL_STAGES 2
        #define STENCIL_FIELDS u
        #define STENCIL_CONSTANTS c
        #define STENCIL_PARAMETERS (gain, 2)
        #include <ferry/stencil.h>
        static void update(const point *p, next_values *next) {
          next->u = p->stage == 0 ? AT(u, -1) : next->u + p->gain * AT(c, 0);
        }
        static void start(const point *p, start_values *first) { first->c = 1; }
        """) / "stencil")
    assert "--gain" in run(program, "--help").stdout
    run(program, "--nx", 9, "--bc", "periodic", "--steps", 4, "--snapshot-every", 2,
        "--output", "u%d.npy", "--output-c", "c.npy")
    assert [set(np.load(f"{name}.npy")) for name in ("u2", "u4", "c")] == [{4}, {8}, {1}]


@cases(["steps", "device"])
def a_parameter_may_not_hide_an_option(name):
    refuses(str(edited(("alpha", name)) / "stencil"), saying=[f"'{name}'", f"--{name}"])


@test
def the_job_script_continues_from_its_checkpoint():
    Path("srun").write_text('#!/bin/sh\nshift 2\nexec "$@"\n')
    Path("srun").chmod(0o755)
    Path("stencil").symlink_to(shipped() / "stencil")
    fields = MODELS["stencil"].random_fields((10, 12))
    options = [*inputs(fields), "--output", "u 1.npy", *FLAGS[1][len("ARGS="):].split()]
    for steps in (4, 9):
        subprocess.run(["sh", shipped() / "job.slurm", *options, f"--steps={steps}"], check=True,
                       env={**os.environ, "PATH": f"{os.getcwd()}:{os.environ['PATH']}"},
                       capture_output=True)
        np.save("u-in.npy", 0 * fields["u"])
    assert_same_fields({"u": np.load("u 1.npy")}, MODELS["stencil"].advance(fields, 9)[0])


main()
