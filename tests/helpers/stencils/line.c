/* One axis, with a history. */
#define STENCIL_NAME line
#define STENCIL_AXES 1
#define STENCIL_RADIUS 3
#define STENCIL_HISTORY a
#include "formula.h"
