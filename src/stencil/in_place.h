/* For callers that keep a field's address. Not collective; the rank has one part. */
#ifndef FERRY_STENCIL_IN_PLACE_H
#define FERRY_STENCIL_IN_PLACE_H

#include "ferry/stencil.h"

/* Steps swap the fields' buffers. This moves a field back into `home`, which is one that it had. */
void ferry_stepper_move_home(ferry_stepper *stepper, int field, const void *home,
                             ferry_error *error);

#endif
