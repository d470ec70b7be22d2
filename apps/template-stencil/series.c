/* Sources and probes: where they are, the signals that go in, and the traces that come out.
 * Every rank holds these for all steps. */
#include "program.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void *allocate(int64_t count, size_t bytes, ferry_error *error) {
  void *memory = calloc((size_t)count + 1, bytes + !bytes);
  if (!memory)
    ferry_error_set(error, FERRY_CANNOT_RUN, "out of memory for the sources and probes.");
  return memory;
}

/* Reads "v@10,20", or "10,20" for the first field. Returns where that ends; NULL if it is wrong. */
static const char *parse_place(const char *text, ferry_place *place) {
  size_t length = strcspn(text, "@:");
  if (text[length] == '@') {
    while (strncmp(text, stencil.fields[place->field].name, length) != 0 ||
           stencil.fields[place->field].name[length])
      if (++place->field == stencil.field_count)
        return NULL;
    text += length + 1;
  }
  for (int a = 0; a < stencil.axes; a++) {
    char *end;
    if (a && *text++ != ',')
      return NULL;
    place->at[a] = strtoll(text, &end, 10);
    if (end == text)
      return NULL;
    text = end;
  }
  return *text == ':' || !*text ? text : NULL;
}

static void parse_list(point_series *s, const char *kind, ferry_error *error) {
  s->places = allocate((int64_t)strlen(s->list), sizeof *s->places, error);
  for (const char *text = s->list; s->places; text++) {
    const char *end = parse_place(text, &s->places[s->count++]);
    if (!end)
      ferry_error_set(error, FERRY_BAD_INPUT,
                      "'%.*s' in --%ss is not a point such as %s@%.*s. Join points with colons.",
                      (int)strcspn(text, ":"), text, kind, stencil.fields[0].name,
                      3 * stencil.axes - 1, "10,20,30");
    if (!end || !*end)
      return;
    text = end;
  }
}

/* A row is x, y and z as far as there are axes, and then perhaps the field's number. */
static void read_list(point_series *s, const ferry_array_file *file, ferry_error *error) {
  int64_t rows = ferry_array_rows(file), columns = ferry_array_columns(file);
  if (ferry_array_shape(file)->axes > 2 || rows < 1 || rows > INT_MAX ||
      (columns != stencil.axes && columns != stencil.axes + 1))
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "%s has shape %s, but a list of points has (count, %d), or one more column for "
                    "the field's number.",
                    s->list_path, ferry_describe_shape(ferry_array_shape(file)).text, stencil.axes);
  else
    s->places = allocate(rows, sizeof *s->places, error);
  for (; s->places && s->count < rows && !error->status; s->count++) {
    ferry_place *place = &s->places[s->count];
    ferry_range row = {s->count, 1};
    ferry_array_read(file, (ferry_block){row, {0, stencil.axes}}, FERRY_I64, place->at, error);
    if (columns > stencil.axes)
      ferry_array_read(file, (ferry_block){row, {stencil.axes, 1}}, FERRY_I32, &place->field,
                       error);
  }
}

static void find_places(point_series *s, const char *kind, ferry_error *error) {
  if (s->list && s->list_path) {
    ferry_error_set(error, FERRY_BAD_INPUT, "give --%ss or --%s-file, not both.", kind, kind);
  } else if (s->list_path) {
    ferry_array_file *file = ferry_array_open(s->list_path, error);
    if (file)
      read_list(s, file, error);
    ferry_array_close(file);
  } else if (s->list && strcmp(s->list, "none") != 0) {
    parse_list(s, kind, error);
  }
}

/* Reads the first `steps` rows, or all if there are fewer. Returns how many that were. */
static int64_t read_values(point_series *s, int64_t steps, const char *kind, ferry_error *error) {
  ferry_array_file *file = ferry_array_open(s->values_path, error);
  if (!file)
    return 0;
  const ferry_shape *shape = ferry_array_shape(file);
  int64_t rows = ferry_array_rows(file) < steps ? ferry_array_rows(file) : steps;
  if (shape->axes < 1 || shape->axes > 2 || ferry_array_columns(file) != s->count)
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "%s has shape %s, but must have (steps, %d): a column for each %s.",
                    s->values_path, ferry_describe_shape(shape).text, s->count, kind);
  else
    ferry_array_read(file, (ferry_block){{0, rows}, {0, s->count}}, FERRY_F64, s->values, error);
  ferry_array_close(file);
  for (int64_t i = 0; i < rows * s->count && !error->status; i++)
    if (!isfinite(s->values[i]))
      ferry_error_set(error, FERRY_BAD_INPUT, "%s has %g in row %" PRId64 ", column %" PRId64 ".",
                      s->values_path, s->values[i], i / s->count, i % s->count);
  return rows;
}

static void find_all_places(run_state *run, ferry_error *error) {
  point_series *sources = &run->sources, *probes = &run->probes;
  find_places(sources, "source", error);
  find_places(probes, "probe", error);
  if (stencil.has_signal && !sources->list && !sources->list_path &&
      (sources->places = allocate(1, sizeof *sources->places, error))) {
    sources->count = 1;
    for (int a = 0; a < stencil.axes; a++)
      sources->places->at[a] = run->options.grid.size[a] / 2;
  }
  if (sources->count && !sources->values_path && !stencil.has_signal)
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "the sources need --signals FILE, or STENCIL_SIGNAL in stencil.c.");
  if (!sources->count && sources->values_path)
    ferry_error_set(error, FERRY_BAD_INPUT, "--signals needs --sources or --source-file.");
  if (!probes->count != !probes->values_path)
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "give --traces together with --probes or --probe-file.");
}

bool series_prepare(run_state *run, ferry_error *error) {
  point_series *sources = &run->sources, *probes = &run->probes;
  find_all_places(run, error);
  double columns = (double)probes->count + (sources->values_path ? sources->count : 0);
  if (!ferry_job_agree(run->job, error) ||
      !ferry_job_check_memory(run->job, 0, sizeof(double) * columns * (double)run->steps,
                              "keeping signals and traces for all --steps", error))
    return false;
  if (probes->values_path)
    probes->values = allocate(run->steps, sizeof(double) * (size_t)probes->count, error);
  if (sources->values_path)
    sources->values = allocate(run->steps, sizeof(double) * (size_t)sources->count, error);
  int64_t rows = sources->values ? read_values(sources, run->steps, "source", error) : run->steps;
  if (rows < run->steps && !error->status)
    ferry_job_notice(run->job, "note: %s ends after %" PRId64 " steps; the sources then add zero.",
                     sources->values_path, rows);

  run->options.sources = sources->places;
  run->options.source_count = sources->count;
  run->options.probes = probes->places;
  run->options.probe_count = probes->count;
  return ferry_job_agree(run->job, error);
}

bool series_read_traces(run_state *run, ferry_error *error) {
  if (run->probes.values)
    read_values(&run->probes, run->options.first_step, "probe", error);
  return ferry_job_agree(run->job, error);
}

bool series_write_traces(const run_state *run, ferry_error *error) {
  const point_series *s = &run->probes;
  if (!s->values_path)
    return true;
  ferry_shape shape = {2, {run->facts->step, s->count}};
  ferry_array_file *file = ferry_array_create(run->job, s->values_path, FERRY_F64, &shape, error);
  if (file && ferry_job_rank(run->job) == 0)
    ferry_array_write(file, (ferry_block){{0, shape.size[0]}, {0, s->count}}, s->values, error);
  if (file)
    ferry_array_commit(file, error);
  ferry_array_close(file);
  return !error->status;
}

void series_free(point_series *series) {
  free(series->places);
  free(series->values);
}
