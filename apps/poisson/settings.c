#include "poisson.h"

#include <limits.h>
#include <string.h>

static const char summary[] =
    "Solves Poisson's equation on a grid, with one GPU per MPI rank.\n"
    "The equation is -div(k grad u) + c u = f, by finite volumes. Arrays have the\n"
    "shape (ny, nx) or (nz, ny, nx); row 0 is south and column 0 is west.";

static const char examples[] =
    "  ferry-poisson --nx 1000 --ny 600 --bc neumann --image u.png\n"
    "  mpiexec -n 4 ferry-poisson --source f.npy --initial edges.npy --output u.npy\n"
    "  ferry-poisson --coefficient k.npy --centring cell --west 1 --output u.npy\n"
    "  ferry-poisson --nx 1e4 --ny 1e4 --method jacobi --iterations 2000 --json\n"
    "  ferry-poisson --source f.h5:/f --checkpoint run.ckpt --time-limit 3500\n";

bool is_built_in(const settings *s) {
  for (int k = 0; k < INPUTS; k++)
    if (s->inputs[k].path || (k >= SIDE && s->inputs[k].option))
      return false;
  return true;
}

static bool check_combination(const settings *s, ferry_error *error) {
  const int64_t *size = s->solver.size;
  if (is_built_in(s) && !size[0] != !size[1])
    return ferry_fail(error, FERRY_BAD_INPUT, "the built-in problem needs %s too.",
                      size[0] ? "--ny" : "--nx");
  if (is_built_in(s) && !size[0])
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "give a problem: --source FILE, --initial FILE or both, or --nx N --ny N for "
                      "a built-in one. --help has examples.");
  if (s->output_flux && is_built_in(s))
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "the built-in problem takes no --output-flux. Give a --source of your own.");
  if (s->spacings && s->inputs[POSITIONS].option)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "--coordinates and --spacing both place the points. Drop one of them.");
  if (s->phases.count && (s->on_faces || !s->inputs[COEFFICIENT].path))
    return ferry_fail(error, FERRY_BAD_INPUT, "--phases needs a file of labels as --coefficient.");
  if (s->solver.kernel == FERRY_KERNEL_PLAIN && s->fuse > 1)
    return ferry_fail(error, FERRY_BAD_INPUT, "--kernel plain cannot fuse sweeps; drop --fuse.");
  return s->checkpoint || !s->checkpoint_every ||
         ferry_fail(error, FERRY_BAD_INPUT, "--checkpoint-every needs --checkpoint FILE.");
}

/* What was typed for options that need more than storing. */
typedef struct {
  const char *source, *initial, *coefficient, *faces, *shift, *fixed, *sides[6], *coordinates,
      *phases;
  int method, precision, halo, kernel, centring; /* each in the order of its words */
} typed_options;

static bool take_inputs(settings *s, const typed_options *t, ferry_error *error) {
  static const char *const sides[] = {"--west",  "--east",   "--south",
                                      "--north", "--bottom", "--top"};
  argument *inputs = s->inputs;
  if (t->coefficient && t->faces)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "--coefficient and --faces both give k. Drop one of them.");
  for (int side = 0; side < 6; side++)
    if (!parse_side_value(&inputs[SIDE + side], sides[side], t->sides[side], error))
      return false;
  s->on_faces = t->faces;
  return parse_file(&inputs[SOURCE], "--source", t->source, error) &&
         parse_file(&inputs[INITIAL], "--initial", t->initial, error) &&
         parse_file(&inputs[FIXED], "--fixed", t->fixed, error) &&
         parse_coefficients(&inputs[SHIFT], 1, "--shift", t->shift, error) &&
         parse_coefficients(&inputs[COEFFICIENT], 3, "--coefficient", t->coefficient, error) &&
         parse_coefficients(&inputs[COEFFICIENT], 3, "--faces", t->faces, error) &&
         parse_coefficients(&inputs[POSITIONS], 3, "--coordinates", t->coordinates, error) &&
         parse_phases(&s->phases, t->phases, error);
}

enum { MOST_OPTIONS = 24 }; /* of each of the two lists */

/* Returns the end of what it has written. */
static ferry_option *list_problem_options(settings *s, typed_options *t, ferry_option *list) {
  int64_t *size = s->solver.size;
  const ferry_option options[] = {
      {"--source", "FILE", "f; zero if only other files or side values are given",
       .text = &t->source},
      {"--initial", "FILE", "the initial guess, with the values of fixed points; else zero",
       .text = &t->initial},
      {"--nx", "N", "without files: the columns; alone, of a problem with a known solution",
       .count = &size[0], .least = 1},
      {"--ny", "N", "and the rows", .count = &size[1], .least = 1},
      {"--nz", "N", "and the planes, for three dimensions", .count = &size[2], .least = 1},
      {"--spacing", "H|HX,HY[,HZ]",
       "the distance between points (default: the inputs', else 1/(nx-1), or 1/nx for cells or a "
       "periodic x)",
       .text = &s->spacings},
      {"--coordinates", "X,Y[,Z]",
       "or a stretched grid: each a spacing, or a file of the positions of the points, or of the "
       "cells' faces",
       .text = &t->coordinates},
      {"--centring", "point|cell",
       "the sides pass through the edge points (the default), or half a cell out",
       .choice = &t->centring, .alias = "--centering"},
      {"--coefficient", "K|KX,KY[,KZ]", "k at the points, as numbers or files (default: 1)",
       .text = &t->coefficient},
      {"--phases", "LABEL=K,...",
       "the --coefficient file is a segmented image: k for its labels, and 0 for others",
       .text = &t->phases},
      {"--faces", "FX,FY[,FZ]", "or k on the faces: files with one more entry along their own axis",
       .text = &t->faces},
      {"--shift", "C", "c, as a number or a file (default: 0)", .text = &t->shift},
      {"--fixed", "FILE", "points where it is not 0 keep their --initial value", .text = &t->fixed},
      {"--bc", "KIND|W,E,S,N[,B,T]",
       "the boundary conditions, each dirichlet (u = V), neumann (k du/dn = V), "
       "robin:H (k du/dn = H (V - u)) or periodic; or all open, for free space",
       .text = &s->boundaries, .preset = "dirichlet"},
      {"--west", "V",
       "a side's value, as a number or a file (default: 0, or the edge of --initial for Dirichlet "
       "points)",
       .text = &t->sides[0]},
      {"--east", "V", "the same at the last column", .text = &t->sides[1]},
      {"--south", "V", "at the first row", .text = &t->sides[2]},
      {"--north", "V", "at the last row", .text = &t->sides[3]},
      {"--bottom", "V", "at the first plane", .text = &t->sides[4]},
      {"--top", "V", "at the last plane", .text = &t->sides[5]}};
  _Static_assert(sizeof options <= MOST_OPTIONS * sizeof *options, "raise MOST_OPTIONS");
  memcpy(list, options, sizeof options);
  return list + sizeof options / sizeof *options;
}

