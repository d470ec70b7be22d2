/* The options that depend on the number of axes, which only the files may tell. */
#include "poisson.h"

#include <math.h>

static bool take_spacings(const char *text, ferry_poisson_options *options, ferry_error *error) {
  int axes = axes_of(options);
  for (int axis = 0; axis < axes; axis++)
    options->spacing[axis] = 1 / (double)intervals_along(options, 0);
  int count = text ? parse_spacings(options->spacing, text, error) : 1;
  if (axes == 2)
    options->spacing[2] = 0;
  return count == 1 || count == axes ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "--spacing %s has %d values, but the grid has %d axes. Give one, or one for "
                    "each axis.",
                    text, count, axes);
}

static bool take_coordinates(run_state *run, ferry_error *error) {
  const settings *s = run->settings;
  ferry_poisson_options *options = &run->options;
  bool is_typed = s->inputs[POSITIONS].option;
  ferry_grid_places places = {
      .axes = axes_of(options),
      .origin = {NAN, NAN, NAN},
      .spacing = {options->spacing[0], options->spacing[1], options->spacing[2]},
      .spacing_is_given = s->spacings || is_typed,
      .spacing_option = is_typed ? "--coordinates" : "--spacing",
      .needs_lengths = true,
      .takes_uneven = true,
      .given = {options->coordinates[0], options->coordinates[1], options->coordinates[2]},
      .given_faces = options->cells};
  if (!ferry_coordinates_settle(run->coordinates, &places, error))
    return false;
  for (int axis = 0; axis < 3; axis++) {
    double h = options->spacing[axis] = places.spacing[axis];
    run->origin[axis] = !isnan(places.origin[axis]) ? places.origin[axis]
                        : options->cells            ? h / 2
                                                    : 0;
  }
  return positions_complete(run, error);
}

static bool check_inputs(const settings *s, const ferry_poisson_options *options,
                         ferry_error *error) {
  const argument *k = &s->inputs[COEFFICIENT];
  int axes = axes_of(options), count = !!k[0].option + !!k[1].option + !!k[2].option;
  if (count != axes && (count > 1 || s->on_faces))
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "%s has %d value%s, but the grid has %d axes. Give %sone for each axis.",
                      k->option, count, count > 1 ? "s" : "", axes, s->on_faces ? "" : "one, or ");
  for (int side = 0; side < 6; side++) {
    const char *name = s->inputs[SIDE + side].name;
    if (name && side >= 2 * axes)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "%s: a grid of two axes has no such side. Give --nz, or files of three "
                        "axes.",
                        name);
    if (name &&
        (options->sides[side] == FERRY_BC_PERIODIC || options->sides[side] == FERRY_BC_OPEN))
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "%s: that side is %s, and takes no value. Drop it, or change --bc.", name,
                        options->sides[side] == FERRY_BC_OPEN ? "open" : "periodic");
  }
  if (options->sides[0] == FERRY_BC_OPEN && (k[0].path || k[1].path || k[2].path))
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "--bc open is for free space, so %s must be numbers, and not a file.",
                      k->option);
  bool has_positions = options->coordinates[0].values || options->coordinates[1].values ||
                       options->coordinates[2].values;
  if (is_built_in(s) && (options->sides[0] == FERRY_BC_OPEN || has_positions))
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "the built-in problem takes no %s. Give a --source of your own.",
                      has_positions ? "file of --coordinates" : "open boundaries");
  return true;
}

/* NULL if there is nothing. */
static const char *beyond_jacobi(const settings *s, const ferry_poisson_options *options) {
  const argument *k = &s->inputs[COEFFICIENT], *c = &s->inputs[SHIFT];
  if (axes_of(options) == 3)
    return s->solver.size[2] ? "three dimensions (--nz)" : "three dimensions";
  if (options->cells)
    return "--centring cell";
  if (options->spacing[0] != options->spacing[1] && !s->inputs[POSITIONS].option)
    return "a --spacing that differs between the axes";
  if (s->on_faces)
    return "--faces";
  if (k[0].path || k[1].path || (k[1].option && k[1].number != k[0].number))
    return "a --coefficient other than one number";
  if (c->path || c->number != 0)
    return "--shift";
  for (int side = 0; side < 4; side++)
    if (options->sides[side] == FERRY_BC_ROBIN)
      return "--bc robin";
  return s->inputs[FIXED].option;
}

bool geometry_complete(run_state *run, ferry_error *error) {
  const settings *s = run->settings;
  ferry_poisson_options *options = &run->options;
  ferry_grid_options grid = {0};
  options->robin_is_given = true; /* --bc takes no robin without its H */
  if (!parse_boundaries(options, s->boundaries, error) ||
      !take_spacings(s->spacings, options, error) || !positions_read(run, error) ||
      !take_coordinates(run, error) || !check_inputs(s, options, error) ||
      !ferry_grid_parse(&grid, axes_of(options), NULL, s->process_grid, error))
    return false;
  for (int axis = 0; axis < 3; axis++)
    options->ranks[axis] = grid.ranks[axis];
  const char *beyond = options->jacobi ? beyond_jacobi(s, options) : NULL;
  return !beyond || ferry_fail(error, FERRY_BAD_INPUT,
                               "--method jacobi does not take %s. Leave --method out.", beyond);
}
