#include "precision.h"

#include "base/config.h"

const kernel_set TYPED(kernels) = {
    .type = PRECISION == 32 ? FERRY_F32 : FERRY_F64,
    .size = sizeof(real),
    .jacobi = &TYPED(jacobi_stencil),
    .smoother = &TYPED(smoother_stencil),
#if FERRY_NVPTX || defined WARP_MODEL
    .pass_warp = TYPED(pass_warp),
#endif
    .measure = TYPED(measure),
    .set = TYPED(set),
    .prolong = TYPED(prolong),
    .store_residual = TYPED(store_residual),
    .restrict_residual = TYPED(restrict_residual),
    .solve_in_waves = TYPED(solve_in_waves),
};
