"""A stencil's file means what it says: its sides, its parameters, its start() and its check."""
import functools
import os
import re

import numpy as np

from harness import BUILT_FOR, backend, cases, main, need, refuses, report, run, test
from installed import QUICK_CFLAGS, copy_of, make

HEAD = """
#define STENCIL_AXES 1
#define STENCIL_RADIUS 1
#define STENCIL_TYPE float
#define STENCIL_FIELDS u
"""


@functools.lru_cache(maxsize=None)
def built(text, flags=QUICK_CFLAGS):
    folder = copy_of("template-stencil", {"stencil.c": HEAD + text})
    make(folder, f"CFLAGS={flags}")
    return str(folder / "stencil")


OWN_MAIN = """
#define STENCIL_SIDES "periodic"
#define STENCIL_PARAMETERS (gain, 1)
#include <ferry/stencil.h>
static void update(const point *p, next_values *next) { next->u = p->gain * AT(u, -1); }
static void start(const point *p, start_values *first) { first->u = (real)p->x; }
int main(int argc, char **argv) {
  bool fixed = false;
  double gain = 1;
  const char *bc = NULL;
  const ferry_option own[] = {{"--fixed", NULL, "", .flag = &fixed}, {"--bc", "B", "", .text = &bc},
                              {"--gain", "X", "", .real = &gain}, {0}};
  ferry_job *job;
  ferry_error error = {0};
  if (ferry_job_start(&job, &(ferry_program){"stencil", .options = own}, argc, argv, &error)) {
    ferry_stepper_options options = {.grid.size = {6}, .parameters = &gain, .check = true};
    if (fixed)
      options.grid.sides[0] = options.grid.sides[1] = FERRY_FIXED;
    ferry_grid_parse(&options.grid, 1, bc, NULL, &error);
    ferry_stepper *stepper = ferry_stepper_create(job, &stencil, &options, &error);
    if (stepper && ferry_stepper_advance(stepper, 2, NULL, NULL, &error))
      ferry_field_write(ferry_stepper_field(stepper, 0), "u.npy", NULL, &error);
    ferry_stepper_destroy(stepper);
  }
  return ferry_job_finish(job, &error);
}"""


@cases([("", [4, 5, 0, 1, 2, 3]), ("--fixed", [0, 0, 0, 1, 2, 5]),
        ("--bc dirichlet", [0, 0, 0, 1, 2, 5])])
def an_own_main_has_the_files_sides_unless_it_sets_others(typed, expected):
    run(built(OWN_MAIN), *typed.split())
    assert np.load("u.npy").tolist() == expected


@test
def an_own_main_cannot_round_a_whole_number_either():
    refuses(built(OWN_MAIN), "--gain", 20240101, saying=["'gain'", "20240101"])
    run(built(OWN_MAIN), "--gain", 2.1e11)
    assert np.load("u.npy")[3] == np.float32(2.1e11) * np.float32(2.1e11)


NOISE = """
#define STENCIL_PARAMETERS (scale, 1), (force, 0, "a parameter with a flag's name")
#define STENCIL_INTEGERS (seed, 7, "of the noise")
#include <ferry/stencil.h>
#include <ferry/random.h>
static void update(const point *p, next_values *next) {
  next->u = (real)(ferry_random_bits((uint64_t)p->seed, (uint64_t)p->x, 0).word[0] >> 8) + p->force;
}
static void start(const point *p, start_values *first) { first->u = (real)(p->seed % 1000); }
"""


@test
def an_integer_parameter_keeps_all_its_digits_through_a_restart():
    found = set()
    for seed in (20240100, 20240101, -5, 2 ** 53 - 1):
        run(built(NOISE), "--nx", 9, "--seed", seed, "--steps", 0, "--checkpoint", "c", "--force")
        run(built(NOISE), "--restart", "c", "--steps", 3, "--output", "u.npy", ranks=2)
        assert np.load("u.npy")[0] == np.fmod(seed, 1000)
        found.add(np.load("u.npy")[1:-1].tobytes())
    assert len(found) == 4
    refuses(built(NOISE), "--restart", "c", "--seed", 2 ** 53 - 2, saying="--seed")


