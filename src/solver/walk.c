#include "walk.h"

#include "ferry/timer.h"

#include <string.h>

enum { WARP_LANES = 32, CPU_BLOCK = 1024, THREADS_PER_PROCESSOR = 1536 };

static tiling tile(const ferry_device *device, const walk *w, ferry_box box) {
  bool on_gpu = device->kind == FERRY_GPU;
  int axes = w->grid->axes, length = w->length;
  int64_t width = groups_of(box_size(box, 0), w->vector), depth = box_size(box, axes - 1);
  int64_t height = axes == 2 ? 1 : box_size(box, 1), across = on_gpu ? WARP_LANES : CPU_BLOCK;
  while (on_gpu && across / 2 >= width)
    across /= 2;
  int64_t blocks = groups_of(width, across), layer = blocks * across * height;
  if (on_gpu) { /* the second keeps the runs' numbers within 31 bits */
    int64_t filling = layer * depth / ((int64_t)THREADS_PER_PROCESSOR * device->processors);
    length = (int)greater(clamped(filling, 1, length), 1 + (layer * depth >> 30));
  }
  return (tiling){.width = (unsigned)width,
                  .height = (unsigned)height,
                  .depth = (unsigned)depth,
                  .across = (unsigned)across,
                  .blocks = (unsigned)blocks,
                  .length = (unsigned)length,
                  .rows = (unsigned)(blocks * height * groups_of(depth, length)),
                  .low = {(int)box.low[0], (int)box.low[1], (int)box.low[2]},
                  .vector = w->vector,
                  .is_plane = axes == 2};
}

typedef struct {
  const walk *walk;
  ferry_reducing how;
  struct {
    tiling tiles;
    uint64_t task[FERRY_TASK_WORDS];
  } parcel;
} walking;

static ferry_reducing over(walking *w, const ferry_device *device, ferry_box box) {
  ferry_reducing how = w->how;
  how.task = &w->parcel;
  how.task_bytes += sizeof(tiling);
  if (!box_is_empty(box)) {
    const tiling *t = &w->parcel.tiles;
    w->parcel.tiles = tile(device, w->walk, box);
    how.teams = ferry_loop_teams(device, (int64_t)t->rows * t->across, box_points(box));
  }
  return how;
}

static void walk_boxes(void *walker, int part, ferry_queue *queue, const box_set *boxes,
                       ferry_error *error) {
  for (int k = 0; k < boxes->count; k++)
    ferry_queue_reduce(queue, over(walker, queue->device, boxes->boxes[k]), NULL);
  (void)part, (void)error;
}

void walk_with(const walk *w, ferry_reducing how, double *totals) {
  ferry_queue *queue = ferry_job_queue(w->grid->job, 0);
  walking walker = {w, how};
  memcpy(walker.parcel.task, how.task, how.task_bytes);
  halo_overlap pass = {
      .reach = LANES, .work = walk_boxes, .context = &walker, .seconds = w->seconds};
  if (w->halos.exchange && !totals) {
    with_halos(w->grid, w->halos, pass, NULL);
    return;
  }
  if (w->halos.exchange)
    with_halos(w->grid, w->halos, (halo_overlap){.seconds = w->seconds}, NULL);
  how = over(&walker, queue->device, w->box);
  if (!totals || w->totals == QUEUED)
    ferry_queue_reduce(queue, how, totals);
  else
    ferry_queue_totals(queue, how, totals);
  if (totals && w->totals == OF_ALL_RANKS)
    join_ranks(w->grid->job, how.reduction, totals, w->seconds);
}

/* On a GPU, a small subdomain's interior would be done before its rim was even launched. */
void with_halos(const ferry_grid *grid, field_move move, halo_overlap pass, ferry_error *error) {
  const ferry_field *from = &(ferry_field){.type = move.type, .values = (void **)&move.from};
  const ferry_field *to = &(ferry_field){.type = move.type, .values = &move.to};
  pass.load = (exchange_load){&from, &to, 1};
  if (ferry_job_device(grid->job, 0)->kind == FERRY_GPU && box_points(grid->subdomain) < 1 << 19)
    pass.reach = 0;
  ferry_overlap_halos(grid, move.exchange, &pass, error);
}

void join_ranks(const ferry_job *job, ferry_reduction reduction, double *totals, double *seconds) {
  if (ferry_job_ranks(job) == 1)
    return;
  ferry_queue_wait(ferry_job_queue(job, 0), NULL);
  double start = ferry_now();
  ferry_job_reduce(job, reduction, totals);
  *seconds += ferry_now() - start;
}
