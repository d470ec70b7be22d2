/* Exported for the Python package, which reads an xarray's labels by the rules for files. */
#ifndef FERRY_BINDINGS_AXES_H
#define FERRY_BINDINGS_AXES_H

#include "files/files.h"

typedef struct {
  char role; /* X, Y, Z or T, or 0 */
  bool points_down, is_angle;
  char unit[FERRY_AXIS_ROOM];
} ferry_axis_meaning;

FERRY_API_BEGIN
void ferry_axis_meaning_of(const char *name, const char *const attributes[FERRY_AXIS_ATTRIBUTES],
                           double middle, ferry_axis_meaning *meaning);
FERRY_API_END

#endif
