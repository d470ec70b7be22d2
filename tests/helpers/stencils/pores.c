/* Three axes and a mask, which the warp kernel can fuse. */
#define STENCIL_NAME pores
#define STENCIL_AXES 3
#define STENCIL_RADIUS 1
#define STENCIL_TYPE float
#define STENCIL_MASKS m
#include "formula.h"
