/* The grid's size, and the first values of the fields that have files. */
#include "program.h"

#include <math.h>

static const char *const orders[] = {"(nx,)", "(ny, nx)", "(nz, ny, nx)"};

/* `earlier` is a file that has given the size already, or NULL. */
static bool take_size(const char *path, const ferry_shape *shape, const char *earlier,
                      int64_t *size, ferry_error *error) {
  const char *order = orders[stencil.axes - 1];
  bool fits = shape->axes == stencil.axes;
  for (int a = 0; a < shape->axes; a++)
    fits &= shape->size[a] > 0;
  if (!fits)
    return ferry_fail(error, FERRY_BAD_INPUT, "%s has shape %s, but a field has %s points.", path,
                      ferry_describe_shape(shape).text, order);
  for (int a = 0; a < stencil.axes; a++) {
    int64_t points = shape->size[stencil.axes - 1 - a];
    if (size[a] && size[a] != points)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "%s has shape %s, which is %s, but n%c is %" PRId64 " in %s. %s", path,
                        ferry_describe_shape(shape).text, order, "xyz"[a], size[a],
                        earlier ? earlier : "the options",
                        earlier ? "All fields need one shape." : "With files, leave the size out.");
    size[a] = points;
  }
  return true;
}

bool inputs_find_size(run_state *run, ferry_error *error) {
  int64_t *size = run->options.grid.size;
  const char *earlier = NULL;
  for (int k = 0; k < stencil.field_count && !error->status; k++) {
    ferry_array_file *file = run->inputs[k] ? ferry_array_open(run->inputs[k], error) : NULL;
    if (file)
      ferry_array_squeeze(file, stencil.axes);
    if (file && take_size(run->inputs[k], ferry_array_shape(file), earlier, size, error))
      earlier = run->inputs[k];
    ferry_array_close(file);
  }
  for (int a = 0; a < stencil.axes; a++)
    size[a] = size[a] ? size[a] : run->default_size;
  return ferry_job_agree(run->job, error);
}

static void refuse_not_finite(void *path, ferry_box box, void *values, ferry_error *error) {
  const double *value = values;
  for (int64_t z = box.low[2]; z < box.high[2]; z++)
    for (int64_t y = box.low[1]; y < box.high[1]; y++)
      for (int64_t x = box.low[0]; x < box.high[0]; x++, value++)
        if (!isfinite(*value) && !error->status)
          ferry_error_set(error, FERRY_BAD_INPUT,
                          "%s has a value that is %g in this stencil's precision, at the point %s. "
                          "Give every point a finite one.",
                          (const char *)path, *value,
                          ferry_describe_shape(&(ferry_shape){stencil.axes, {x, y, z}}).text);
}

bool inputs_load(run_state *run, ferry_error *error) {
  for (int k = 0; k < stencil.field_count && !error->status; k++) {
    ferry_field *field = ferry_stepper_field(run->stepper, k);
    const char *path = run->inputs[k];
    int of = stencil.fields[k].of;
    if (path && ferry_field_read(field, path, error) &&
        !isfinite(ferry_field_totals(field, error).sum))
      ferry_field_visit(field, FERRY_F64, refuse_not_finite, (void *)path, error);
    if (!path && stencil.fields[k].role == FERRY_HISTORY && run->inputs[of])
      ferry_field_copy(field, ferry_stepper_field(run->stepper, of), error);
  }
  return !error->status;
}
