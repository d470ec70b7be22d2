/* What the run layer uses of a stencil and its stepper, beyond the installed header. */
#ifndef FERRY_STENCIL_STENCIL_H
#define FERRY_STENCIL_STENCIL_H

#include "ferry/stencil.h"
#include "ferry/stencil/task.inc"

/* rules.c: not collective. */

/* Puts a kind in the place of each FERRY_DEFAULT_SIDE. */
bool ferry_complete_sides(const ferry_stencil *stencil, ferry_grid_options *grid,
                          ferry_error *error);

/* time.c: not collective. In place of the option's time. */
void ferry_stepper_set_until(ferry_stepper *stepper, double until);

/* totals.c: collective. Measures the bytes per second at which all devices together copy a field
 * within their memory. */
double ferry_measure_copy_speed(ferry_stepper *stepper, ferry_error *error);

#endif
