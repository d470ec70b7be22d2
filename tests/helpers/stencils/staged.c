/* Two axes and two stages. */
#define STENCIL_NAME staged
#define STENCIL_AXES 2
#define STENCIL_RADIUS 1
#define STENCIL_STAGES 2
#define CORNERS
#define STENCIL_MASKS m
#include "formula.h"
