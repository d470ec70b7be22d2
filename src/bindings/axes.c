#include "axes.h"

#include <stdio.h>

void ferry_axis_meaning_of(const char *name, const char *const attributes[FERRY_AXIS_ATTRIBUTES],
                           double middle, ferry_axis_meaning *meaning) {
  ferry_axis axis = {0};
  snprintf(axis.name, sizeof axis.name, "%.63s", name);
  ferry_interpret_axis(&axis, attributes, middle);
  *meaning = (ferry_axis_meaning){axis.role, axis.points_down, axis.is_angle};
  snprintf(meaning->unit, sizeof meaning->unit, "%s", ferry_symbol_of(axis.units));
}
