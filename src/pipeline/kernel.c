#include "state.h"

#include <math.h>
#include <omp.h>
#include <string.h>

/* A NaN stays, where fmin and fmax would drop it. */
void ferry_pipeline_combine(const pipeline_plan *plan, const double *parts, int64_t count,
                            int stride, double *totals) {
  for (int k = 0; k < plan->total_count; k++) {
    ferry_combination how = plan->given->totals[k].how;
    totals[k] = how == FERRY_SUM ? 0 : how == FERRY_MIN ? INFINITY : -INFINITY;
    for (int64_t index = 0; index < count; index++) {
      double part = parts[index * stride + k];
      if (how == FERRY_SUM)
        totals[k] += part;
      else if (isnan(part) || (how == FERRY_MIN ? part < totals[k] : part > totals[k]))
        totals[k] = part;
    }
  }
}

void ferry_pipeline_call_kernel(const pipeline_plan *plan, int device, ferry_slice *slice) {
  ferry_pipeline_combine(plan, NULL, 0, 0, slice->totals);
  ferry_slice passed = *slice; /* the kernel may change its copy */
  int usual_device = omp_get_default_device();
  omp_set_default_device(device);
  plan->given->kernel(&passed);
  omp_set_default_device(usual_device);
  memcpy(slice->totals, passed.totals, sizeof slice->totals);
}
