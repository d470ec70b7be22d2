/* A grid's options as users type them. */
#include "grid.h"

#include "program/program.h"

#include <limits.h>
#include <string.h>

static bool parse_sides(const char *text, int axes, ferry_side *sides, ferry_error *error) {
  static const char *const orders[] = {"two of them for west and east",
                                       "four of them for west, east, south and north",
                                       "six of them for west, east, south, north, bottom and top"};
  int count = 0;
  bool known = true;
  for (const char *word = text; known && word; count++) {
    int kind = ferry_choice_index("dirichlet|neumann|periodic|symmetric", word, strcspn(word, ","));
    known = kind >= 0 && count < 2 * axes;
    for (int side = count; known && side < 2 * axes; side++)
      sides[side] = side_or_fixed((ferry_side)kind);
    word = strchr(word, ',') ? strchr(word, ',') + 1 : NULL;
  }
  if (!known || (count != 1 && count != 2 * axes))
    return ferry_fail(
        error, FERRY_BAD_INPUT,
        "--bc '%s' is not dirichlet, neumann, periodic or symmetric, or %s, joined by commas.",
        text, orders[axes - 1]);
  for (int side = 0; side < 2 * axes; side += 2)
    if ((sides[side] == FERRY_PERIODIC) != (sides[side + 1] == FERRY_PERIODIC))
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "--bc %s has a periodic side that faces another kind. Give %s.", text,
                        orders[axes - 1]);
  return true;
}

static bool parse_ranks(const char *text, int axes, int *ranks, ferry_error *error) {
  static const char *const forms[] = {"PX, such as 4", "PXxPY, such as 2x3",
                                      "PXxPYxPZ, such as 1x2x3"};
  int64_t counts[AXES];
  if (ferry_parse_list(text, 'x', 1, counts, axes) != axes)
    return ferry_fail(error, FERRY_BAD_INPUT, "--grid '%s' is not %s.", text, forms[axes - 1]);
  for (int a = 0; a < axes; a++) {
    if (counts[a] > INT_MAX)
      return ferry_fail(error, FERRY_BAD_INPUT, "--grid %s has more ranks than any job.", text);
    ranks[a] = (int)counts[a];
  }
  return true;
}

bool ferry_grid_parse(ferry_grid_options *options, int axes, const char *bc, const char *ranks,
                      ferry_error *error) {
  if (axes < 1 || axes > AXES)
    return ferry_fail(error, FERRY_BAD_INPUT, "a grid has 1 to 3 axes, not %d.", axes);
  return (!bc || parse_sides(bc, axes, options->sides, error)) &&
         (!ranks || parse_ranks(ranks, axes, options->ranks, error));
}
