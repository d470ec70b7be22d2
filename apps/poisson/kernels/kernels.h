/* The device code of ferry-poisson. Each file in this folder is compiled once per precision.
 * Fields are device pointers laid out as in grid.h, and every call returns when it is done. */
#ifndef POISSON_KERNELS_H
#define POISSON_KERNELS_H

#include "../box.h"
#include "ferry/array_file.h"
#include "ferry/device.h"

enum {
  MOST_FUSED = 10,   /* sweeps per pass; more would spill the warp kernel's registers */
  VECTOR_BYTES = 16, /* rows are aligned to this */
  FIELD_SLACK = 256  /* values before and after a field that a kernel may load, and ignore */
};

/* `depth` Jacobi sweeps, from one field into another. They read `depth` points beyond the region,
 * and points outside `unknowns` keep their values. All kernels give the bits of sweep_plain. */
typedef struct {
  const ferry_device *device;
  const void *from, *source;
  void *to;
  int64_t pitch;
  box unknowns;
  int depth;
  bool backwards; /* a hint: start where the last pass ended, which is still in the cache */
} sweep_task;
typedef void sweep_kernel(const sweep_task *task, box region);

/* The residual g + (neighbours - 4 u) over `region`, which holds only unknowns. */
typedef struct {
  const ferry_device *device;
  const void *field, *source;
  int64_t pitch;
  box region;
  box as_zero;  /* where the field is taken to be zero; usually empty */
  double scale; /* applied before squaring, against overflow and underflow */
} residual_task;

/* A rectangle of a field, as a stretch of a message buffer. */
typedef struct {
  int64_t start; /* in the buffer */
  int64_t first; /* in the field */
  int64_t width, step_x, step_y;
} packed_part;

typedef struct {
  const ferry_device *device;
  const packed_part *parts; /* on the device, in order of `start` */
  int part_count;
  int64_t values;
  void *buffer;
} packing;

typedef struct {
  ferry_type type;
  int size;
  double epsilon, smallest, largest;        /* of the normal numbers */
  sweep_kernel *sweep_plain, *sweep_single; /* depth 1 only */
  sweep_kernel *sweep_team, *sweep_host;
  sweep_kernel *sweep_warp; /* NULL unless built for NVIDIA */
  double (*residual_squared)(const residual_task *task);
  void (*pack)(const packing *plan, void *field, bool unpack);
  void (*clear)(const ferry_device *device, void *field, int64_t pitch, box region);
} kernel_set;

extern const kernel_set kernels_f64, kernels_f32;

#endif
