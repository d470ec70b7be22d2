/* The files of --source and --initial. */
#include "poisson.h"

#include <stdio.h>

static bool open_input(const char *option, const char *path, ferry_array_file **file,
                       ferry_error *error) {
  *file = path ? ferry_array_open(path, error) : NULL;
  if (!*file)
    return !path;
  ferry_array_squeeze(*file, 2);
  const ferry_shape *shape = ferry_array_shape(*file);
  return (shape->axes == 2 && shape->size[0] >= 3 && shape->size[1] >= 3) ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "%s %s has shape %s, but it must be (ny, nx), edges included, and at least "
                    "(3, 3).%s",
                    option, path, ferry_describe_shape(shape).text,
                    shape->axes > 2 ? " Any axes before those must have length 1." : "");
}

static void take_size(const run_state *run, int64_t *size, ferry_error *error) {
  const settings *s = run->settings;
  const ferry_array_file *first = run->source ? run->source : run->initial;
  const ferry_array_file *last = run->initial ? run->initial : run->source;
  ferry_shape_text shape = ferry_describe_shape(ferry_array_shape(first));
  int64_t nx = ferry_array_columns(first), ny = ferry_array_rows(first);
  if (ferry_array_columns(last) != nx || ferry_array_rows(last) != ny)
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "--initial %s has shape %s, but --source %s has %s.\nArrays are (ny, nx)%s",
                    s->initial, ferry_describe_shape(ferry_array_shape(last)).text, s->source,
                    shape.text,
                    ferry_array_rows(last) == nx && ferry_array_columns(last) == ny
                        ? "; was one of them transposed?"
                        : ", and both include the edges.");
  if ((size[0] && size[0] != nx) || (size[1] && size[1] != ny))
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "%s has shape %s, which is (ny, nx), and --nx or --ny says otherwise. With "
                    "files, leave them out.",
                    run->source ? s->source : s->initial, shape.text);
  size[0] = nx;
  size[1] = ny;
}

bool inputs_open(run_state *run, int64_t *size, ferry_error *error) {
  const settings *s = run->settings;
  if (open_input("--source", s->source, &run->source, error) &&
      open_input("--initial", s->initial, &run->initial, error) && (run->source || run->initial))
    take_size(run, size, error);
  return ferry_job_agree(run->job, error);
}

static void read_box(void *file, ferry_box box, void *values, ferry_error *error) {
  ferry_block block = {{box.low[1], box.high[1] - box.low[1]},
                       {box.low[0], box.high[0] - box.low[0]}};
  ferry_array_read(file, block, FERRY_F64, values, error);
}

static void read_guess(void *context, ferry_box box, void *values, ferry_error *error) {
  run_state *run = context;
  read_box(run->initial, box, values, error);
  const double *value = values;
  int64_t count = (box.high[0] - box.low[0]) * (box.high[1] - box.low[1]);
  bool to_check = run->settings->solver.type == FERRY_F32 && !error->status;
  for (int64_t k = 0; to_check && k < count && !run->rounds_initial; k++)
    run->rounds_initial = (float)value[k] != value[k];
}

bool inputs_load(run_state *run, ferry_error *error) {
  const settings *s = run->settings;
  char source_name[sizeof error->message / 2], initial_name[sizeof source_name];
  snprintf(source_name, sizeof source_name, "--source %s", s->source ? s->source : "");
  snprintf(initial_name, sizeof initial_name, "--initial %s", s->initial ? s->initial : "");
  poisson_input source = {source_name, run->source ? read_box : NULL, run->source};
  poisson_input guess = {initial_name, run->initial ? read_guess : NULL, run};
  return poisson_load(run->solver, source, guess, s->checkpoint || s->restart, error) &&
         (!run->facts->underflows || is_exact_count(s) ||
          ferry_fail(error, FERRY_BAD_INPUT,
                     "h*h*f and the edge values are at most %g, which is too small for the "
                     "precision. Choose other units.",
                     run->facts->magnitude));
}

void inputs_close(run_state *run) {
  ferry_array_close(run->source);
  ferry_array_close(run->initial);
  run->source = run->initial = NULL;
}
