/* An axis's origin and spacing: from its coordinates, and against those that were typed. */
#include "state.h"

#include "base/base.h"
#include "job/job.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const double decimal_slack = 1e-3; /* of a spacing, for coordinates with few digits */

static bool read_values(const ferry_array_file *values, ferry_range part, double *to,
                        ferry_error *error) {
  return ferry_array_read(values, (ferry_block){part, {0, 1}}, FERRY_F64, to, error);
}

bool ferry_read_ends(const ferry_array_file *values, double *ends, ferry_error *error) {
  return values->rows > 0 && read_values(values, (ferry_range){0, 1}, &ends[0], error) &&
         read_values(values, (ferry_range){values->rows - 1, 1}, &ends[1], error);
}

bool ferry_runs_backwards(const ferry_array_file *values, const ferry_axis *axis) {
  double ends[2];
  return values->rows > 1 && ferry_read_ends(values, ends, &(ferry_error){0}) &&
         (axis->points_down ? ends[0] < ends[1] : ends[0] > ends[1]);
}

static double rounding_of(double first, double step, int64_t count, bool is_f32) {
  return 2 * (is_f32 ? FLT_EPSILON : DBL_EPSILON) * (fabs(first) + fabs(step) * (double)count);
}

/* How far even positions may lie from their places. Beyond a quarter of a step, only their rounding
 * excuses that. */
static double allowance(double step, double rounding, double of_step) {
  return fmin(rounding + of_step * fabs(step), fmax(fabs(step) / 4, rounding / 2));
}

void ferry_positions_undo_rounding(double *positions, int64_t count, bool is_f32, double of_step) {
  if (count < 2)
    return;
  double first = positions[0], step = (positions[count - 1] - first) / (double)(count - 1);
  double allowed = allowance(step, rounding_of(first, step, count, is_f32), of_step);
  for (int64_t k = 1; k < count; k++)
    if (!(fabs(positions[k] - (first + (double)k * step)) <= allowed &&
          step * (positions[k] - positions[k - 1]) > 0))
      return;
  for (int64_t k = 1; k < count - 1; k++)
    positions[k] = first + (double)k * step;
}

static bool check_order(const ferry_array_file *file, const ferry_array_file *values,
                        ferry_axis *axis, double first, double step, ferry_error *error) {
  double rounding = rounding_of(first, step, axis->size, axis->is_f32);
  double allowed = allowance(step, rounding, decimal_slack);
  axis->slack = rounding;
  ferry_chunks bands = ferry_chunks_of_size((ferry_range){0, axis->size}, FERRY_MOST_COORDINATES);
  for (int64_t k = 0; k < bands.count; k++) {
    ferry_range band = ferry_chunk(bands, k);
    if (!read_values(values, band, axis->values, error))
      return false;
    for (int64_t i = 0; i < band.size; i++) {
      double even = first + (double)(band.begin + i) * step, off = fabs(axis->values[i] - even);
      axis->slack = fmax(axis->slack, off + rounding);
      axis->is_uneven |= !(off <= allowed);
      if (!isfinite(off) || (i > 0 && !(step * (axis->values[i] - axis->values[i - 1]) > 0)))
        return ferry_fail(error, FERRY_BAD_INPUT,
                          "%s has coordinates '%s' that neither rise nor fall: number %" PRId64
                          " (counting from 0) is %.9g. %s, or save it without them.",
                          file->path, axis->name, band.begin + i, axis->values[i],
                          axis->is_f32 && step != 0 && fabs(step) < rounding
                              ? "f32 cannot tell them apart. Work them out in f64"
                              : "Sort it along them");
    }
  }
  axis->slack = axis->is_uneven ? rounding : axis->slack;
  return !axis->is_uneven || bands.count == 1 ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "%s has over %d coordinates '%s', which must then be even.", file->path,
                    FERRY_MOST_COORDINATES, axis->name);
}

