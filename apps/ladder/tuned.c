/* Beyond the ladder: steps 3 to 6 as one call to the library. The loop is that of step 2, and the
 * result stays with the rank that computed it.
 *
 *   ferry-ladder pipeline --n 2^28 --trace timeline.json
 */
#include "ladder.h"

static void kernel(ferry_slice *slice) {
  ladder_movement(slice->arrays[0], slice->size, *(const workload *)slice->context);
}

bool ladder_pipeline(const ferry_job *job, ferry_pipeline pipeline, int64_t *values,
                     int64_t intensity, ferry_pipeline_result *result, ferry_error *error) {
  pipeline.kernel = kernel;
  pipeline.context = &(workload){.intensity = intensity};
  pipeline.arrays[0] = (ferry_pipeline_array){
      .name = "values", .use = FERRY_IN_OUT, .type = FERRY_I64, .data = values};
  return ferry_pipeline_run(job, &pipeline, result, error);
}
