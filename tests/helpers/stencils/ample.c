/* Too many fields for single.inc, so that a thread takes a pair of points. */
#define STENCIL_NAME ample
#define STENCIL_AXES 3
#define STENCIL_RADIUS 2
#define STENCIL_TYPE float
#define STENCIL_STAGES 2
#define STENCIL_HISTORY a
#define STENCIL_CONSTANTS c, unread, also_unread
#define STENCIL_MASKS m
#include "formula.h"
