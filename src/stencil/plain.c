/* A level by the kernels that take a point at a time: one near mirrors, one in the regions of
 * regional fields, and the plain one for all the rest. */
#include "launcher.h"

enum { LONGEST = 1 << 30 }; /* side of a launch's box */

/* Points of a slab's plane; and values that are on their way, of which more would push each other
 * out of the L2 cache. */
enum { SLAB_POINTS = 32768, LEAST_SLAB_ROWS = 32, VALUES_AHEAD = 900000 };

/* A warp's accesses start on a line of the cache, but a thin layer gets narrow tiles. */
static void shape_tiles(ferry_point_tiles *t, int axes, unsigned width) {
  enum { TEAM_BITS = __builtin_ctz(FERRY_POINT_THREADS), NARROWEST_BITS = 2, LINE = 32 };
  unsigned wide_bits = axes == 1 ? TEAM_BITS : width > 1 ? 5 : 6;
  t->idle = t->low[0] & (width - 1);
  t->width_bits = wide_bits;
  while (axes > 1 && t->width_bits > NARROWEST_BITS &&
         t->idle + t->size[0] <= width << (t->width_bits - 1))
    t->width_bits--;
  t->height_bits = TEAM_BITS - t->width_bits;
  t->idle = t->width_bits < wide_bits ? t->idle : t->low[0] & (LINE - 1);
  t->sharing = (int)lesser(LINE / 2 / width, 1 << t->width_bits);
}

/* No field that fits a device has 2^31 tiles. */
ferry_point_tiles ferry_tiles_of(const ferry_task *task, ferry_box box, int axes, int width) {
  ferry_point_tiles t = {.stride = {task->stride[1], task->stride[2]},
                         .unwritten = task->unwritten,
                         .stage = task->stage,
                         .all_move = true,
                         .read = task->read_count,
                         .read_reals = task->read_reals};
  for (int a = 0; a < AXES; a++) {
    t.low[a] = box.low[a];
    t.size[a] = (unsigned)box_size(box, a);
    t.place += box.low[a] * (a ? task->stride[a] : 1);
    t.all_move &=
        a >= axes || (box.low[a] >= task->movable.low[a] && box.high[a] <= task->movable.high[a]);
  }
  shape_tiles(&t, axes, (unsigned)width);
  int64_t rows = groups_of(t.size[1], 1 << t.height_bits);
  int64_t slabs =
      axes < 3 ? 1 : groups_of(t.size[1], greater(SLAB_POINTS / t.size[0], LEAST_SLAB_ROWS));
  t.across =
      ferry_divisor_of((unsigned)groups_of(t.idle + t.size[0], (int64_t)width << t.width_bits));
  t.deep = ferry_divisor_of((unsigned)groups_of(rows, slabs));
  t.tall = ferry_divisor_of(t.size[2]);
  t.count = (int)(rounded_up(rows, t.deep.value) * t.across.value * t.size[2]);
  int64_t layer = t.size[0] * (axes < 3 ? 1 : groups_of(t.size[1], slabs));
  t.ahead = (unsigned)groups_of(VALUES_AHEAD, layer * greater(t.read, 1));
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
  const ferry_stencil *stencil = l->launcher->stencil;
  int width = kernel == stencil->code->pairs ? 2 : 1;
  l->call.tiles = ferry_tiles_of(l->task, box, stencil->axes, width);
  ferry_teams teams = device->kind == FERRY_GPU
                          ? ferry_device_teams(device, l->call.tiles.count, FERRY_POINT_THREADS)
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
      run_box(l, l->task->by_pairs ? code->pairs : code->plain, slab);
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
 * kernel. Along x, a GPU's memory moves whole sectors of 32 bytes. */
static void run_near_mirrors(ferry_launcher *l, ferry_queue *queue, ferry_task *task,
                             ferry_call call, ferry_error *error) {
  ferry_task rims = *task;
  ferry_box *rest = &task->region;
  call.tiles = ferry_tiles_of(task, *rest, l->stencil->axes, 1);
  int64_t points = 0;
  for (int k = 0; k < FERRY_MOST_BOXES; k++) {
    int side = FERRY_MOST_BOXES - 1 - k, a = side / 2, layers = l->stencil->radius + 1;
    layers = a == 0 && l->device->kind == FERRY_GPU
                 ? (int)rounded_up(layers, 32 / value_bytes(l->stencil->type))
                 : layers;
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
