#include "poisson.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* One of the words between commas. Its `text` is NULL after the last. */
typedef struct {
  const char *text;
  int length;
} item;

static item first_item(const char *text) {
  return (item){text, (int)strcspn(text, ",")};
}

static item next_item(item i) {
  return i.text[i.length] ? first_item(i.text + i.length + 1) : (item){0};
}

static bool is_number(item i, double *number) {
  char *end;
  *number = strtod(i.text, &end);
  return i.length > 0 && end == i.text + i.length;
}

static bool take(argument *a, const char *option, item i, bool may_be_number, ferry_error *error) {
  size_t before = strlen(option) + 1, room = before + (size_t)i.length + 1;
  if (!(a->name = allocate(1, room, error)))
    return false;
  snprintf(a->name, room, "%s %.*s", option, i.length, i.text);
  a->option = option;
  if (may_be_number && is_number(i, &a->number))
    return isfinite(a->number) ||
           ferry_fail(error, FERRY_BAD_INPUT, "%s is not a finite number.", a->name);
  a->number = 0;
  a->path = a->name + before;
  return true;
}

bool parse_file(argument *a, const char *option, const char *text, ferry_error *error) {
  return !text || take(a, option, (item){text, (int)strlen(text)}, false, error);
}

bool parse_side_value(argument *a, const char *option, const char *text, ferry_error *error) {
  return !text || take(a, option, (item){text, (int)strlen(text)}, true, error);
}

bool parse_coefficients(argument *list, int most, const char *option, const char *text,
                        ferry_error *error) {
  if (!text)
    return true;
  item i = most > 1 ? first_item(text) : (item){text, (int)strlen(text)};
  for (int count = 0; i.text; i = next_item(i), count++) {
    if (count == most || i.length == 0)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "%s '%s' is not a number or a file for each axis, joined by commas.",
                        option, text);
    if (!take(&list[count], option, i, true, error))
      return false;
    if (list[count].number < 0)
      return ferry_fail(error, FERRY_BAD_INPUT, "%s is negative. It must be 0 or more.",
                        list[count].name);
  }
  return true;
}

bool parse_phases(phase_list *phases, const char *text, ferry_error *error) {
  for (item i = text ? first_item(text) : (item){0}; i.text; i = next_item(i), phases->count++) {
    int n = phases->count, length = (int)strcspn(i.text, "=,");
    bool is_pair = n < MOST_PHASES && length < i.length &&
                   is_number((item){i.text, length}, &phases->labels[n]) &&
                   is_number((item){i.text + length + 1, i.length - length - 1}, &phases->k[n]) &&
                   phases->k[n] >= 0 && isfinite(phases->k[n] + phases->labels[n]);
    for (int earlier = 0; is_pair && earlier < n; earlier++)
      is_pair = phases->labels[earlier] != phases->labels[n];
    if (!is_pair)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "--phases '%s' is not up to %d different labels, each with a k of 0 or "
                        "more, as in 0=1,128=0.001.",
                        text, MOST_PHASES);
  }
  return true;
}

int parse_spacings(double *spacings, const char *text, ferry_error *error) {
  int count = 0;
  for (item i = first_item(text); i.text; i = next_item(i), count++) {
    double h = 0;
    if (count == 3 || !is_number(i, &h) || !isfinite(h) || h <= 0)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "--spacing '%s' is not a finite number above zero, such as 0.25, or one "
                        "for each axis, joined by commas.",
                        text);
    if (!isnormal(h * h))
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "--spacing %g cannot be squared in f64. Choose other units.", h);
    for (int axis = count; axis < 3; axis++)
      spacings[axis] = h;
  }
  return count;
}

static bool is_boundary(item i, ferry_bc *kind, double *robin) {
  static const char *const words[] = {[FERRY_BC_DIRICHLET] = "dirichlet",
                                      [FERRY_BC_NEUMANN] = "neumann",
                                      [FERRY_BC_PERIODIC] = "periodic",
                                      [FERRY_BC_ROBIN] = "robin:",
                                      [FERRY_BC_OPEN] = "open"};
  for (int k = FERRY_BC_DIRICHLET; k <= FERRY_BC_OPEN; k++) {
    int length = (int)strlen(words[k]);
    if (strncmp(i.text, words[k], (size_t)length) != 0)
      continue;
    item rest = {i.text + length, i.length - length};
    *kind = (ferry_bc)k;
    return k == FERRY_BC_ROBIN ? is_number(rest, robin) && isfinite(*robin) && *robin >= 0
                               : rest.length == 0;
  }
  return false;
}

int parse_boundaries(ferry_poisson_options *options, const char *text, ferry_error *error) {
  const char *order = axes_of(options) == 3
                          ? "six of them for west, east, south, north, bottom and top"
                          : "four of them for west, east, south and north";
  int sides = 2 * axes_of(options), count = 0;
  bool known = true;
  if (strstr(text, "symmetric"))
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "--bc %s: the solver has no symmetric boundaries. For no flux, use neumann.",
                      text);
  for (item i = first_item(text); known && i.text; i = next_item(i), count++) {
    ferry_bc kind = FERRY_BC_DIRICHLET;
    double robin = 0;
    known = count < sides && is_boundary(i, &kind, &robin);
    for (int side = count; known && side < sides; side++) {
      options->sides[side] = kind;
      options->robin[side] = robin;
    }
  }
  if (known && count == 4 && sides == 6)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "--bc %s has four sides, but the grid has three axes. Give %s.", text, order);
  if (!known || (count != 1 && count != sides))
    return ferry_fail(
        error, FERRY_BAD_INPUT,
        "--bc '%s' is not dirichlet, neumann, periodic, open or robin:H with an H of 0 or "
        "more, or %s, joined by commas.",
        text, order);
  for (int side = 0; side < sides; side += 2)
    if ((options->sides[side] == FERRY_BC_PERIODIC) !=
        (options->sides[side + 1] == FERRY_BC_PERIODIC))
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "--bc %s has a periodic side that faces another kind. Give %s.", text,
                        order);
  return count;
}
