/* Three axes, with two stages, a history, a constant field and a mask. */
#define STENCIL_NAME slab
#define STENCIL_AXES 3
#define STENCIL_RADIUS 2
#define STENCIL_TYPE float
#define STENCIL_STAGES 2
#define STENCIL_HISTORY a
#define STENCIL_CONSTANTS c
#define STENCIL_MASKS m
#include "formula.h"
