/* What a stepper asks of its grid, its parameters and its places. */
#include "state.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

point_text ferry_point_text(const int64_t *at, int axes) {
  point_text point;
  for (int a = 0, length = 0; a < axes; a++)
    length += sprintf(point.text + length, "%s%" PRId64 "%s", a ? ", " : "(", at[a],
                      a == axes - 1 ? ")" : "");
  return point;
}

ferry_box ferry_movable_box(const ferry_stencil *stencil, const ferry_grid_options *grid) {
  const int64_t far = INT64_MAX / 4;
  ferry_box box = {.high = {1, 1, 1}};
  for (int64_t a = 0; a < stencil->axes; a++) {
    box.low[a] = grid->sides[2 * a] == FERRY_FIXED ? stencil->radius : -far;
    box.high[a] = grid->sides[2 * a + 1] == FERRY_FIXED ? grid->size[a] - stencil->radius : far;
  }
  return box;
}

bool ferry_complete_sides(const ferry_stencil *stencil, ferry_grid_options *grid,
                          ferry_error *error) {
  bool any_is_set = false;
  for (int side = 0; side < 2 * AXES; side++) {
    any_is_set |= grid->sides[side] != FERRY_DEFAULT_SIDE;
    grid->sides[side] = side_or_fixed(grid->sides[side]);
  }
  return any_is_set || ferry_grid_parse(grid, stencil->axes, stencil->sides, NULL, error);
}

static bool refuse_rounding(const ferry_stencil *stencil, int parameter, const char *number,
                            ferry_error *error) {
  return ferry_fail(error, FERRY_BAD_INPUT,
                    "the parameter '%s' is a real, which cannot hold the whole number %s. Declare "
                    "a seed or a count in STENCIL_INTEGERS. To have a quantity rounded, give its "
                    "default a decimal point, or pass it as a float.",
                    stencil->parameters[parameter].name, number);
}

/* A float stands for the seven digits that it prints as, so 2.1e11 is taken for a quantity. */
static bool loses_digits(double value) {
  char rounded[32];
  snprintf(rounded, sizeof rounded, "%.7g", value);
  return (float)value != value && strtod(rounded, NULL) != value;
}

bool ferry_check_parameters(const ferry_stencil *stencil, const double *given, ferry_error *error) {
  for (int k = 0; k < stencil->parameter_count; k++) {
    double preset = stencil->parameters[k].preset, value = given ? given[k] : preset;
    bool is_whole = value == floor(value) && fabs(value) < 0x1p53;
    if (k == 0 && stencil->time == FERRY_STEP_AS_PARAMETER_0 && !(value > 0 && isfinite(value)))
      return ferry_fail(error, FERRY_BAD_INPUT, "the time step dt must be above 0, not %g.", value);
    if (stencil->parameters[k].is_integer && !is_whole)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "the parameter '%s' is an integer between -2^53 and 2^53, and cannot be "
                        "%.17g.",
                        stencil->parameters[k].name, value);
    if (stencil->parameters[k].is_integer || stencil->type != FERRY_F32)
      continue;
    bool rounds_preset = stencil->parameters[k].has_integer_preset && (float)preset != preset;
    if (rounds_preset || (value != preset && is_whole && loses_digits(value))) {
      char number[32];
      snprintf(number, sizeof number, "%.0f", rounds_preset ? preset : value);
      return refuse_rounding(stencil, k, number, error);
    }
  }
  return true;
}

static bool check_axis(const ferry_stencil *stencil, const ferry_grid_options *grid, int64_t a,
                       ferry_error *error) {
  if ((a < stencil->axes) != (grid->size[a] != 0))
    return ferry_fail(error, FERRY_BAD_INPUT, "STENCIL_AXES is %d, so n%c cannot be %" PRId64 ".",
                      stencil->axes, "xyz"[a], grid -> size[a]);
  int fixed = (grid->sides[2 * a] == FERRY_FIXED) + (grid->sides[2 * a + 1] == FERRY_FIXED);
  int least = 1 + (fixed == 2 ? 2 : stencil->stages) * stencil->radius;
  return a >= stencil->axes || grid->size[a] >= least ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "n%c is %" PRId64
                    ". With a radius of %d and these boundary conditions, it must be at least %d.",
                    "xyz"[a], grid -> size[a], stencil -> radius, least);
}