bool ferry_measure_axis(const ferry_array_file *file, const ferry_array_file *values,
                        ferry_axis *axis, ferry_error *error) {
  double ends[2], sign = axis->points_down ? -1 : 1;
  if (axis->size == 0)
    return true;
  axis->values = ferry_allocate(lesser(axis->size, FERRY_MOST_COORDINATES), sizeof(double), error);
  if (!axis->values || !ferry_read_ends(values, ends, error))
    return false;
  double step = (ends[1] - ends[0]) / (double)greater(axis->size - 1, 1);
  axis->has_values = true;
  axis->is_reversed = sign * step < 0;
  axis->origin = sign * ends[axis->is_reversed];
  axis->spacing = fabs(step);
  bool is_in_order = check_order(file, values, axis, ends[0], step, error);
  if (axis->size > FERRY_MOST_COORDINATES) {
    free(axis->values);
    axis->values = NULL;
  }
  return is_in_order;
}

const char *ferry_symbol_of(const char *units) {
  static const char *const spellings[][2] = {
      {"kilomet", "km"}, {"met", "m"}, {"centimet", "cm"}, {"millimet", "mm"},
      {"micro", "um"},   {"µm", "um"}, {"feet", "ft"},     {"degree", "deg"}};
  for (size_t k = 0; k < sizeof spellings / sizeof *spellings; k++)
    if (strncasecmp(units, spellings[k][0], strlen(spellings[k][0])) == 0)
      return spellings[k][1];
  return units;
}

static bool differ_in_units(const ferry_axis *a, const ferry_axis *b) {
  return *a->units && *b->units &&
         strcasecmp(ferry_symbol_of(a->units), ferry_symbol_of(b->units)) != 0;
}

static double end_of(const ferry_axis *axis, double spacing) {
  return axis->origin + (double)(axis->size - 1) * spacing;
}

double ferry_axis_position(const ferry_axis *axis, int64_t index) {
  if (!axis->is_uneven)
    return axis->origin + (double)index * axis->spacing;
  return (axis->points_down ? -1 : 1) *
         axis->values[axis->is_reversed ? axis->size - 1 - index : index];
}

/* The larger of those beside a point. */
static double step_at(const ferry_axis *axis, int64_t index) {
  double own = ferry_axis_position(axis, index);
  return fmax(own - ferry_axis_position(axis, greater(index - 1, 0)),
              ferry_axis_position(axis, lesser(index + 1, axis->size - 1)) - own);
}

bool ferry_axes_agree(const ferry_axis *a, const ferry_axis *b) {
  double slack = a->slack + b->slack + decimal_slack * a->spacing;
  for (int64_t i = 0; (a->is_uneven || b->is_uneven) && i < a->size; i++) {
    double part = a->is_loose || b->is_loose ? 0.5 : decimal_slack;
    if (fabs(ferry_axis_position(a, i) - ferry_axis_position(b, i)) >
        a->slack + b->slack + part * step_at(a, i))
      return false;
  }
  if (a->is_uneven || b->is_uneven)
    return !differ_in_units(a, b);
  return !differ_in_units(a, b) && fabs(a->origin - b->origin) <= slack &&
         fabs(end_of(a, a->spacing) - end_of(b, b->spacing)) <= slack;
}

ferry_name ferry_describe_axis(const ferry_axis *axis) {
  ferry_name text;
  double sign = axis->points_down ? -1 : 1;
  snprintf(text.text, sizeof text.text,
           axis->has_values ? "the %saxis '%s' from %.9g to %.9g%s%s" : "the %saxis '%s'",
           axis->is_uneven ? "stretched " : "", axis->name, sign * axis->origin,
           sign * end_of(axis, axis->spacing), *axis->units ? " " : "", axis->units);
  return text;
}

/* A value with six digits will do. */
static bool has_spacing(const ferry_axis *axis, double spacing, bool is_typed) {
  double extent = (double)(axis->size - 1) * axis->spacing;
  return fabs(end_of(axis, spacing) - end_of(axis, axis->spacing)) <=
         2 * axis->slack + (is_typed ? 1e-5 * extent : 0);
}

