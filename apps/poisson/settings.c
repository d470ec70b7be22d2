#include "poisson.h"

#include <math.h>
#include <string.h>

static const char summary[] =
    "Solves Poisson's equation on a grid, with one GPU per MPI rank.\n"
    "The equation is -(u_xx + u_yy) = f, with the five-point stencil. Arrays have the\n"
    "shape (ny, nx), edges included; row 0 is south and column 0 is west.";

static const char examples[] =
    "  ferry-poisson --nx 1000 --ny 600 --bc neumann --image u.png\n"
    "  mpiexec -n 4 ferry-poisson --source f.npy --initial edges.npy --output u.npy\n"
    "  ferry-poisson --nx 1e4 --ny 1e4 --method jacobi --iterations 2000 --json\n"
    "  ferry-poisson --source f.h5:/f --checkpoint run.ckpt --time-limit 3500\n";

/* --output may replace --initial, and --checkpoint --restart: that is how a solve is carried on. */
static bool check_files(const settings *s, ferry_error *error) {
  enum { SOURCE, INITIAL, RESTART, OUTPUT, CHECKPOINT, IMAGE, FILES };
  const char *names[FILES] = {"--source", "--initial",    "--restart",
                              "--output", "--checkpoint", "--image"};
  const char *paths[FILES] = {s->source, s->initial,    s->restart,
                              s->output, s->checkpoint, s->image};
  for (int written = OUTPUT; written < FILES; written++)
    for (int other = 0; other < written; other++)
      if (!(written == OUTPUT && other == INITIAL) &&
          !(written == CHECKPOINT && other == RESTART) &&
          ferry_is_same_array(paths[written], paths[other]))
        return ferry_fail(error, FERRY_BAD_INPUT, "%s %s would overwrite %s %s. Name another file.",
                          names[written], paths[written], names[other], paths[other]);
  return s->checkpoint || !s->checkpoint_every ||
         ferry_fail(error, FERRY_BAD_INPUT, "--checkpoint-every needs --checkpoint FILE.");
}

static bool check_combination(const settings *s, ferry_error *error) {
  const int64_t *size = s->solver.grid.size;
  if (!s->source && !s->initial && !size[0] != !size[1])
    return ferry_fail(error, FERRY_BAD_INPUT, "the built-in problem needs %s too.",
                      size[0] ? "--ny" : "--nx");
  if (!s->source && !s->initial && !size[0])
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "give a problem: --source FILE, --initial FILE or both, or --nx N --ny N for "
                      "a built-in one. --help has examples.");
  double h = s->solver.spacing;
  if (h && !isnormal(h * h))
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "--spacing %g cannot be squared in f64. Choose other units.", h);
  if (s->solver.kernel == FERRY_KERNEL_PLAIN && s->solver.depth > 1)
    return ferry_fail(error, FERRY_BAD_INPUT, "--kernel plain cannot fuse sweeps; drop --fuse.");
  return true;
}

static bool parse_grid(ferry_grid_options *grid, const char *sides, const char *ranks,
                       ferry_error *error) {
  if (sides && strstr(sides, "symmetric"))
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "--bc %s: the solver's points lie on the sides, so it has no symmetric ones. "
                      "For no flux, use neumann.",
                      sides);
  return ferry_grid_parse(grid, 2, sides, ranks, error);
}

bool settings_start_job(settings *s, ferry_job **job, int argc, char **argv, ferry_error *error) {
  poisson_options *solver = &s->solver;
  const char *boundaries = NULL, *process_grid = NULL;
  int method = 0, precision = 0, halo = 0, kernel = 0; /* each in the order of its enumeration */
  const ferry_option options[] = {
      {"--source", "FILE", "f; zero if only --initial is given", .text = &s->source},
      {"--initial", "FILE", "the first guess, whose edges are the Dirichlet values; else zero",
       .text = &s->initial},
      {"--nx", "N", "without files: the columns of a built-in problem with a known solution",
       .count = &solver->grid.size[0], .least = 3},
      {"--ny", "N", "and its rows", .count = &solver->grid.size[1], .least = 3},
      {"--spacing", "H",
       "the distance between points (default: 1/(nx-1), or 1/nx if x is periodic)",
       .real = &solver->spacing},
      {"--bc", "KIND|W,E,S,N",
       "the boundaries, each dirichlet (fixed), neumann (no flux) or periodic", .text = &boundaries,
       .preset = "dirichlet"},
      {"--method", "jacobi|multigrid", "the solver", .choice = &method, .preset = "multigrid"},
      {"--iterations", "K",
       "alone: exactly K cycles or sweeps; with --tolerance: the most allowed (default: 50 cycles, "
       "or 1000000 sweeps)",
       .count = &s->iterations, .given = &s->iterations_given},
      {"--tolerance", "T",
       "stop when the residual is T times that of a zero guess (default: 1e-8, or the floor "
       "that rounding sets)",
       .real = &s->tolerance},
      {"--precision", "f64|f32", "of the arithmetic and the output", .choice = &precision,
       .preset = "f64"},
      {"--grid", "PXxPY", "ranks along x and y; 1x4 is the row split (default: the least halo)",
       .text = &process_grid},
      {"--fuse", "D",
       "Jacobi sweeps per pass over memory and per halo exchange, up to 10 (default: the device's "
       "best)",
       .count = &solver->depth, .least = 1},
      {"--halo", "auto|staged|direct",
       "through pinned host memory, or as device pointers to a GPU-aware MPI", .choice = &halo,
       .preset = "auto"},
      {"--kernel", "auto|portable|plain",
       "the device's fastest, the one in standard OpenMP, or the plain loop", .choice = &kernel,
       .preset = "auto"},
      {"--output", "FILE", "write u as a .npy file, or as FILE.h5:/DATASET", .text = &s->output},
      {"--image", "FILE", "draw u as a PNG picture", .text = &s->image},
      {"--checkpoint", "FILE", "save the solve there when it is stopped, by TERM or USR1 too",
       .text = &s->checkpoint},
      {"--checkpoint-every", "K", "and every K iterations", .count = &s->checkpoint_every,
       .least = 1},
      {"--time-limit", "SECONDS", "stop this long after the start; leave time for writing",
       .real = &s->time_limit},
      {"--restart", "FILE", "continue from a checkpoint, with the first run's problem options",
       .text = &s->restart},
      {0}};
  ferry_program program = {.name = "ferry-poisson",
                           .summary = summary,
                           .examples = examples,
                           .options = options,
                           .one_device_per_rank = true,
                           .catches_signals = true};
  if (!ferry_job_start(job, &program, argc, argv, error))
    return false;
  solver->method = (poisson_method)method;
  solver->type = (ferry_type)precision;
  solver->grid.path = (ferry_halo_path)halo;
  solver->kernel = (ferry_stencil_kernel)kernel;
  if (check_combination(s, error) && parse_grid(&solver->grid, boundaries, process_grid, error))
    check_files(s, error);
  return ferry_job_agree(*job, error);
}
