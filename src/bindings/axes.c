/* Exported for the Python package, which reads an xarray's labels by the rules for files. */
#include "files/files.h"

#include <stdio.h>

typedef struct {
  char role; /* X, Y, Z or T, or 0 */
  bool points_down, is_angle;
  char unit[FERRY_AXIS_ROOM];
} ferry_axis_meaning;

FERRY_API_BEGIN
void ferry_axis_meaning_of(const char *name, const char *const attributes[FERRY_AXIS_ATTRIBUTES],
                           ferry_axis_meaning *meaning);
FERRY_API_END

void ferry_axis_meaning_of(const char *name, const char *const attributes[FERRY_AXIS_ATTRIBUTES],
                           ferry_axis_meaning *meaning) {
  ferry_axis axis = {0};
  snprintf(axis.name, sizeof axis.name, "%.63s", name);
  ferry_interpret_axis(&axis, attributes);
  *meaning = (ferry_axis_meaning){axis.role, axis.points_down, axis.is_angle};
  snprintf(meaning->unit, sizeof meaning->unit, "%s", ferry_symbol_of(axis.units));
}
