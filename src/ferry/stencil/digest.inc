/* What the kernel in single.inc needs of a task in two dimensions, sent with the launch if it fits.
 * There it takes no registers, and a short kernel need not wait for it before its first load. */

/* With the shorter type, that kernel has a fifth fewer instructions. */
#if STENCIL_AXES == 2
typedef int stencil_coordinate;
#else
typedef int64_t stencil_coordinate;
#endif

/* The region along x or y, the part of that which is not fixed, and the part's place in the grid.
 */
typedef struct {
  stencil_coordinate low, high, movable_low, movable_high, first, size;
} stencil_axis;

STENCIL_INLINE stencil_axis stencil_axis_of(const ferry_task *task, int axis) {
  int64_t low = task->region.low[axis], high = task->region.high[axis];
  return (stencil_axis){(stencil_coordinate)low,
                        (stencil_coordinate)high,
                        (stencil_coordinate)stencil_clamp(task->movable.low[axis], low, high),
                        (stencil_coordinate)stencil_clamp(task->movable.high[axis], low, high),
                        (stencil_coordinate)task->first[axis],
                        (stencil_coordinate)task->size[axis]};
}

typedef struct {
  void *from[STENCIL_ALL], *to[STENCIL_CHANGING];
  stencil_axis axes[2];
  int stride, stage;
#ifdef STENCIL_TIME_RULE
  const ferry_step_times *timing;
#endif
  double parameters[STENCIL_PARAMETER_COUNT + !STENCIL_PARAMETER_COUNT];
} stencil_digest;

enum {
  STENCIL_DIGESTS = STENCIL_AXES == 2 && sizeof(stencil_digest) <= sizeof((ferry_call){0}.digest),
  STENCIL_DIGEST_BYTES = STENCIL_DIGESTS ? sizeof(stencil_digest) : 0,
  STENCIL_LONGEST_DIGESTED = 1 << 30
};

/* False if an axis is too long for it. */
static bool stencil_write_digest(const ferry_task *task, ferry_call *call) {
  stencil_digest d = {.axes = {stencil_axis_of(task, 0), stencil_axis_of(task, 1)},
                      .stride = (int)task->stride[1],
                      .stage = task->stage};
  memcpy((void *)d.from, (const void *)task->from, sizeof d.from);
  memcpy((void *)d.to, (const void *)task->to, sizeof d.to);
  memcpy(d.parameters, task->parameters, sizeof d.parameters);
#ifdef STENCIL_TIME_RULE
  d.timing = task->timing;
#endif
  memcpy(call->digest, &d, STENCIL_DIGEST_BYTES);
  return STENCIL_AXES != 2 || stencil_max(task->size[0], task->size[1]) < STENCIL_LONGEST_DIGESTED;
}

/* The compiler keeps only what is read of the results. */
STENCIL_INLINE const ferry_task *stencil_read_digest(const ferry_call *call, ferry_task *task,
                                                     stencil_axis axes[2]) {
  stencil_digest d;
  __builtin_memcpy(&d, call->digest, STENCIL_DIGEST_BYTES);
  STENCIL_UNROLLED (int a = 0; a < 2; a++)
    axes[a] = STENCIL_DIGESTS ? d.axes[a] : stencil_axis_of(call->task, a);
  if (!STENCIL_DIGESTS)
    return call->task;
  STENCIL_UNROLLED (int f = 0; f < STENCIL_ALL; f++) {
    task->from[f] = d.from[f];
    task->to[f] = f < STENCIL_CHANGING ? d.to[f] : d.from[f];
  }
  STENCIL_UNROLLED (int a = 0; a < 3; a++)
    task->size[a] = a < 2 ? d.axes[a].size : 1;
  STENCIL_UNROLLED (int k = 0; k < STENCIL_PARAMETER_COUNT; k++)
    task->parameters[k] = d.parameters[k];
#ifdef STENCIL_TIME_RULE
  task->timing = d.timing;
#else
  task->timing = NULL;
#endif
  task->stride[1] = d.stride;
  task->stage = d.stage;
  return task;
}