static bool check_lengths(const ferry_coordinates *c, const ferry_grid_places *p,
                          ferry_error *error) {
  for (int a = 0; a < p->axes; a++) {
    if (c->along[a].is_curvilinear)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "%s has the places along its axis '%s' in arrays of several axes, as a "
                        "curvilinear grid does. Give it one list of coordinates for each axis, or "
                        "the distances between points with %s.",
                        c->source[a], c->along[a].name, p->spacing_option);
    if (c->along[a].is_angle)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "%s has %s, in degrees or radians, which are not lengths. Ferry solves on "
                        "a plane, not on a sphere. If a plane will do, give the distances between "
                        "points with %s; a degree of latitude is 111 km.",
                        c->source[a], ferry_describe_axis(&c->along[a]).text, p->spacing_option);
    for (int b = 0; b < a; b++)
      if (differ_in_units(&c->along[a], &c->along[b]))
        return ferry_fail(error, FERRY_BAD_INPUT,
                          "%s has '%s' in %s, but '%s' is in %s. Give the distances between "
                          "points in one unit of length with %s.",
                          c->source[a], c->along[a].name, c->along[a].units, c->along[b].name,
                          c->along[b].units, p->spacing_option);
  }
  return true;
}

bool ferry_are_lengths(const ferry_coordinates *c) {
  return check_lengths(c, &(ferry_grid_places){.axes = 3, .spacing_option = ""}, &(ferry_error){0});
}

static bool contradicts(const ferry_coordinates *c, int a, const char *option, double typed,
                        double own, ferry_error *error) {
  return ferry_fail(error, FERRY_BAD_INPUT,
                    "%s gives %.9g along %c, but %s has %s, which gives %.9g. Leave %s out.",
                    option, typed, "xyz"[a], c -> source[a], ferry_describe_axis(&c->along[a]).text,
                    own, option);
}

/* The caller checks their number. */
static bool check_given(const ferry_coordinates *c, int a, const ferry_grid_places *p,
                        ferry_error *error) {
  const ferry_axis *axis = &c->along[a];
  const double *given = p->given[a].values;
  for (int64_t i = 0; i < lesser(axis->size, p->given[a].count - p->given_faces); i++) {
    double own = ferry_axis_position(axis, i);
    double slack = axis->slack + (axis->is_loose ? 0.5 : decimal_slack) * step_at(axis, i);
    if (own < given[i] - slack || own > given[i + p->given_faces] + slack)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "%s has %.9g as number %" PRId64
                        " along %c, but %s has %s, with %.9g there. "
                        "Leave %s out.",
                        p->spacing_option, given[i], i, "xyz"[a], c -> source[a],
                        ferry_describe_axis(axis).text, own, p->spacing_option);
  }
  return true;
}

static bool check_uneven(const ferry_coordinates *c, const ferry_grid_places *p,
                         ferry_error *error) {
  for (int a = 0; a < p->axes; a++)
    if (c->along[a].is_uneven && !p->given[a].values && (!p->takes_uneven || p->spacing_is_given))
      return ferry_fail(
          error, FERRY_BAD_INPUT,
          "%s has %s, whose coordinates are not evenly spaced, but %s. Interpolate it to even "
          "steps, or %s.",
          c->source[a], ferry_describe_axis(&c->along[a]).text,
          p->takes_uneven ? "one spacing is given" : "this program needs even ones",
          p->takes_uneven ? "leave the spacing out" : "save it without them");
  return true;
}

/* A spacing that is the default, or an earlier axis's, within rounding, is taken to be just that.
 */
