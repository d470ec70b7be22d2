/* Two axes, with corners, a history and a constant field. */
#define STENCIL_NAME box
#define STENCIL_AXES 2
#define STENCIL_RADIUS 2
#define STENCIL_TYPE float
#define STENCIL_HISTORY a
#define STENCIL_CONSTANTS c
#define CORNERS
#include "formula.h"
