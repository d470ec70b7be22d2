/* Two axes, with a radius that spans two lanes. */
#define STENCIL_NAME wide
#define STENCIL_AXES 2
#define STENCIL_RADIUS 4
#include "formula.h"
