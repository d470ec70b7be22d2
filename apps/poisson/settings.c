#include "settings.h"

#include "base/config.h"
#include "ferry/timer.h"
#include "files/files.h"
#include "program/program.h"

#include <string.h>
#include <strings.h>

static const char summary[] =
    "Solves Poisson's equation on a grid, with one GPU per MPI rank.\n"
    "The equation is -(u_xx + u_yy) = f, with the five-point stencil. Arrays have the\n"
    "shape (ny, nx), edges included; row 0 is south and column 0 is west.";

static const char examples[] =
    "  ferry-poisson --nx 1000 --ny 600 --bc neumann --image u.png\n"
    "  mpiexec -n 4 ferry-poisson --source f.npy --initial edges.npy --output u.npy\n"
    "  ferry-poisson --nx 1e4 --ny 1e4 --method jacobi --iterations 2000 --json\n"
    "  ferry-poisson --source f.h5:/f --checkpoint run.ckpt --time-limit 3500\n";

static bool parse_boundaries(const char *text, boundary *sides, ferry_error *error) {
  int count = 0;
  bool known = true;
  for (const char *word = text; known && word; count++) {
    int kind = ferry_choice_index("dirichlet|neumann|periodic", word, strcspn(word, ","));
    known = kind >= 0 && count < 4;
    for (int side = count; known && side < 4; side++)
      sides[side] = (boundary)kind;
    word = strchr(word, ',') ? strchr(word, ',') + 1 : NULL;
  }
  if (!known || (count != 1 && count != 4))
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "--bc '%s' is not dirichlet, neumann or periodic, or four of them for west, "
                      "east, south and north, joined by commas.",
                      text);
  return ((sides[0] == PERIODIC) == (sides[1] == PERIODIC) &&
          (sides[2] == PERIODIC) == (sides[3] == PERIODIC)) ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "--bc %s has a periodic side that faces another kind. The order is west, east, "
                    "south, north.",
                    text);
}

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
  if (s->checkpoint && ferry_dataset_of(s->checkpoint))
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "--checkpoint %s: a checkpoint is a file of its own, not a dataset.",
                      s->checkpoint);
  return s->checkpoint || !s->checkpoint_every ||
         ferry_fail(error, FERRY_BAD_INPUT, "--checkpoint-every needs --checkpoint FILE.");
}

static bool check_combination(const settings *s, ferry_error *error) {
  if (!s->source && !s->initial && !s->nx != !s->ny)
    return ferry_fail(error, FERRY_BAD_INPUT, "the built-in problem needs %s too.",
                      s->nx ? "--ny" : "--nx");
  if (!s->source && !s->initial && !s->nx)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "give a problem: --source FILE, --initial FILE or both, or --nx N --ny N for "
                      "a built-in one. --help has examples.");
  if (s->image && !HAVE_LIBPNG)
    return ferry_fail(error, FERRY_CANNOT_RUN,
                      "--image needs libpng, and this build has none. Install it and configure "
                      "again, or plot the --output file.");
  const char *extension = s->image ? strrchr(s->image, '.') : ".png";
  if (!extension || strcasecmp(extension, ".png") != 0)
    return ferry_fail(error, FERRY_BAD_INPUT, "--image %s must end in .png, its format.", s->image);
  if (s->kernel == KERNEL_PLAIN && s->fuse > 1)
    return ferry_fail(error, FERRY_BAD_INPUT, "--kernel plain cannot fuse sweeps; drop --fuse.");
  return true;
}

bool settings_start_job(settings *s, ferry_job **job, int argc, char **argv, ferry_error *error) {
  const char *boundaries = "";
  s->command = argv;
  s->started = ferry_now();
  const ferry_option options[] = {
      {"--source", "FILE", "f; zero if only --initial is given", .text = &s->source},
      {"--initial", "FILE", "the first guess, whose edges are the Dirichlet values; else zero",
       .text = &s->initial},
      {"--nx", "N", "without files: the columns of a built-in problem with a known solution",
       .count = &s->nx, .least = 3},
      {"--ny", "N", "and its rows", .count = &s->ny, .least = 3},
      {"--spacing", "H",
       "the distance between points (default: 1/(nx-1), or 1/nx if x is periodic)",
       .real = &s->spacing},
      {"--bc", "KIND|W,E,S,N",
       "the boundaries, each dirichlet (fixed), neumann (no flux) or periodic", .text = &boundaries,
       .preset = "dirichlet"},
      {"--method", "jacobi|multigrid", "the solver", .choice = &s->method, .preset = "multigrid"},
      {"--iterations", "K",
       "alone: exactly K cycles or sweeps; with --tolerance: the most allowed (default: 50 cycles, "
       "or 1000000 sweeps)",
       .count = &s->iterations, .given = &s->iterations_given},
      {"--tolerance", "T",
       "stop when the residual is T times that of a zero guess (default: 1e-8, or the floor "
       "that rounding sets)",
       .real = &s->tolerance},
      {"--precision", "f64|f32", "of the arithmetic and the output", .choice = &s->precision,
       .preset = "f64"},
      {"--grid", "PXxPY", "ranks along x and y; 1x4 is the row split (default: the least halo)",
       .text = &s->process_grid},
      {"--fuse", "D",
       "Jacobi sweeps per pass over memory and per halo exchange, up to 10 (default: the device's "
       "best)",
       .count = &s->fuse, .least = 1},
      {"--halo", "auto|staged|direct",
       "through pinned host memory, or as device pointers to a GPU-aware MPI", .choice = &s->halo,
       .preset = "auto"},
      {"--kernel", "auto|portable|plain",
       "the device's fastest, the one in standard OpenMP, or the plain loop", .choice = &s->kernel,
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
  ferry_program program = {
      "ferry-poisson",        summary, examples, options, .one_device_per_rank = true,
      .catches_signals = true};
  if (!ferry_job_start(job, &program, argc, argv, error))
    return false;
  if (check_combination(s, error) && parse_boundaries(boundaries, s->sides, error))
    check_files(s, error);
  return ferry_job_agree(*job, error);
}
