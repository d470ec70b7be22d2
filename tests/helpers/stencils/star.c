/* Three axes, which the warp kernel can fuse. */
#define STENCIL_NAME star
#define STENCIL_AXES 3
#define STENCIL_RADIUS 1
#include "formula.h"
