#include "launch.h"

enum { WARP_LANES = 32, CPU_BLOCK = 1024, THREADS_PER_PROCESSOR = 4096 };

tiling tile(const launch_site *site, ferry_box box, int axes, int vector, int length) {
  if (box_is_empty(box))
    return (tiling){0};
  const ferry_device *device = site->device;
  bool on_gpu = device->kind == FERRY_GPU;
  int64_t width = groups_of(box_size(box, 0), vector), depth = box_size(box, axes - 1);
  int64_t height = axes == 2 ? 1 : box_size(box, 1), across = on_gpu ? WARP_LANES : CPU_BLOCK;
  while (on_gpu && across / 2 >= width)
    across /= 2;
  int64_t blocks = groups_of(width, across), layer = blocks * across * height;
  if (on_gpu) { /* the second keeps the runs' numbers within 31 bits */
    int64_t filling = layer * depth / ((int64_t)THREADS_PER_PROCESSOR * device->processors);
    length = (int)greater(clamped(filling, 1, length), 1 + (layer * depth >> 30));
  }
  int64_t rows = blocks * height * groups_of(depth, length);
  int64_t parts =
      on_gpu ? groups_of(rows * across, TEAM) : ferry_loop_threads(device, box_points(box));
  return (tiling){.width = (unsigned)width,
                  .height = (unsigned)height,
                  .depth = (unsigned)depth,
                  .across = (unsigned)across,
                  .blocks = (unsigned)blocks,
                  .length = (unsigned)length,
                  .rows = (unsigned)rows,
                  .parts = (unsigned)groups_of(parts, groups_of(parts, MOST_PARTS)),
                  .low = {(int)box.low[0], (int)box.low[1], (int)box.low[2]},
                  .vector = (short)vector,
                  .is_plane = (short)(axes == 2)};
}

void collect_totals(const launch_site *site, const tiling *t, int count, int sums, double *totals) {
  for (int k = 0; k < count; k++) {
    double total = k < sums ? 0 : -INFINITY;
    for (const double *part = site->parts + k; part < site->parts + (size_t)t->parts * count;
         part += count)
      total = joined(total, *part, k < sums);
    totals[k] = total;
  }
}