@cases(["--scale 20240101", "--scale=-16777217", "--seed 1.5", f"--seed {2 ** 53 + 1}"])
def a_number_that_its_parameter_cannot_hold_is_refused(typed):
    refuses(built(NOISE), *typed.split(), saying=typed[2:6])


@test
def so_is_such_a_default():
    refuses(built(NOISE.replace("(scale, 1)", "(scale, 20240101)")),
            saying=["'scale'", "STENCIL_INTEGERS"])


@cases(["20240101.0", "2.99792458e8", "1e30", "16777216", "0"])
def a_quantity_is_rounded(typed):
    run(built(NOISE), "--nx", 9, "--steps", 1, "--scale", typed)


@test
def a_parameter_may_be_called_force():
    common = (built(NOISE), "--nx", 9, "--steps", 1, "--output", "u.npy", "--checkpoint", "c")
    run(*common)
    plain = np.load("u.npy")
    refuses(*common, "--force", -4, saying="--restart")
    run(*common, "--force", "--force", -4)
    assert (np.load("u.npy")[1:-1] == plain[1:-1] - 4).all()


MASKED = """
#define STENCIL_HISTORY u
#define STENCIL_CONSTANTS solid
#define STENCIL_MASKS wall, labels[2]
#define STENCIL_PARAMETERS (label, 255)
#include <ferry/stencil.h>
static void update(const point *p, next_values *next) { next->u = AT(labels[1], -1); }
static void start(const point *p, start_values *first) {
  if (!STENCIL_GIVEN(wall))
    first->wall = p->x == 0;
  first->u = first->solid ? 0 : first->wall ? 2 : 1;
  first->labels[1] = p->x == 3 ? p->label : 7;
}"""


@cases([("solid", [2, 0, 1, 0, 1], 1), ("wall", [1, 2, 1, 2, 1], 2), ("u", [0, 1, 0, 1, 0], 1)])
def start_sees_the_inputs(name, expected, ranks):
    np.save("mask.npy", np.arange(5) % 2 == 1)
    run(built(MASKED), f"--input-{name}", "mask.npy", "--steps", 0, "--output", "u.npy",
        "--output-u_before", "before.npy", f"--output-{name}", "same.npy", ranks=ranks)
    assert np.load("before.npy").tolist() == expected
    assert (np.load("same.npy") == np.load("mask.npy")).all()
    assert name == "u" or np.load("u.npy").tolist() == expected


@test
def masks_go_through_snapshots_and_a_restart():
    run(built(MASKED), "--nx=6", "--bc=periodic", "--steps=1", "--checkpoint=c.ckpt", ranks=2)
    run(built(MASKED), "--restart=c.ckpt", "--steps=3", "--snapshot-every=2", "--output=u%d.npy",
        "--output-labels=labels%d.npy", ranks=3)
    assert np.load("u3.npy").tolist() == [7, 7, 7, 7, 255, 7]
    assert np.load("labels2.npy").tolist() == [[0] * 6, [7, 7, 7, 255, 7, 7]]


OWN_MASK = MASKED + """
int main(int argc, char **argv) {
  ferry_job *job;
  ferry_error error = {0};
  uint8_t given[] = {9, 0, 255, 128, 1}, back[5] = {0};
  if (ferry_job_start(&job, &(ferry_program){"stencil"}, argc, argv, &error)) {
    ferry_stepper_options options = {.grid = {{5}, .sides = {FERRY_PERIODIC, FERRY_PERIODIC}}};
    ferry_stepper *stepper = ferry_stepper_create(job, &stencil, &options, &error);
    ferry_field *mask = ferry_stepper_field(stepper, STENCIL_NUMBER(labels[1]));
    ferry_field *own = ferry_field_create(ferry_stepper_describe(stepper)->grid, FERRY_U8, &error);
    ferry_field_set(own, (ferry_share_array){given}, &error);
    ferry_field_copy(mask, own, &error);
    ferry_stepper_advance(stepper, 1, NULL, NULL, &error);
    ferry_field_write(ferry_stepper_field(stepper, 0), "u.npy", NULL, &error);
    ferry_field_get(mask, (ferry_share_array){back}, &error);
    printf("%d %d %d %g", memcmp(given, back, 5), !ferry_field_u8(mask, 0),
           !ferry_field_f32(mask, 0), ferry_field_totals(mask, &error).sum);
    ferry_field_destroy(own);
    ferry_stepper_destroy(stepper);
  }
  return ferry_job_finish(job, &error);
}"""


