/* Multigrid's weighted sweeps as the stages of a point function. On NVIDIA, pass_warp has them. */
#include "precision.h"

#define STENCIL_NAME TYPED(smoother_stencil)
#define STENCIL_AXES 2
#define STENCIL_RADIUS 1
#define STENCIL_STAGES SMOOTHING
#define STENCIL_TYPE real
#define STENCIL_FIELDS u
#define STENCIL_CONSTANTS g
#define STENCIL_PARAMETERS (along_x, 0, ""), (along_y, 0, ""), (of_source, 0, "")
#define STENCIL_DEPTHS 0
#define STENCIL_FINDS_BLOW_UPS false
#include "ferry/stencil.h"

static void update(const point *p, next_values *next) {
  stencil k = {p->along_x, p->along_y, p->of_source};
  next->u = smoothed_point(k, smoothing_weight(p->stage), AT(u, 0, 0), AT(u, -1, 0), AT(u, 1, 0),
                           AT(u, 0, -1), AT(u, 0, 1), k.source * AT(g, 0, 0));
}

static void start(const point *p, start_values *first) {
  (void)p;
  (void)first;
}