static void list_solve_options(settings *s, typed_options *t, ferry_option *list) {
  const ferry_option options[] = {
      {"--method", "auto|direct|multigrid|algebraic|jacobi",
       "the solver; auto takes the quickest for the problem", .choice = &t->method,
       .preset = "auto"},
      {"--iterations", "K",
       "alone: exactly K iterations; with --tolerance: the most allowed (default: 50 cycles, 1000 "
       "iterations of conjugate gradients, or 1000000 sweeps)",
       .count = &s->iterations, .given = &s->iterations_given},
      {"--tolerance", "T",
       "stop when the residual is T times that of a zero guess (default: 1e-8, or the rounding "
       "limit)",
       .real = &s->tolerance},
      {"--precision", "f64|f32", "of the arithmetic and the output", .choice = &t->precision,
       .preset = "f64"},
      {"--grid", "PXxPY[xPZ]",
       "ranks along each axis; 1x4 is the row split (default: the least halo)",
       .text = &s->process_grid},
      {"--fuse", "D",
       "Jacobi sweeps per pass over memory and per halo exchange, up to 10 (default: the device's "
       "best)",
       .count = &s->fuse, .least = 1},
      {"--halo", "auto|staged|direct|ipc|shared",
       "by MPI, through the host or GPU-aware; within a node, by CUDA IPC or shared memory",
       .choice = &t->halo, .preset = "auto"},
      {"--kernel", "auto|portable|plain",
       "the device's fastest, the one in standard OpenMP, or the plain loop", .choice = &t->kernel,
       .preset = "auto"},
      {"--output", "FILE", "write u as a .npy, .nc or .vti file, or as FILE.h5:/DATASET",
       .text = &s->output},
      {"--output-flux", "FILE",
       "write -k grad u on the faces to a .nc or .h5 file, as flux_x, flux_y and flux_z",
       .text = &s->output_flux},
      {"--image", "FILE", "draw u, or its middle plane, as a PNG picture", .text = &s->image},
      {"--history", "FILE", "write the residual of each iteration, as .csv", .text = &s->history},
      {"--checkpoint", "FILE", "save the solve there when it is stopped, by TERM or USR1 too",
       .text = &s->checkpoint},
      {"--checkpoint-every", "K", "and every K iterations", .count = &s->checkpoint_every,
       .least = 1},
      {"--time-limit", "SECONDS", "stop this long after the start; leave time for writing",
       .real = &s->time_limit},
      {"--restart", "FILE", "continue from a checkpoint, with the first run's problem options",
       .text = &s->restart},
      {"--force", NULL,
       "replace another run's checkpoint or results; restart with a changed problem",
       .flag = &s->force},
      {0}};
  _Static_assert(sizeof options <= MOST_OPTIONS * sizeof *options, "raise MOST_OPTIONS");
  memcpy(list, options, sizeof options);
}

bool settings_start_job(settings *s, ferry_job **job, int argc, char **argv, ferry_error *error) {
  typed_options t = {.centring = -1};
  ferry_option options[2 * MOST_OPTIONS];
  list_solve_options(s, &t, list_problem_options(s, &t, options));
  ferry_program program = {.name = "ferry-poisson",
                           .summary = summary,
                           .examples = examples,
                           .options = options,
                           .one_device_per_rank = true,
                           .catches_signals = true};
  if (!ferry_job_start(job, &program, argc, argv, error))
    return false;
  ferry_poisson_options *solver = &s->solver;
  solver->method = (ferry_poisson_method)t.method;
  solver->jacobi = solver->method == FERRY_METHOD_JACOBI;
  solver->cells = t.centring == 1;
  s->has_centring = t.centring >= 0;
  solver->type = (ferry_type)t.precision;
  solver->path = (ferry_halo_path)t.halo;
  solver->kernel = (ferry_stencil_kernel)t.kernel;
  if (solver->jacobi)
    solver->fuse = s->fuse < INT_MAX ? (int)s->fuse : INT_MAX;
  if (take_inputs(s, &t, error))
    check_combination(s, error);
  return ferry_job_agree(*job, error);
}

void settings_free(settings *s) {
  for (int k = 0; k < ARGUMENTS; k++)
    free(s->inputs[k].name);
}