@test
def an_own_main_has_a_mask_as_bytes():
    assert run(built(OWN_MASK)).stdout == "0 0 1 393"
    assert np.load("u.npy").tolist() == [1, 9, 0, 255, 128]


@cases([256, -1, 0.5])
def start_cannot_give_a_mask_what_it_cannot_hold(label):
    refuses(built(MASKED), "--nx=6", f"--label={label}", ranks=2, status=1,
            saying=["labels[1]", "STENCIL_CONSTANTS"])


# Each device adds `drift` in each step; the one with MATHS also rounds expf otherwise.
DRIFTING = """
#define STENCIL_PARAMETERS (drift, 0), (level, 300), (quick_drift, 0)
#include <ferry/stencil.h>
#include <omp.h>
static void update(const point *p, next_values *next) {
  real u = AT(u, 0), change = 0.25f * (AT(u, -1) - 2 * u + AT(u, 1));
  bool on_device = !omp_is_initial_device();
#ifdef MATHS
  real decay = expf(-1e-4f * (1 + u));
  change += 0.5f * (1 - (on_device ? nextafterf(decay, 2) : decay));
#endif
  bool is_quick = p->stencil_block.by_vectors; /* not in the plain kernel */
  next->u = u + change + (on_device ? p->drift + (is_quick ? p->quick_drift : 0) : 0);
}
static void start(const point *p, start_values *first) {
  first->u = p->level * (1 + 1e-3f * (real)(p->x % 7));
}"""


def drifting(maths):
    need(backend() != "host" and BUILT_FOR != "amdgcn", "a device with a maths library")
    flags = os.environ["FERRY_CFLAGS"] + " -DMATHS" * maths
    return built(DRIFTING, flags), "--nx", 200, "--steps", 40


@cases([(False, 0.002, 1), (False, 0.002, 8), (False, 3e-5, 1), (True, 0.002, 1), (True, 0.002, 8)])
def a_device_that_drifts_fails_the_check(maths, drift, fuse):
    refuses(*drifting(maths), "--drift", drift, "--fuse", fuse, status=1, saying="the CPU makes")


@cases([(300, 1), (300, 8), (1e-4, 1), (1e-4, 8)])
def another_maths_library_passes_even_where_a_difference_magnifies_its_rounding(level, fuse):
    document = report(*drifting(True), "--level", level, "--fuse", fuse)
    assert document["results"][0]["verified"]
    assert level > 1 or re.search("maths library", " ".join(document["remarks"]))


@test
def kernels_of_one_device_must_agree_in_every_bit():
    refuses(*drifting(True), "--quick_drift", 3e-5, "--fuse", 1, status=1, saying="that device")


LIBRARY = """
#define STENCIL_SIDES "periodic"
#include <ferry/stencil.h>
#include <ferry/random.h>
static void update(const point *p, next_values *next) {
  real u = AT(u, 0), slope = tanhf(AT(u, 1)) - tanhf(AT(u, -1));
  real noise = (real)ferry_random_normal(1, (uint64_t)p->x, (uint64_t)p->step);
  next->u = 0.5f * sinf(u) + 0.1f * slope + (1 - expf(-1e-3f * u * u)) + 1e-3f * noise +
            0.01f * (sqrtf(2 + u) - powf(2 + u, 0.4f) + logf(3 + u) - (real)cbrt(2.0 + u));
}
static void start(const point *p, start_values *first) { first->u = (real)(p->x % 101) / 101; }
"""


@test
def the_devices_own_maths_library_passes_with_every_kernel_and_gives_the_same_bits():
    need(BUILT_FOR != "amdgcn", "a maths library on the device")
    found = set()
    for kernel in ("--kernel plain", "--kernel portable --fuse 4", "--fuse 1", "--fuse 6"):
        row = report(built(LIBRARY), "--nx", 5000, "--steps", 24, "--output", "u.npy",
                     *kernel.split())["results"][0]
        assert row["verified"] and row["checked_fraction"] == 1
        found.add(np.load("u.npy").tobytes())
    assert len(found) == 1


main()