static bool settle_axis(const ferry_coordinates *c, int a, ferry_grid_places *p,
                        ferry_error *error) {
  const ferry_axis *axis = &c->along[a];
  if (p->given[a].values)
    return check_given(c, a, p, error);
  if (p->origin_is_given &&
      fabs(p->origin[a] - axis->origin) > axis->slack + decimal_slack * axis->spacing)
    return contradicts(c, a, p->origin_option, p->origin[a], axis->origin, error);
  if (!p->origin_is_given)
    p->origin[a] = axis->origin;
  if (axis->size < 2 || has_spacing(axis, p->spacing[a], p->spacing_is_given))
    return true;
  if (p->spacing_is_given)
    return contradicts(c, a, p->spacing_option, p->spacing[a], axis->spacing, error);
  p->spacing[a] = a > 0 && has_spacing(axis, p->spacing[0], false) ? p->spacing[0] : axis->spacing;
  double doubt = axis->slack / ((double)(axis->size - 1) * axis->spacing);
  if (axis->is_f32 && doubt > decimal_slack && p->needs_lengths && ferry_program_job())
    ferry_job_notice(ferry_program_job(),
                     "note: the coordinates '%s' of %s are f32, so their spacing of %.6g may be "
                     "wrong by %.2g%%. %s gives it exactly.",
                     axis->name, c->source[a], p->spacing[a], 100 * doubt, p->spacing_option);
  return true;
}

/* A scan's voxels are only the default, since their unit is seldom that of the user's equation. Its
 * tags are f32, so sizes that differ by their rounding are made equal. */
static bool take_voxel(const ferry_coordinates *c, ferry_grid_places *p, ferry_error *error) {
  char sizes[96] = "";
  bool is_usable = true;
  for (int a = 0; a < p->axes; a++)
    is_usable &= c->voxel[a] > 0;
  if (!is_usable)
    return !p->needs_lengths ||
           ferry_fail(
               error, FERRY_BAD_INPUT,
               "the size of the voxels of %s is damaged, is in several units, or is not that "
               "of another input. Give the distances between points with %s.",
               c->voxel_source, p->spacing_option);
  for (int a = 0, used = 0; a < p->axes; a++) {
    p->spacing[a] = fabs(c->voxel[a] / c->voxel[0] - 1) < 1e-5 ? c->voxel[0] : c->voxel[a];
    used += snprintf(sizes + used, 32, "%s%.6g", a ? " by " : "", p->spacing[a]);
  }
  if (p->needs_lengths && ferry_program_job())
    ferry_job_notice(ferry_program_job(),
                     "note: the spacing is %s, as the voxels of %s are. %s sets another.", sizes,
                     c->voxel_source, p->spacing_option);
  return true;
}

bool ferry_coordinates_settle(const ferry_coordinates *coordinates, ferry_grid_places *places,
                              ferry_error *error) {
  if (!check_uneven(coordinates, places, error))
    return false;
  if (places->needs_lengths &&
      !check_lengths(coordinates, places, places->spacing_is_given ? &(ferry_error){0} : error))
    return places->spacing_is_given;
  int first = -1;
  for (int a = 0; a < places->axes; a++) {
    const ferry_axis *axis = &coordinates->along[a];
    if (axis->has_values && !settle_axis(coordinates, a, places, error))
      return false;
    first = first < 0 && axis->has_values && axis->size > 1 ? a : first;
  }
  if (first < 0 && !places->spacing_is_given && *coordinates->voxel_source)
    return take_voxel(coordinates, places, error);
  for (int a = 0; a < places->axes && first >= 0 && places->needs_lengths; a++) {
    const ferry_axis *axis = &coordinates->along[a];
    if (places->spacing_is_given || (axis->has_values && axis->size > 1))
      continue;
    places->spacing[a] = places->spacing[first];
    if (ferry_program_job())
      ferry_job_notice(ferry_program_job(),
                       "note: no input gives the spacing along %c, so it is %.9g, as along %c. %s "
                       "sets another.",
                       "xyz"[a], places -> spacing[a], "xyz"[first], places -> spacing_option);
  }
  return true;
}
