/* Passes over a grid's parts, with their halos out of the way: hidden behind the work on the
 * interior, and on small parts deep enough to last for several passes. */
#include "exchange.h"

/* The passes that one exchange should serve. They work on a part of the halo too, which must cost
 * less than the launches that it saves, and on a CPU never does. A staged message must still arrive
 * within the one pass that hides it. */
static int64_t passes_for_part(const ferry_grid *grid, const grid_part *part, int reach,
                               int point_bytes) {
  enum { MOST_PASSES = 8, PART_TO_HALO = 8, STAGED_BYTES = 1 << 20, HALO_BYTES = 7 << 20 };
  bool is_one_node = ferry_job_node(grid->job)->ranks == ferry_job_ranks(grid->job);
  bool staged = !grid->paths.direct && !(grid->paths.by_node && is_one_node);
  int64_t passes = part->queue->device->kind == FERRY_HOST ? 1 : MOST_PASSES, bytes = 0,
          staged_bytes = 0;
  for (int a = 0; a < grid->axes; a++) {
    const grid_axis *axis = &grid->decomposition.axes[a];
    int64_t size = box_size(part->box, a);
    if (size == axis->points && axis->low == FERRY_FIXED && axis->high == FERRY_FIXED)
      continue;
    int64_t both_sides = 2 * box_points(part->box) / size * reach * point_bytes;
    passes = lesser(passes, size / reach / PART_TO_HALO);
    bytes += both_sides;
    staged_bytes += staged && (axis->ranks > 1 || axis->loopback) ? both_sides : 0;
  }
  return bytes ? lesser(passes, lesser(HALO_BYTES / bytes, STAGED_BYTES / greater(staged_bytes, 1)))
               : 1;
}

void ferry_deepen_halo(ferry_grid *grid, int reach, int point_bytes) {
  int64_t passes = INT64_MAX;
  for (int k = 0; k < grid->part_count; k++)
    if (!box_is_empty(grid->parts[k].box))
      passes = lesser(passes, passes_for_part(grid, &grid->parts[k], reach, point_bytes));
  ferry_job_combine(grid->job, &passes, 1, MPI_INT64_T, MPI_MIN);
  if (passes * reach > grid->options.halo)
    ferry_grid_set_halo(grid, (int)passes * reach);
}

typedef struct {
  const ferry_grid *grid;
  const halo_overlap *how;
  int margin; /* of the halo, in which this pass works too */
} overlap;

/* No halo arrives beyond a fixed side. */
static ferry_box grown_part(const overlap *o, int part, int margin) {
  const grid_part *layout = &o->grid->parts[part];
  ferry_box box = layout->box;
  for (int a = 0; a < o->grid->axes; a++) {
    const grid_axis *axis = &o->grid->decomposition.axes[a];
    if (axis->low != FERRY_FIXED)
      box.low[a] -= margin;
    else if (box.low[a] > 0)
      box.low[a] = greater(box.low[a] - margin, 0);
    if (axis->high != FERRY_FIXED)
      box.high[a] += margin;
    else if (box.high[a] < axis->points)
      box.high[a] = lesser(box.high[a] + margin, axis->points);
  }
  return box_from(box, layout->box.low);
}

static void work_on(const overlap *o, int part, const ferry_box *boxes, int count, bool is_rim,
                    ferry_error *error) {
  const grid_part *layout = &o->grid->parts[part];
  box_set set = {0};
  for (int k = 0; k < count; k++)
    if (!box_is_empty(boxes[k]))
      set.boxes[set.count++] = boxes[k];
  if (set.count && !box_is_empty(layout->box) && o->how->work)
    o->how->work(o->how->context, part, is_rim ? layout->queue->partner : layout->queue, &set,
                 error);
}

static void work_on_whole(void *context, int part, ferry_error *error) {
  const overlap *o = context;
  ferry_box whole = grown_part(o, part, o->margin);
  work_on(o, part, &whole, 1, false, error);
}

