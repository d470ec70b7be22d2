/* Three axes with corners, which the warp kernel must leave alone. */
#define STENCIL_NAME cube
#define STENCIL_AXES 3
#define STENCIL_RADIUS 1
#define STENCIL_TYPE float
#define CORNERS
#include "formula.h"
