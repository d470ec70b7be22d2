/* Lists the closed regions, with their points in order, so that sums over them need no atomics and
 * repeat to the bit. Finds out too how weakly any island is anchored. */
#include "state.h"

#include <stdlib.h>

static const double mild_contrast = 1e-3;

void release_regions(ferry_poisson *s) {
  closed_regions *regions = &s->regions;
  free(regions->list);
  free(regions->shared_sums);
  ferry_device_free(s->site.device, regions->places);
  ferry_pinned_free(s->site.device, regions->chunks);
  *regions = (closed_regions){0};
}

/* The share's labels on the host. Each becomes 1 + the number of its region, or stays ANCHORED. */
typedef struct {
  const ferry_poisson *solver;
  piece_label *labels;
  int64_t rows, width;
} label_table;

static int64_t row_start(const label_table *t, int64_t row) {
  int64_t height = box_size(t->solver->division->share, 1);
  return offset_of(&t->solver->equation, (run){0, (int)(row % height), (int)(row / height)});
}

/* A piece's first point comes before its others, which then take the number from there. */
static int64_t number_regions(const label_table *t, const labelling *l) {
  int64_t count = l->shared;
  for (int64_t row = 0; row < t->rows; row++)
    for (int64_t at = row_start(t, row), end = at + t->width; at < end; at++) {
      piece_label label = t->labels[at];
      if (place_of(label) == at) {
        const crossing_piece *crossing = find_crossing(l, label);
        t->labels[at] = (piece_label)(1 + (crossing ? crossing->shared : count++));
      } else if (label != ANCHORED) {
        t->labels[at] = t->labels[place_of(label)];
      }
    }
  return count;
}

static void count_points(const label_table *t, closed_regions *regions) {
  const int64_t *size = t->solver->options.size;
  ferry_box share = t->solver->division->share;
  for (int64_t k = 0; k < regions->count; k++)
    regions->list[k].first = INFINITY;
  for (int64_t row = 0; row < t->rows; row++) {
    const piece_label *labels = t->labels + row_start(t, row);
    int64_t y = share.low[1] + row % box_size(share, 1),
            z = share.low[2] + row / box_size(share, 1);
    for (int64_t x = 0; x < t->width; x++)
      if (labels[x] != ANCHORED && regions->list[labels[x] - 1].points++ == 0)
        regions->list[labels[x] - 1].first =
            (double)(share.low[0] + x + size[0] * (y + size[1] * z));
  }
}

/* Returns the points of all regions. `starts` gets where each region's begin. */
static int64_t cut_into_chunks(const ferry_poisson *s, closed_regions *regions, int64_t *starts,
                               ferry_error *error) {
  int64_t points = 0;
  for (int64_t k = 0; k < regions->count; k++)
    regions->chunk_count += groups_of((int64_t)regions->list[k].points, CHUNK_POINTS);
  region_chunk *next = regions->chunks =
      ferry_pinned_alloc(s->site.device, regions->chunk_count * (int64_t)sizeof *next, error);
  for (int64_t k = 0; next && k < regions->count; k++) {
    starts[k] = points;
    for (int64_t end = points + (int64_t)regions->list[k].points; points < end; next++) {
      *next = (region_chunk){k, points, lesser(end - points, CHUNK_POINTS)};
      points += next->count;
    }
  }
  return points;
}

static void sort_points(const label_table *t, closed_regions *regions, ferry_error *error) {
  const ferry_device *device = t->solver->site.device;
  int64_t *next = ferry_allocate(regions->count, sizeof *next, error);
  int64_t points = next ? cut_into_chunks(t->solver, regions, next, error) : 0;
  int64_t *places = ferry_allocate(points, sizeof *places, error), bytes = 8 * points;
  regions->places = ferry_device_alloc(device, bytes, error);
  for (int64_t row = 0; row < t->rows && points && !error->status; row++)
    for (int64_t at = row_start(t, row), end = at + t->width; at < end; at++)
      if (t->labels[at] != ANCHORED)
        places[next[t->labels[at] - 1]++] = at;
  if (points && !error->status)
    ferry_copy_to_device(device, regions->places, places, bytes, error);
  free(places);
  free(next);
}

static void list_regions(ferry_poisson *s, const labelling *l, ferry_error *error) {
  ferry_box share = s->division->share;
  closed_regions *regions = &s->regions;
  label_table t = {s, .rows = box_is_empty(share) ? 0 : box_size(share, 1) * box_size(share, 2),
                   .width = box_size(share, 0)};
  int64_t length = t.rows ? row_start(&t, t.rows - 1) + t.width : 0;
  if (!(t.labels = ferry_allocate_pages(8 * length, error)))
    return;
  if (!length || ferry_copy_from_device(s->site.device, t.labels, l->labels, 8 * length, error)) {
    *regions = (closed_regions){.exist = true, .count = number_regions(&t, l), .shared = l->shared};
    regions->list = ferry_allocate(regions->count, sizeof(closed_region), error);
    regions->shared_sums = ferry_allocate(regions->shared, sizeof(region_sums), error);
  }
  if (!error->status) {
    count_points(&t, regions);
    sort_points(&t, regions, error);
  }
  free(t.labels);
}

static void take_all_unknowns(ferry_poisson *s, ferry_error *error) {
  s->regions = (closed_regions){.exist = true,
                                .list = ferry_allocate(1, sizeof(closed_region), error),
                                .count = 1,
                                .shared = 1,
                                .shared_sums = ferry_allocate(1, sizeof(region_sums), error)};
}

/* If nothing is anchored, the coarsest level takes care of one region. */
static int64_t loose_regions(const labelling *l) {
  return l->closed - !l->has_anchor;
}

/* Whether more regions come loose than the closed ones, once the weak links are closed too. */
static bool has_islands(ferry_poisson *s, double weak, int64_t closed, ferry_error *error) {
  labelling l;
  bool has = label_regions(s, weak, &l, error) && loose_regions(&l) > closed;
  release_labels(s, &l);
  return has;
}

/* By bisection, to a decade. An iteration soon sees the islands of a mild contrast by itself. */
static double find_weakest_anchor(ferry_poisson *s, int64_t closed, ferry_error *error) {
  double holds = fmax(s->weakest_link, DBL_MIN), fails = mild_contrast;
  if (holds >= fails || !has_islands(s, fails, closed, error))
    return 1;
  while (fails > 10 * holds) {
    double middle = sqrt(holds) * sqrt(fails);
    *(has_islands(s, middle, closed, error) ? &fails : &holds) = middle;
  }
  return holds;
}

bool find_regions(ferry_poisson *s, ferry_error *error) {
  labelling l = {.closed = s->singular, .has_anchor = !s->singular};
  release_regions(s);
  if (s->has_gaps)
    label_regions(s, 0, &l, error);
  if (s->singular && l.closed <= 1)
    take_all_unknowns(s, error);
  else if (l.closed && !error->status)
    list_regions(s, &l, error);
  int64_t closed = loose_regions(&l);
  release_labels(s, &l);
  if (ferry_job_agree(s->job, error))
    s->weakest_anchor = find_weakest_anchor(s, closed, error);
  return !error->status;
}
