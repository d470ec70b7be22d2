#include "settings.h"

#include "config.h"
#include "files/draft.h"

#include <string.h>
#include <strings.h>

static const char summary[] =
    "Solves Poisson's equation, -(u_xx + u_yy) = f, with the five-point stencil, on\n"
    "one GPU per MPI rank. Arrays are .npy files of shape (ny, nx), edges included;\n"
    "row 0 is south and column 0 is west.";

static const char examples[] =
    "  ferry-poisson --nx 129 --ny 129 --image u.png\n"
    "  mpiexec -n 4 ferry-poisson --source f.npy --initial edges.npy --output u.npy\n"
    "  ferry-poisson --nx 1e4 --ny 1e4 --method jacobi --iterations 2000 --json\n";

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

  /* --output may replace --initial: that is how a solve is carried on. */
  const struct {
    const char *name, *path, *other_name, *other_path;
  } pairs[] = {{"--output", s->output, "--source", s->source},
               {"--image", s->image, "--source", s->source},
               {"--image", s->image, "--initial", s->initial},
               {"--image", s->image, "--output", s->output}};
  for (size_t k = 0; k < sizeof pairs / sizeof *pairs; k++)
    if (ferry_is_same_file(pairs[k].path, pairs[k].other_path))
      return ferry_fail(error, FERRY_BAD_INPUT, "%s %s would overwrite %s %s. Name another file.",
                        pairs[k].name, pairs[k].path, pairs[k].other_name, pairs[k].other_path);
  return true;
}

bool settings_start_job(settings *s, ferry_job **job, int argc, char **argv, ferry_error *error) {
  const ferry_option options[] = {
      {"--source", "FILE", "f; zero if only --initial is given", .text = &s->source},
      {"--initial", "FILE", "the first guess, whose edges are the Dirichlet values; else zero",
       .text = &s->initial},
      {"--nx", "N", "without files: the columns of a built-in problem with a known solution",
       .count = &s->nx, .least = 3},
      {"--ny", "N", "and its rows", .count = &s->ny, .least = 3},
      {"--spacing", "H", "the distance between points (default: 1/(nx-1))", .real = &s->spacing},
      {"--bc", "dirichlet", "the kind of boundary: edge points are fixed", .choice = &s->boundaries,
       .preset = "dirichlet"},
      {"--method", "jacobi", "the solver", .choice = &s->method, .preset = "jacobi"},
      {"--iterations", "K",
       "alone: exactly K sweeps; with --tolerance: the most allowed (default: 1000000)",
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
       "sweeps per pass over memory and per halo exchange, up to 10 (default: the device's best)",
       .count = &s->fuse, .least = 1},
      {"--halo", "auto|staged|direct",
       "through pinned host memory, or as device pointers to a GPU-aware MPI", .choice = &s->halo,
       .preset = "auto"},
      {"--kernel", "auto|portable|plain",
       "the device's fastest, the one in standard OpenMP, or the plain loop", .choice = &s->kernel,
       .preset = "auto"},
      {"--output", "FILE", "write u as a .npy file", .text = &s->output},
      {"--image", "FILE", "draw u as a PNG picture", .text = &s->image},
      {0}};
  ferry_program program = {"ferry-poisson", summary, examples, options,
                           .one_device_per_rank = true};
  if (!ferry_job_start(job, &program, argc, argv, error))
    return false;
  check_combination(s, error);
  return ferry_job_agree(*job, error);
}
