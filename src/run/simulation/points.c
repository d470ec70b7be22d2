/* Where the sources and the probes are. */
#include "state.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const ferry_stencil *stencil;
  const ferry_point_options *options;
  const char *kind;
  ferry_place *places;
  int count;
} point_list;

/* Reads "v@10,20", or "10,20" for the first field. Returns where that ends; NULL if it is wrong. */
static const char *parse_place(const ferry_stencil *stencil, const char *text, ferry_place *place) {
  size_t length = strcspn(text, "@:");
  if (text[length] == '@') {
    while (strncmp(text, stencil->fields[place->field].name, length) != 0 ||
           stencil->fields[place->field].name[length])
      if (++place->field == stencil->field_count)
        return NULL;
    text += length + 1;
  }
  for (int a = 0; a < stencil->axes; a++) {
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

static void parse_list(point_list *l, ferry_error *error) {
  l->places = ferry_allocate((int64_t)strlen(l->options->list) + 1, sizeof *l->places, error);
  for (const char *text = l->options->list; l->places; text++) {
    const char *end = parse_place(l->stencil, text, &l->places[l->count++]);
    if (!end)
      ferry_error_set(error, FERRY_BAD_INPUT,
                      "'%.*s' in --%ss is not a point such as %s@%.*s. Join points with colons.",
                      (int)strcspn(text, ":"), text, l->kind, l->stencil->fields[0].name,
                      3 * l->stencil->axes - 1, "10,20,30");
    if (!end || !*end)
      return;
    text = end;
  }
}

/* A row is x, y and z as far as there are axes, and then perhaps the field's number. */
static void read_list(point_list *l, const ferry_array_file *file, ferry_error *error) {
  int64_t rows = ferry_array_rows(file), columns = ferry_array_columns(file);
  int axes = l->stencil->axes;
  if (ferry_array_shape(file)->axes > 2 || rows < 1 || rows > INT_MAX ||
      (columns != axes && columns != axes + 1))
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "%s has shape %s, but a list of points has (count, %d), or one more column for "
                    "the field's number.",
                    l->options->list_path, ferry_describe_shape(ferry_array_shape(file)).text,
                    axes);
  else
    l->places = ferry_allocate(rows, sizeof *l->places, error);
  for (; l->places && l->count < rows && !error->status; l->count++) {
    ferry_place *place = &l->places[l->count];
    ferry_range row = {l->count, 1};
    ferry_array_read(file, (ferry_block){row, {0, axes}}, FERRY_I64, place->at, error);
    if (columns > axes)
      ferry_array_read(file, (ferry_block){row, {axes, 1}}, FERRY_I32, &place->field, error);
  }
}

static ferry_place *find_places(point_list l, int *count, ferry_error *error) {
  if (l.options->list && l.options->list_path) {
    ferry_error_set(error, FERRY_BAD_INPUT, "give --%ss or --%s-file, not both.", l.kind, l.kind);
  } else if (l.options->list_path) {
    ferry_array_file *file = ferry_array_open_columns(l.options->list_path, l.stencil->axes, error);
    if (file)
      read_list(&l, file, error);
    ferry_array_close(file);
  } else if (l.options->list && strcmp(l.options->list, "none") != 0) {
    parse_list(&l, error);
  }
  *count = l.count;
  return l.places;
}

bool ferry_points_find(ferry_simulation *s, ferry_error *error) {
  const ferry_stencil *stencil = s->stencil;
  const ferry_point_options *sources = &s->options.sources, *probes = &s->options.probes;
  s->sources = find_places((point_list){stencil, sources, "source"}, &s->source_count, error);
  s->probes = find_places((point_list){stencil, probes, "probe"}, &s->probe_count, error);
  s->own.probes = ferry_points_hash(s->probes, s->probe_count);
  if (stencil->has_signal && !sources->list && !sources->list_path &&
      (s->sources = ferry_allocate(1, sizeof *s->sources, error))) {
    s->source_count = 1;
    for (int a = 0; a < stencil->axes; a++)
      s->sources->at[a] = s->own.size[a] / 2;
  }
  if (s->source_count && !sources->values_path && !stencil->has_signal)
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "the sources need --signals FILE, or STENCIL_SIGNAL in stencil.c.");
  if (!s->source_count && sources->values_path)
    ferry_error_set(error, FERRY_BAD_INPUT, "--signals needs --sources or --source-file.");
  if (!s->probe_count != !probes->values_path)
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "give --traces together with --probes or --probe-file.");
  return ferry_job_agree(s->job, error);
}

uint64_t ferry_points_hash(const ferry_place *places, int count) {
  uint64_t hash = 0;
  for (int k = 0; k < count; k++) {
    hash = ferry_hash_next(hash, (uint64_t)places[k].field);
    for (int a = 0; a < 3; a++)
      hash = ferry_hash_next(hash, (uint64_t)places[k].at[a]);
  }
  return hash;
}
