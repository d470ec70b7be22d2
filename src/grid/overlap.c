/* Passes over a grid's parts, with their halos out of the way: hidden behind the work on the
 * interior, and on small parts deep enough to last for several passes. */
#include "exchange.h"

#include "ferry/timer.h"

#include <math.h>

/* The passes that one exchange should serve. They work on a part of the halo too, which must cost
 * less than the launches that it saves, and on a CPU never does. A staged message must still arrive
 * within the one pass that hides it. */
static int64_t passes_for_part(const ferry_grid *grid, const grid_part *part, int reach,
                               int point_bytes) {
  enum { MOST_PASSES = 8, PART_TO_HALO = 8, STAGED_BYTES = 1 << 20, HALO_BYTES = 12 << 20 };
  bool staged = grid->options.path == FERRY_HALOS_STAGED;
  int64_t passes = part->device->kind == FERRY_HOST ? 1 : MOST_PASSES, bytes = 0, staged_bytes = 0;
  for (int a = 0; a < grid->axes; a++) {
    const grid_axis *axis = &grid->division.axes[a];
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
  sem_t packed;
  double pack_done, halos_done, interior_done;
} part_progress;

typedef struct {
  const ferry_grid *grid;
  ferry_exchange *halos;
  const halo_overlap *how;
  int margin; /* of the halo, in which this pass works too */
  part_progress *progress;
} overlap;

/* No halo arrives beyond a fixed side. */
static ferry_box grown_part(const overlap *o, int part, int margin) {
  const grid_part *layout = &o->grid->parts[part];
  ferry_box box = layout->box;
  for (int a = 0; a < o->grid->axes; a++) {
    const grid_axis *axis = &o->grid->division.axes[a];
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
  box_set set = {0};
  for (int k = 0; k < count; k++)
    if (!box_is_empty(boxes[k]))
      set.boxes[set.count++] = boxes[k];
  if (set.count && !box_is_empty(o->grid->parts[part].box))
    o->how->work(o->how->context, part, &set, is_rim, error);
}

static void work_on_whole(void *context, int part, ferry_error *error) {
  const overlap *o = context;
  ferry_box whole = grown_part(o, part, o->margin);
  work_on(o, part, &whole, 1, false, error);
}

static void work_on_interior(void *context, int part, ferry_error *error) {
  const overlap *o = context;
  ferry_box inner = grown_part(o, part, -o->how->reach);
  work_on(o, part, &inner, 1, false, error);
}

static void work_on_rim(void *context, int part, ferry_error *error) {
  const overlap *o = context;
  ferry_box rest = grown_part(o, part, o->margin), inner = grown_part(o, part, -o->how->reach);
  ferry_box rims[2 * AXES] = {rest};
  for (int64_t a = AXES - 1; a >= 0 && !box_is_empty(inner); a--) {
    rims[2 * a] = rims[2 * a + 1] = rest;
    rest.low[a] = rims[2 * a].high[a] = inner.low[a];
    rest.high[a] = rims[2 * a + 1].low[a] = inner.high[a];
  }
  work_on(o, part, rims, 2 * AXES, true, error);
}

/* The job's thread keeps MPI moving. Each part has one thread for its halos and rim, and one for
 * its interior, whose kernel would keep the packing kernel off the device if it came first. */
static void play_role(void *context, int thread, ferry_error *error) {
  overlap *o = context;
  if (thread == 0) {
    ferry_exchange_send(o->halos);
    ferry_exchange_receive(o->halos);
    return;
  }
  int part = (thread - 1) / 2;
  part_progress *progress = &o->progress[part];
  if (thread % 2 == 0) {
    ferry_wait_for(&progress->packed, ferry_spin_seconds(o->grid->job));
    work_on_interior(o, part, error);
    progress->interior_done = ferry_now();
    return;
  }
  ferry_exchange_pack(o->halos, part);
  progress->pack_done = ferry_now();
  sem_post(&progress->packed);
  ferry_exchange_copy_out(o->halos, part, error);
  ferry_exchange_unpack(o->halos, part, error);
  progress->halos_done = ferry_now();
  work_on_rim(o, part, error);
}

static double work_beside_halos(overlap *o, ferry_error *error) {
  int parts = o->grid->part_count;
  part_progress progress[FERRY_MOST_DEVICES];
  o->progress = progress;
  for (int part = 0; part < parts; part++)
    sem_init(&progress[part].packed, 0, 0);
  double start = ferry_now(), exposed = 0;
  ferry_exchange_open(o->halos, o->how->fields, o->how->fields, o->how->count);
  ferry_for_parts(o->grid->job, overlap_threads(parts), play_role, o, error);
  for (part_progress *p = progress; p < progress + parts; p++) {
    exposed = fmax(exposed, p->pack_done - start + fmax(p->halos_done - p->interior_done, 0));
    sem_destroy(&p->packed);
  }
  return exposed;
}

/* A CPU needs all its threads for the interior, so there the two take turns. */
static double work_between_halos(overlap *o, bool travels, ferry_error *error) {
  const ferry_grid *grid = o->grid;
  double start = ferry_now();
  ferry_exchange_start(o->halos, o->how->fields, o->how->fields, o->how->count, error);
  double seconds = ferry_now() - start;
  if (travels)
    ferry_for_parts(grid->job, grid->part_count, work_on_interior, o, error);
  start = ferry_now();
  ferry_exchange_finish(o->halos, error);
  seconds += ferry_now() - start;
  ferry_for_parts(grid->job, grid->part_count, travels ? work_on_rim : work_on_whole, o, error);
  return seconds;
}

double ferry_overlap_halos(const ferry_grid *grid, ferry_exchange *halos, const halo_overlap *how,
                           ferry_error *error) {
  overlap o = {.grid = grid, .halos = halos, .how = how};
  bool lasts = how->fresh && *how->fresh >= how->reach;
  if (how->fresh)
    o.margin = *how->fresh =
        ((lasts ? *how->fresh : grid->options.halo) / how->reach - 1) * how->reach;
  if (lasts) {
    ferry_for_parts(grid->job, grid->part_count, work_on_whole, &o, error);
    return 0;
  }
  bool travels = ferry_exchange_travels(halos);
  return travels && grid->parts[0].device->kind != FERRY_HOST
             ? work_beside_halos(&o, error)
             : work_between_halos(&o, travels, error);
}
