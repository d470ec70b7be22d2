/* Where the sources and the probes are. */
#include "state.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const ferry_stencil *stencil;
  const ferry_point_options *options;
  const char *kind;
  point_list *list;
} point_reader;

static bool make_room(point_list *list, int64_t count, ferry_error *error) {
  list->places = ferry_allocate(count, sizeof *list->places, error);
  list->shifts = ferry_allocate(count, sizeof *list->shifts, error);
  return list->places && list->shifts;
}

/* Of the next place of the list. */
static bool set_position(point_list *list, int axis, double position) {
  if (!(fabs(position) < 0x1p53))
    return false;
  list->places[list->count].at[axis] = (int64_t)floor(position);
  list->shifts[list->count][axis] = position < 0 ? 0 : position - floor(position);
  return true;
}

/* Reads "v@10,20.5", or "10,20.5" for the first field. Returns where that ends; NULL if it is
 * wrong.
 */
static const char *parse_place(const ferry_stencil *stencil, const char *text, point_list *list) {
  ferry_place *place = &list->places[list->count];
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
    if (!set_position(list, a, strtod(text, &end)) || end == text)
      return NULL;
    text = end;
  }
  return *text == ':' || !*text ? text : NULL;
}

static void parse_list(const point_reader *l, ferry_error *error) {
  if (!make_room(l->list, (int64_t)strlen(l->options->list) + 1, error))
    return;
  for (const char *text = l->options->list;; text++) {
    const char *end = parse_place(l->stencil, text, l->list);
    l->list->count++;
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
static void read_list(const point_reader *l, const ferry_array_file *file, ferry_error *error) {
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
    make_room(l->list, rows, error);
  for (point_list *list = l->list; list->count < rows && !error->status; list->count++) {
    ferry_place *place = &list->places[list->count];
    ferry_range row = {list->count, 1};
    double position[AXES] = {0};
    ferry_array_read(file, (ferry_block){row, {0, axes}}, FERRY_F64, position, error);
    for (int a = 0; a < axes; a++) {
      double own = position[ferry_column_of_axis(file, a, axes)];
      if (!set_position(list, a, own))
        ferry_error_set(error, FERRY_BAD_INPUT, "%s has the position %g in row %d.",
                        l->options->list_path, own, list->count);
    }
    if (columns > axes)
      ferry_array_read(file, (ferry_block){row, {axes, 1}}, FERRY_I32, &place->field, error);
  }
}

static void find_places(point_reader l, ferry_error *error) {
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
}

bool ferry_points_find(ferry_simulation *s, ferry_error *error) {
  const ferry_stencil *stencil = s->stencil;
  const ferry_point_options *sources = &s->options.sources, *probes = &s->options.probes;
  find_places((point_reader){stencil, sources, "source", &s->sources}, error);
  find_places((point_reader){stencil, probes, "probe", &s->probes}, error);
  s->own.probes = ferry_points_hash(&s->probes);
  if (stencil->has_signal && !sources->list && !sources->list_path &&
      make_room(&s->sources, 1, error)) {
    s->sources.count = 1;
    for (int a = 0; a < stencil->axes; a++)
      s->sources.places->at[a] = s->own.size[a] / 2;
  }
  if (s->sources.count && !sources->values_path && !stencil->has_signal)
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "the sources need --signals FILE, or STENCIL_SIGNAL in stencil.c.");
  if (!s->sources.count && sources->values_path)
    ferry_error_set(error, FERRY_BAD_INPUT, "--signals needs --sources or --source-file.");
  if (!s->probes.count != !probes->values_path)
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "give --traces together with --probes or --probe-file.");
  return ferry_job_agree(s->job, error);
}

uint64_t ferry_points_hash(const point_list *list) {
  uint64_t hash = 0;
  for (int k = 0; k < list->count; k++) {
    const double *shifts = list->shifts[k];
    hash = ferry_hash_next(hash, (uint64_t)list->places[k].field);
    for (int a = 0; a < AXES; a++)
      hash = ferry_hash_next(hash, (uint64_t)list->places[k].at[a]);
    hash = hash_values(hash, shifts, shifts[0] || shifts[1] || shifts[2] ? AXES : 0);
  }
  return hash;
}

void ferry_points_free(point_list *list) {
  free(list->places);
  free((void *)list->shifts);
}
