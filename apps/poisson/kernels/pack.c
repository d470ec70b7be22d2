/* Moves all the rectangles of an exchange between a field and a buffer in one launch. A strided
 * copy by omp_target_memcpy_rect is thousands of times slower. */
#include "precision.h"

static inline int64_t place_in_field(const packed_part *parts, int count, int64_t index) {
  int first = 0, last = count - 1;
  while (first < last) {
    int middle = (first + last + 1) / 2;
    if (parts[middle].start <= index)
      first = middle;
    else
      last = middle - 1;
  }
  const packed_part *part = &parts[first];
  int64_t within = index - part->start;
  return part->first + within / part->width * part->step_y + within % part->width * part->step_x;
}

void TYPED(pack)(const packing *plan, void *field, bool unpack) {
  const packed_part *parts = plan->parts;
  real *values = field, *buffer = plan->buffer;
  int part_count = plan->part_count;
  int64_t count = plan->values;

#pragma omp target teams distribute parallel for device(plan->device->id)                          \
    is_device_ptr(parts, values, buffer) thread_limit(threads_for(plan->device, count))
  for (int64_t k = 0; k < count; k++) {
    int64_t at = place_in_field(parts, part_count, k);
    if (unpack)
      values[at] = buffer[k];
    else
      buffer[k] = values[at];
  }
}
