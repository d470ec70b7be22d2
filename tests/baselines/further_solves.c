/* What a simulation in C pays at every step, to compare with cuFFT and with Python. Each solve
 * starts from zero on a solver that is set up, with the source and the answer in arrays on the
 * device.
 *
 *   bench-solves --source f.npy [--output u.npy] [--repeats K]
 *   bench-solves --coefficient k.npy ...      for flow from west to east through cells in 3-D
 *
 * A source of three axes is in cells: of a channel that is periodic along x and y, and stretched
 * toward its walls; or with --open, of free space.
 */
#include <ferry/buffer.h>
#include <ferry/poisson.h>
#include <ferry/report.h>
#include <ferry/timer.h>

#include <math.h>

typedef enum { PLANE, FLOW, CHANNEL, FREE_SPACE } problem_kind;
enum { MOST_LAYERS = 4096 };

typedef struct {
  ferry_poisson *solver;
  ferry_poisson_problem problem;
  ferry_poisson_result result;
  ferry_error *error;
} solves;

static void solve(void *context) {
  solves *s = context;
  s->result = ferry_poisson_solve(s->solver, &s->problem, s->error);
}

static ferry_poisson_options options_for(problem_kind kind, const ferry_shape *shape,
                                         double *faces) {
  ferry_poisson_options options = {.cells = kind != PLANE};
  for (int a = 0; a < shape->axes; a++)
    options.size[a] = shape->size[shape->axes - 1 - a];
  for (int side = 0; side < 6; side++)
    options.sides[side] = kind == FREE_SPACE            ? FERRY_BC_OPEN
                          : kind == CHANNEL && side < 4 ? FERRY_BC_PERIODIC
                          : kind == PLANE || side < 2   ? FERRY_BC_DIRICHLET
                                                        : FERRY_BC_NEUMANN;
  int64_t layers = options.size[2];
  for (int64_t k = 0; kind == CHANNEL && k <= layers; k++)
    faces[k] = tanh(4 * (double)k / (double)layers - 2);
  if (kind == CHANNEL)
    options.coordinates[2] = (ferry_positions){faces, layers + 1};
  return options;
}

static void time_solves(const ferry_job *job, problem_kind kind, const ferry_shape *shape,
                        const double *given, double *u, int64_t repeats, ferry_error *error) {
  double faces[MOST_LAYERS + 1];
  ferry_poisson_options options = options_for(kind, shape, faces);
  solves s = {.problem.solution = {FERRY_ON_DEVICE, u}, .error = error};
  bool is_flow = kind == FLOW;
  if (is_flow)
    s.problem.sides[0] = (ferry_values){FERRY_NUMBER, .number = 1};
  else
    s.problem.source = (ferry_values){FERRY_ON_DEVICE, given};
  s.solver = ferry_poisson_create(job, &options, error);
  if (is_flow && s.solver)
    ferry_poisson_set_coefficients(
        s.solver, &(ferry_poisson_coefficients){.k = {{FERRY_ON_DEVICE, given}}}, error);
  ferry_timing timing = ferry_time(solve, &s, &(ferry_timing_options){.repeats = (int)repeats});
  const char *method = ferry_poisson_describe(s.solver)->method;
  ferry_poisson_destroy(s.solver);
  if (error->status)
    return;
  ferry_report *report = ferry_report_create(job);
  ferry_report_row(report, "further solve");
  ferry_report_text(report, "method", method);
  ferry_report_count(report, "iterations", s.result.iterations);
  ferry_report_real(report, "seconds", timing.median);
  ferry_report_flag(report, "verified", s.result.converged);
  ferry_report_finish(report, error);
}

static void measure(const ferry_job *job, problem_kind kind, const ferry_array_file *source,
                    const char *output, int64_t repeats, ferry_error *error) {
  const ferry_device *device = ferry_job_device(job, 0);
  const ferry_shape *shape = ferry_array_shape(source);
  ferry_block all = {{0, ferry_array_rows(source)}, {0, ferry_array_columns(source)}};
  int64_t bytes = all.rows.size * all.columns.size * (int64_t)sizeof(double);
  double *host = ferry_pinned_alloc(device, bytes, error);
  double *f = ferry_device_alloc(device, bytes, error),
         *u = ferry_device_alloc(device, bytes, error);
  if (!error->status && ferry_array_read(source, all, FERRY_F64, host, error) &&
      ferry_copy_to_device(device, f, host, bytes, error))
    time_solves(job, kind, shape, f, u, repeats, error);
  if (output && !error->status && ferry_copy_from_device(device, host, u, bytes, error)) {
    ferry_array_file *file = ferry_array_create(job, output, FERRY_F64, shape, error);
    if (file && ferry_array_write(file, all, host, error))
      ferry_array_commit(file, error);
    ferry_array_close(file);
  }
  ferry_pinned_free(device, host);
  ferry_device_free(device, f);
  ferry_device_free(device, u);
}

int main(int argc, char **argv) {
  const char *path = NULL, *output = NULL, *coefficient = NULL;
  int64_t repeats = 0;
  bool is_open = false;
  const ferry_option options[] = {
      {"--source", "FILE", "f, of two axes or three", .text = &path, .preset = "f.npy"},
      {"--coefficient", "FILE", "k, of three axes, in place of f", .text = &coefficient},
      {"--open", NULL, "f is in free space", .flag = &is_open},
      {"--output", "FILE", "the last answer", .text = &output},
      {"--repeats", "K", "solves", .count = &repeats, .preset = "21", .least = 1, .most = 100000},
      {0}};
  ferry_program program = {"bench-solves", "Times further solves, on one rank.", .options = options,
                           .one_device_per_rank = true};
  ferry_job *job;
  ferry_error error = {0};
  if (ferry_job_start(&job, &program, argc, argv, &error)) {
    path = coefficient ? coefficient : path;
    ferry_array_file *source = ferry_array_open(path, &error);
    const ferry_shape *shape = source ? ferry_array_shape(source) : &(ferry_shape){0};
    problem_kind kind = coefficient        ? FLOW
                        : is_open          ? FREE_SPACE
                        : shape->axes == 3 ? CHANNEL
                                           : PLANE;
    if (shape->axes != (kind == PLANE ? 2 : 3) || ferry_job_ranks(job) > 1 ||
        (kind == CHANNEL && shape->size[0] > MOST_LAYERS))
      ferry_error_set(&error, FERRY_BAD_INPUT, "%s has the wrong shape, or the job several ranks.",
                      path);
    else
      measure(job, kind, source, output, repeats, &error);
    ferry_array_close(source);
  }
  return ferry_job_finish(job, &error);
}