static bool check_point(const ferry_stencil *stencil, const ferry_grid_options *grid,
                        ferry_place point, int k, bool is_source, ferry_error *error) {
  for (int a = 0; a < AXES; a++)
    if (point.at[a] < 0 || point.at[a] >= greater(grid->size[a], 1))
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "%s %d at %s lies outside the grid, whose points along %c are 0 to %" PRId64
                        ". Positions run x first.",
                        is_source ? "source" : "probe", k,
                        ferry_point_text(point.at, a < stencil->axes ? stencil->axes : AXES).text,
                        "xyz"[a], greater(grid->size[a], 1) - 1);
  return !is_source ||
         !box_is_empty(
             box_intersection(box_of_point(point.at), ferry_movable_box(stencil, grid))) ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "source %d at %s lies in the outermost %d layers of a fixed side, which "
                    "keep their values. Move it inwards.",
                    k, ferry_point_text(point.at, stencil->axes).text, stencil->radius);
}

static bool check_places(const ferry_stencil *stencil, const ferry_stepper_options *options,
                         bool are_sources, ferry_error *error) {
  const char *kind = are_sources ? "source" : "probe";
  const ferry_place *places = are_sources ? options->sources : options->probes;
  const double(*shifts)[3] = are_sources ? options->source_shifts : options->probe_shifts;
  int count = are_sources ? options->source_count : options->probe_count;
  if (count < 0 || count > INT_MAX / 8 || (count > 0 && !places))
    return ferry_fail(error, FERRY_BAD_INPUT, "there is no list of %d %ss.", count, kind);
  for (int k = 0; k < count; k++) {
    ferry_place place = places[k], points[8];
    bool exists = place.field >= 0 && place.field < stencil->field_count;
    if (!exists || stencil->fields[place.field].role != FERRY_CHANGING)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "%s %d is on field %d (%s), which is not one of STENCIL_FIELDS.", kind, k,
                        place.field, exists ? stencil->fields[place.field].name : "none");
    for (int a = 0; shifts && a < AXES; a++)
      if (!(shifts[k][a] >= 0 && shifts[k][a] < 1))
        return ferry_fail(error, FERRY_BAD_INPUT,
                          "%s %d is shifted by %g, which is not from 0 to below 1.", kind, k,
                          shifts[k][a]);
    if (!check_point(stencil, &options->grid, place, k, are_sources, error))
      return false;
    int round = ferry_points_round(&options->grid, place, shifts ? shifts[k] : NULL, points,
                                   (double[8]){0});
    for (int n = 1; n < round; n++)
      if (!check_point(stencil, &options->grid, points[n], k, are_sources, error))
        return false;
  }
  return true;
}

bool ferry_stepper_check_options(const ferry_stencil *stencil, const ferry_stepper_options *options,
                                 ferry_error *error) {
  if (stencil->code->layout != FERRY_STENCIL_LAYOUT)
    return ferry_fail(error, FERRY_CANNOT_RUN,
                      "the stencil was compiled with another version of Ferry. Build it again.");
  if (options->fused < 0 || options->first_step < 0 ||
      (unsigned)options->kernel > FERRY_KERNEL_PLAIN)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "a stepper cannot fuse %d steps, from step %" PRId64 ", with kernel %d.",
                      options->fused, options->first_step, options->kernel);
  if (options->until && !(stencil->time && options->until > 0 && isfinite(options->until)))
    return ferry_fail(
        error, FERRY_BAD_INPUT,
        "steps cannot go until the time %g. It must be above 0, and the stencil needs "
        "STENCIL_TIME_STEP or STENCIL_ADAPTIVE_STEP.",
        options->until);
  for (int a = 0; a < AXES; a++)
    if (!check_axis(stencil, &options->grid, a, error))
      return false;
  return ferry_check_parameters(stencil, options->parameters, error) &&
         check_places(stencil, options, true, error) &&
         check_places(stencil, options, false, error);
}
