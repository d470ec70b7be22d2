/* The points that the outputs have, if those are a plane, a box or every k-th. */
#include "state.h"

#include <ctype.h>
#include <stdlib.h>

/* Leaves `value` alone unless a number comes next. */
static const char *parse_index(const char *text, int64_t *value) {
  char *end = (char *)text;
  if (isdigit((unsigned char)*text))
    *value = strtoll(text, &end, 10);
  return end;
}

/* "7", or FIRST:END:STEP with any of them left out. Returns where that ends; NULL if it is wrong.
 */
static const char *parse_range(const char *text, int64_t size, ferry_grid_slice *slice, int a) {
  int64_t first = 0, end = size, step = 1;
  const char *rest = parse_index(text, &first);
  if (rest == text && *rest != ':')
    return NULL;
  if (*rest != ':')
    end = lesser(first, size) + 1;
  else if (*(rest = parse_index(rest + 1, &end)) == ':')
    rest = parse_index(rest + 1, &step);
  slice->box.low[a] = first;
  slice->box.high[a] = end;
  slice->step[a] = lesser(step, size);
  return first < end && end <= size && step > 0 ? rest : NULL;
}

bool ferry_slice_find(ferry_simulation *s, ferry_error *error) {
  const char *text = s->options.slice;
  int axes = s->stencil->axes;
  if (!text)
    return true;
  s->slice = (ferry_grid_slice){{.high = {1, 1, 1}}, {1, 1, 1}};
  for (int a = 0; text && a < axes; a++) {
    text = parse_range(text, s->own.size[a], &s->slice, a);
    text = text && *text == (a + 1 < axes ? ',' : '\0') ? text + 1 : NULL;
  }
  if (text)
    s->sliced_grid = ferry_grid_of_slice(s->facts.stepper->grid, &s->slice, error);
  else
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "--write-slice '%s' is not an index or FIRST:END:STEP within the grid for each "
                    "of %d axes, x first, such as %s.",
                    s->options.slice, axes,
                    axes == 1   ? "::4"
                    : axes == 2 ? "10:50,::4"
                                : "10:50,::4,7");
  return ferry_job_agree(s->job, error);
}

ferry_field ferry_sliced_field(const ferry_simulation *s, int field) {
  const ferry_field *whole = ferry_stepper_field(s->stepper, field);
  return s->sliced_grid
             ? (ferry_field){s->sliced_grid, whole->type, .name = whole->name, .whole = whole}
             : *whole;
}
