"""The installed template-stencil, copied, edited and built with its own Makefile."""
import functools
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np

from harness import BUILT_FOR, SOURCE, backend, cases, main, need, refuses, report, run, test
from installed import QUICK_CFLAGS, copy_of, install, make
from stencils import MODELS, Model, assert_same_fields, inputs

ON_HOST = "--device host" * (backend() != BUILT_FOR)
FLAGS = (f"CFLAGS={QUICK_CFLAGS}", f"ARGS={ON_HOST}")
SHIPPED = (SOURCE / "apps/template-stencil/stencil.c").read_text()


@functools.lru_cache(maxsize=None)
def built(text, flags=QUICK_CFLAGS):
    folder = copy_of("template-stencil", {"stencil.c": text})
    make(folder, f"CFLAGS={flags}")
    return folder


def shipped():
    return built(SHIPPED, os.environ["FERRY_CFLAGS"])


def edited(*edits):
    text = SHIPPED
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
def it_is_one_file_a_makefile_a_job_script_and_all_examples():
    folder = install() / "share/ferry/template-stencil"
    assert sorted(os.listdir(folder)) == ["Makefile", "examples", "job.slurm", "local.mk",
                                          "stencil.c"]
    assert (sorted(os.listdir(folder / "examples"))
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
        #define STENCIL_CONSTANTS {listed("c{k}", 63)}
        #define STENCIL_PARAMETERS {listed('(p{k}, {k} / 3.0, "a weight")', 16)}
        #define STENCIL_TOTALS {listed("(t{k}, MAX)", 8)}
        #include <ferry/stencil.h>
        static void update(const point *p, next_values *next) {{
          next->u = AT(u, -4) + p->p14 * AT(c14, 0) + p->p15 * AT(c62, 0);
        }}
        static void start(const point *p, start_values *first) {{ first->c14 = p->x; }}
        static void measure(const point *p, total_values *totals) {{
          {listed("totals->t{k} = {k} * AT(u, 0)", 8)};
        }}
        """) / "stencil")
    np.save("ones.npy", np.ones(50))
    np.save("twos.npy", np.full(50, 2))
    run(program, "--input-c62=ones.npy", "--bc=periodic", "--p15=-1", "--steps=2", "--checkpoint=c")
    refuses(program, "--restart=c", "--input-c62=twos.npy", saying="'c62'")
    last = report(program, "--restart", "c", "--steps", 5, "--output", "u.npy", ranks=2)["results"]
    u = np.zeros(50)
    for _ in range(4 * 5):
        u = np.roll(u, 4) + 14 / 3 * np.arange(50) - 1
    assert (np.load("u.npy") == u).all() and last[-1] == {"name": "t7", "total": 7 * u.max()}


@cases([("FIELDS u", "FIELDS u, f[64]", "at most 64 fields"),
        ("PARAMETERS ", "PARAMETERS " + "".join(f"(p{k}, 1), " for k in range(16)),
         "at most 16 parameters"),
        ("FIELDS u", "SIGNAL\n#define STENCIL_FIELDS u", "signal_at")])
def passing_a_limit_or_leaving_out_a_function_is_the_compilers_first_error(old, new, words):
    need(words != "signal_at" or BUILT_FOR != "host", "Clang, since GCC only warns")
    try:
        edited((f"#define STENCIL_{old}", f"#define STENCIL_{new}"))
        output = ""
    except AssertionError as failure:
        output = str(failure)
    assert words in re.search("error: .*", output)[0], output


TABLES = """
#define STENCIL_AXES 1
#define STENCIL_RADIUS 2
#define STENCIL_FIELDS u
static const int offsets[] = {-2, 1};
#include "weights.h"
#include <ferry/stencil.h>
const struct { real gain, floor; } kinds[3] = {{1, 0}, {0.5, 0.25}, {0.75, 0.125}};
static void update(const point *p, next_values *next) {
  next->u = kinds[p->x % 3].floor;
  for (int k = 0; k < 2; k++)
    next->u += kinds[p->x % 3].gain * rows[p->step % 2][k] * AT(u, offsets[k]);
}
static const real seeds[] = {3, 1, 4, 1, 5};
static void start(const point *p, start_values *first) { first->u = seeds[p->x % 5]; }
"""
WEIGHTS = """static const double even[2] = {0.25, 0.5}, odd[2] = {0.5, 0.125};
static const double *const rows[] = {even, odd};
"""
OWN_LOOP = """
static double scale = 1;
int main(void) {
  double sum = 0;
  scale = 2;
#pragma omp target teams distribute parallel for map(to : seeds) reduction(+ : sum)
  for (int k = 0; k < 5; k++)
    sum += scale * seeds[k];
  printf("%g\\n", sum);
}
"""


def with_tables(text, flags=QUICK_CFLAGS):
    folder = copy_of("template-stencil", {"stencil.c": text, "weights.h": WEIGHTS})
    make(folder, f"CFLAGS={flags} -Wall")
    assert sorted(os.listdir(folder)) == ["Makefile", "examples", "job.slurm", "local.mk",
                                          "stencil", "stencil.c", "weights.h"]
    return str(folder / "stencil")


@cases([QUICK_CFLAGS, os.environ["FERRY_CFLAGS"] + " -g"])
def tables_at_file_scope_need_no_directive(flags):
    run(with_tables(TABLES + "// and no line's end", flags), "--nx=40", "--bc=periodic",
        "--steps=6", "--output=u.npy", ranks=2)
    u, (gain, floor) = np.resize([3., 1, 4, 1, 5], 40), np.resize(
        [(1, 0), (0.5, 0.25), (0.75, 0.125)], (40, 2)).T
    for west, east in 3 * [(0.25, 0.5), (0.5, 0.125)]:
        u = floor + gain * west * np.roll(u, 2) + gain * east * np.roll(u, -1)
    assert (np.load("u.npy") == u).all()


@test
def a_users_own_loop_sees_the_same_tables_and_the_hosts_variables():
    assert run(with_tables(TABLES + OWN_LOOP)).stdout == "28\n"


MISTAKEN = """
#define STENCIL_AXES 2
#define STENCIL_RADIUS 1
#define STENCIL_FIELDS u
#define STENCIL_INTEGERS (mistake, 0)
#define STENCIL_TOTALS (steepest, MAX)
#include <ferry/stencil.h>
#include <omp.h>
static void update(const point *p, next_values *next) {
  bool here = p->x == 17 && p->y == 9, now = here && p->step == 13;
  if (p->mistake == 1 && here)
    return;
  next->u = (AT(u, -1, 0) + (p->mistake == 2 ? AT(u, 0, 2) : AT(u, 0, 1))) / 2;
  next->u /= p->mistake != 3 || !now;
  next->u += p->mistake == 4 && now && !omp_is_initial_device();
}
static void start(const point *p, start_values *first) {
  first->u = p->mistake == 5 && AT(u, 1, 0) > 1 ? 0 : 1 + p->x % 3;
}
static void measure(const point *p, total_values *t) {
  t->steepest = fmax(0, p->mistake == 6 ? AT(u, 2, 0) : AT(u, 1, 0));
}
static bool finished(const point *p, const total_values *t) { return t->steepest < 1e-6; }
"""
MISTAKES = {"an unset output": ["next->u", "(17, 9)"], "a read beyond the radius": ["RADIUS"],
            "a blow-up": ["u at (17, 9)", "step 13"],
            "a wrong value on the device": ["u at (17, 9)", "step 13"],
            "a read in the first values": ["start() uses AT"],
            "a read beyond the radius in a total": ["measure()", "(2, 0)"]}


@cases(MISTAKES)
def make_check_catches(mistake):
    need("device" not in mistake or backend() != "host", "a device")
    try:
        make(built(MISTAKEN, os.environ["FERRY_CFLAGS"]), "check",
             f"ARGS={ON_HOST} --mistake {1 + list(MISTAKES).index(mistake)}")
        output = ""
    except AssertionError as failure:
        output = str(failure)
    assert all(word in output for word in [*MISTAKES[mistake], "Error 1"]), output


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


def submit(*options, status=0):
    Path("srun").write_text('#!/bin/sh\nshift 2\nexec "$@"\n')
    Path("srun").chmod(0o755)
    shutil.copy(shipped() / "stencil", ".")
    result = subprocess.run(["sh", shipped() / "job.slurm", *options, *ON_HOST.split()],
                            env={**os.environ, "PATH": f"{os.getcwd()}:{os.environ['PATH']}"},
                            capture_output=True, text=True)
    assert result.returncode == status, result
    return result


@test
def the_job_script_continues_its_own_run_and_no_other():
    fields = MODELS["stencil"].random_fields((10, 12))
    options = [*inputs(fields), "--output", "u 1.npy"]
    submit(*options, "--steps=4")
    submit(*options, "--steps=9", "--time-limit=1e-9", status=5)
    assert "step 4 " in submit(*options, "--steps=9").stderr
    assert_same_fields({"u": np.load("u 1.npy")}, MODELS["stencil"].advance(fields, 9)[0])
    np.save("b.npy", 2 * fields["u"])
    assert "b.npy" in submit("--input", "b.npy", "--output", "b-out.npy", "--steps=9",
                             status=2).stderr
    assert not os.path.exists("b-out.npy")


STEP = "next->u = u + p->alpha * (around - 4 * u);"


@cases([(STEP, STEP + " next->u += p->step > 5000 && p->x == 3;", "update()"),
        ("(alpha, 0.2,", "(alpha, 0.1,", "--alpha 0.2, not 0.1"),
        ("#define STENCIL_TYPE double", '#define STENCIL_SIDES "periodic"', "--bc"),
        ("(alpha, 0.2,", "(beta, 1), (alpha, 0.2,", "another stencil")])
def a_restart_notices_an_edit(old, new, words):
    run(str(shipped() / "stencil"), "--size", 9, "--steps", 3, "--checkpoint", "c.ckpt")
    restart = (str(edited((old, new)) / "stencil"), "--restart", "c.ckpt", "--steps", 5)
    refuses(*restart, saying=[words, "--force"])
    assert report(*restart, "--force")["results"][0]["first_step"] == 3


@test
def comments_spaces_help_and_the_optimiser_are_no_edit():
    run(str(shipped() / "stencil"), "--size", 9, "--steps", 3, "--checkpoint", "c.ckpt")
    folder = edited((STEP, "// Euler's method\n" + STEP.replace(" * ", "*/* twice */\n")),
                    ("stable up to", "at most"), ("\n", "\r\n"))
    run(str(folder / "stencil"), "--restart", "c.ckpt", "--steps", 5)


def source_sum(compiler, *flags):
    return subprocess.check_output([install() / "share/ferry/source-sum", "it's here/stencil.c",
                                    f"-DX -I{SOURCE}/src", compiler, *flags], text=True)


@test
def the_sum_of_the_code_takes_in_the_users_headers_and_macros_and_not_the_compiler():
    os.mkdir("it's here")
    Path("it's here/stencil.c").write_text('#include "rate.h"\n#include <math.h>\n'
                                           + SHIPPED.replace("p->alpha", "RATE * GAIN * M_PI"))
    sums = set()
    for rate, gain in [(1, 1), (2, 1), (1, 2)]:
        Path("it's here/rate.h").write_text(
            f"#include <stdio.h>\n#include <ferry/random.h>\n#define RATE {rate}\n")
        same = {source_sum(compiler, f"-DGAIN={gain}") for compiler in ("cc", "gcc", "clang-19")
                if shutil.which(compiler)}
        assert len(same) == 1
        sums |= same
    assert len(sums) == 3


main()
