/* A level by the kernels that take a point at a time: one near mirrors, one in the regions of
 * regional fields, and the plain one for all the rest. */
#include "launcher.h"

enum { LONGEST = 1 << 30 }; /* side of a launch's box */

/* A warp's accesses start on a line of the cache, but a thin layer gets narrow tiles. No field that
 * fits a device has 2^31 tiles. */
ferry_point_tiles ferry_tiles_of(const ferry_task *task, ferry_box box, int axes) {
  enum { TEAM_BITS = __builtin_ctz(FERRY_TEAM_THREADS), WIDE_BITS = 6, NARROWEST_BITS = 3 };
  ferry_point_tiles t = {.stride = {task->stride[1], task->stride[2]},
                         .unwritten = task->unwritten,
                         .width_bits = axes == 1 ? TEAM_BITS : WIDE_BITS,
                         .depth = box_size(box, 2) > 1 ? 2 : 1,
                         .stage = task->stage,
                         .all_move = true};
  for (int a = 0; a < AXES; a++) {
    t.low[a] = box.low[a];
    t.size[a] = (unsigned)box_size(box, a);
    t.place += box.low[a] * (a ? task->stride[a] : 1);
    t.all_move &=
        a >= axes || (box.low[a] >= task->movable.low[a] && box.high[a] <= task->movable.high[a]);
  }
  while (axes > 1 && t.width_bits > NARROWEST_BITS && t.size[0] <= 1U << (t.width_bits - 1))
    t.width_bits--;
  t.height_bits = TEAM_BITS - t.width_bits - (t.depth == 2);
  t.idle = t.width_bits < WIDE_BITS ? 0 : box.low[0] & 31;
  t.across = ferry_divisor_of((unsigned)groups_of(t.idle + t.size[0], 1 << t.width_bits));
  t.deep = ferry_divisor_of((unsigned)groups_of(t.size[1], 1 << t.height_bits));
  t.count = (int)(groups_of(t.size[2], t.depth) * t.across.value * t.deep.value);
  return t;
}

typedef struct {
  ferry_launcher *launcher;
  ferry_queue *queue;
  const ferry_task *task;
  ferry_call call;
  ferry_error *error;
  ferry_region regions[FERRY_MOST_STENCIL_FIELDS]; /* empty, but for regional fields */
} level;

/* On a CPU, fewer points are worth a thread if each has more to read. */
static ferry_teams teams_for(const ferry_launcher *l, int64_t points) {
  return ferry_loop_teams(l->device, points, points * l->stencil->field_count * l->stencil->radius);
}

static void run_box(level *l, ferry_device_kernel *kernel, ferry_box box) {
  const ferry_device *device = l->launcher->device;
  l->call.tiles = ferry_tiles_of(l->task, box, l->launcher->stencil->axes);
  ferry_teams teams = device->kind == FERRY_GPU
                          ? ferry_device_teams(device, l->call.tiles.count, FERRY_TEAM_THREADS)
                          : teams_for(l->launcher, box_points(box));
  ferry_run_kernel(l->launcher, l->queue, kernel, teams, l->task, l->call, l->error);
}

/* Returns whether the box's first layer along that axis is in a region, and cuts the box off at the
 * next end of one. */
static bool cut_at_regions(const level *l, int axis, ferry_box *box) {
  int64_t first = l->task->first[axis], at = first + box->low[axis];
  int64_t inside_until = at, outside_until = first + box->high[axis];
  for (const ferry_region *r = l->regions; r < l->regions + l->launcher->stencil->field_count; r++)
    for (int k = 0; k < 2 && r->axis == axis; k++)
      if (r->low[k] <= at)
        inside_until = greater(inside_until, r->high[k]);
      else if (r->low[k] < r->high[k])
        outside_until = lesser(outside_until, r->low[k]);
  box->high[axis] =
      lesser(box->high[axis], (inside_until > at ? inside_until : outside_until) - first);
  return inside_until > at;
}

/* The box meets no region across a higher axis. */
// NOLINTNEXTLINE(misc-no-recursion): once for each axis
static void run_by_regions(level *l, int axis, ferry_box box) {
  const struct ferry_stencil_code *code = l->launcher->stencil->code;
  while (!box_is_empty(box)) {
    ferry_box slab = box;
    slab.high[axis] = lesser(box.high[axis], box.low[axis] + LONGEST);
    if (cut_at_regions(l, axis, &slab))
      run_box(l, code->in_regions, slab);
    else if (axis == 0)
      run_box(l, code->plain, slab);
    else
      run_by_regions(l, axis - 1, slab);
    box.low[axis] = slab.high[axis];
  }
}

void ferry_run_points(ferry_launcher *launcher, ferry_queue *queue, const ferry_task *task,
                      ferry_call call, ferry_error *error) {
  level l = {launcher, queue, task, call, error};
  if (launcher->stencil->code->find_regions)
    launcher->stencil->code->find_regions(task, l.regions);
  run_by_regions(&l, launcher->stencil->axes - 1, task->region);
}

/* Takes the layers whose reads may meet a mirror off the task's region, and gives them to their own
 * kernel. */
static void run_near_mirrors(ferry_launcher *l, ferry_queue *queue, ferry_task *task,
                             ferry_call call, ferry_error *error) {
  ferry_task rims = *task;
  ferry_box *rest = &task->region;
  int64_t points = 0;
  for (int k = 0; k < FERRY_MOST_BOXES; k++) {
    int side = FERRY_MOST_BOXES - 1 - k, a = side / 2, layers = l->stencil->radius + 1;
    ferry_box rim = *rest;
    int64_t edge = (side % 2 ? task->size[a] - layers : layers) - task->first[a];
    edge = clamped(edge, rest->low[a], rest->high[a]);
    if (a >= l->stencil->axes || task->sides[side] == FERRY_FIXED ||
        task->sides[side] == FERRY_PERIODIC)
      rim = (ferry_box){0};
    else if (side % 2)
      rest->high[a] = rim.low[a] = edge;
    else
      rest->low[a] = rim.high[a] = edge;
    rims.strips[k] = (ferry_strips){rim, .end = (int)(points += box_points(rim))};
  }
  if (points)
    ferry_run_kernel(l, queue, l->stencil->code->near_mirrors, teams_for(l, points), &rims, call,
                     error);
}

void ferry_run_plain(ferry_launcher *launcher, ferry_queue *queue, ferry_task *task,
                     const box_set *boxes, ferry_call call, ferry_error *error) {
  for (int k = 0; k < boxes->count; k++) {
    task->region = boxes->boxes[k];
    if (launcher->stencil->code->near_mirrors)
      run_near_mirrors(launcher, queue, task, call, error);
    ferry_run_points(launcher, queue, task, call, error);
  }
}