/* Where a rim follows it along x, it ends with a whole vector. */
static ferry_box interior_of(const overlap *o, int part) {
  ferry_box inner = grown_part(o, part, -o->how->reach);
  if (inner.high[0] < box_size(o->grid->parts[part].box, 0))
    inner.high[0] &= -4;
  return inner;
}

static void work_on_interior(void *context, int part, ferry_error *error) {
  ferry_box inner = interior_of(context, part);
  work_on(context, part, &inner, 1, false, error);
}

static void work_on_rim(void *context, int part, ferry_error *error) {
  const overlap *o = context;
  ferry_box rest = grown_part(o, part, o->margin), inner = interior_of(o, part);
  ferry_box rims[2 * AXES] = {rest};
  for (int64_t a = AXES - 1; a >= 0 && !box_is_empty(inner); a--) {
    rims[2 * a] = rims[2 * a + 1] = rest;
    rest.low[a] = rims[2 * a].high[a] = inner.low[a];
    rest.high[a] = rims[2 * a + 1].low[a] = inner.high[a];
  }
  work_on(o, part, rims, 2 * AXES, true, error);
}

/* On a stream, the clock costs as much as a small kernel, so there it samples the exchanges. */
typedef struct {
  ferry_queue *queue;
  double *seconds, weight;
} stopwatch;

static stopwatch stopwatch_for(const ferry_exchange *x, double *seconds) {
  enum { SAMPLED = 16 };
  ferry_queue *queue = x->travels && seconds ? x->endpoints[0].queue : NULL;
  bool samples = queue && queue->kind == FERRY_QUEUE_STREAM && x->number >= SAMPLED / 2;
  return (stopwatch){samples && x->number % SAMPLED ? NULL : queue, seconds, samples ? SAMPLED : 1};
}

static void start_lap(stopwatch watch) {
  if (watch.queue)
    ferry_queue_start_lap(watch.queue);
}

static void end_lap(stopwatch watch) {
  if (watch.queue)
    ferry_queue_end_lap(watch.queue, watch.seconds, watch.weight);
}

/* Packing comes first, since the interior's kernel would keep it off the device. If that kernel
 * blocks, the messages must be on their way too. */
static void work_beside_halos(overlap *o, ferry_exchange *x, stopwatch watch, ferry_error *error) {
  const ferry_grid *grid = o->grid;
  bool blocks = grid->parts[0].queue->kind == FERRY_QUEUE_BLOCKING;
  ferry_exchange_pack(x, o->how->load, true);
  if (blocks)
    ferry_exchange_send(x);
  end_lap(watch);
  ferry_for_parts(grid->job, grid->part_count, work_on_interior, o, error);
  start_lap(watch);
  if (!blocks)
    ferry_exchange_send(x);
  ferry_exchange_finish(x);
  if (watch.queue)
    ferry_queue_follow(watch.queue);
  end_lap(watch);
  ferry_for_parts(grid->job, grid->part_count, work_on_rim, o, error);
  for (int part = 0; part < grid->part_count; part++)
    ferry_queue_follow(grid->parts[part].queue);
}

void ferry_overlap_halos(const ferry_grid *grid, ferry_exchange *halos, const halo_overlap *how,
                         ferry_error *error) {
  overlap o = {grid, how, how->margin};
  bool lasts = !halos || (how->fresh && *how->fresh >= how->reach);
  if (how->fresh)
    o.margin = *how->fresh =
        ((lasts ? *how->fresh : grid->options.halo) / how->reach - 1) * how->reach;
  if (!lasts) {
    stopwatch watch = stopwatch_for(halos, how->seconds);
    start_lap(watch);
    if (halos->travels && how->reach && grid->part_count) {
      work_beside_halos(&o, halos, watch, error);
      return;
    }
    ferry_exchange_start(halos, how->load, false);
    ferry_exchange_finish(halos);
    end_lap(watch);
  }
  ferry_for_parts(grid->job, grid->part_count, work_on_whole, &o, error);
}
