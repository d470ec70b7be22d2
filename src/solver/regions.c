/* Lists the closed regions, with their points in order, so that sums over them need no atomics and
 * repeat to the bit. Finds out too how weakly any island is anchored. */
#include "state.h"

#include <stdlib.h>

static const double mild_contrast = 1e-3;

void release_regions(ferry_poisson *s) {
  closed_regions *regions = &s->regions;
  free(regions->list);
  free(regions->sums);
  ferry_queue_free(s->queue, regions->storage);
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

static region_tables lay_out_tables(layout *m, const closed_regions *r, int64_t points) {
  region_tables t = {.places = take_bytes(m, points * (int64_t)sizeof *t.places)};
  t.chunks = take_bytes(m, r->chunk_count * (int64_t)sizeof *t.chunks);
  t.first_chunks = take_bytes(m, (r->count + 1) * (int64_t)sizeof *t.first_chunks);
  t.chunk_sums = take_bytes(m, r->chunk_count * (int64_t)sizeof *t.chunk_sums);
  t.sums = take_bytes(m, r->count * (int64_t)sizeof *t.sums);
  t.amounts = take_bytes(m, r->count * (int64_t)sizeof *t.amounts);
  t.kept_means = take_bytes(m, r->count * (int64_t)sizeof *t.kept_means);
  return t;
}

/* Returns their bytes. */
static int64_t allocate_tables(ferry_queue *queue, closed_regions *regions, int64_t points,
                               ferry_error *error) {
  layout m = {0};
  lay_out_tables(&m, regions, points);
  regions->storage = ferry_device_alloc(queue->device, m.bytes, error);
  regions->tables = lay_out_tables(&(layout){regions->storage}, regions, points);
  regions->sums = ferry_allocate(regions->count, sizeof *regions->sums, error);
  return m.bytes;
}

/* `starts` gets where each region's points begin. */
static void cut_into_chunks(const closed_regions *regions, region_tables t, int64_t *starts) {
  int64_t points = 0, chunk = 0;
  for (int64_t k = 0; k < regions->count; t.first_chunks[++k] = chunk) {
    starts[k] = points;
    for (int64_t end = points + (int64_t)regions->list[k].points; points < end; chunk++) {
      t.chunks[chunk] = (region_chunk){k, points, lesser(end - points, CHUNK_POINTS)};
      points += t.chunks[chunk].count;
    }
  }
}

static void sort_points(const label_table *t, closed_regions *regions, ferry_error *error) {
  int64_t points = 0;
  for (int64_t k = 0; k < regions->count; k++) {
    points += (int64_t)regions->list[k].points;
    regions->chunk_count += groups_of((int64_t)regions->list[k].points, CHUNK_POINTS);
  }
  int64_t bytes = allocate_tables(t->solver->queue, regions, points, error);
  int64_t *next = ferry_allocate(regions->count, sizeof *next, error);
  char *draft = ferry_allocate(bytes, 1, error);
  if (!error->status && next && draft) {
    region_tables tables = lay_out_tables(&(layout){draft}, regions, points);
    cut_into_chunks(regions, tables, next);
    for (int64_t row = 0; row < t->rows; row++)
      for (int64_t at = row_start(t, row), end = at + t->width; at < end; at++)
        if (t->labels[at] != ANCHORED)
          tables.places[next[t->labels[at] - 1]++] = at;
    ferry_queue_put(t->solver->queue, regions->storage, draft, bytes, error);
  }
  free(draft);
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
  if (!length || ferry_queue_fetch(s->queue, t.labels, l->labels, 8 * length, error)) {
    *regions = (closed_regions){
        .exist = true, .are_listed = true, .count = number_regions(&t, l), .shared = l->shared};
    regions->list = ferry_allocate(regions->count, sizeof(closed_region), error);
  }
  if (!error->status) {
    count_points(&t, regions);
    sort_points(&t, regions, error);
  }
  free(t.labels);
}

static void take_all_unknowns(ferry_poisson *s, ferry_error *error) {
  s->regions = (closed_regions){.exist = true,
                                .count = 1,
                                .shared = 1,
                                .list = ferry_allocate(1, sizeof(closed_region), error)};
  allocate_tables(s->queue, &s->regions, 0, error);
}

/* If nothing is anchored, the coarsest level takes care of one region. */
static int64_t loose_regions(const labelling *l) {
  return l->closed - !l->has_anchor;
}

/* How many more regions come loose than the closed ones, once the weak links are closed too. */
static int64_t count_islands(ferry_poisson *s, double weak, int64_t closed, ferry_error *error) {
  labelling l;
  int64_t islands = label_regions(s, weak, &l, error) ? greater(loose_regions(&l) - closed, 0) : 0;
  release_labels(s, &l);
  return islands;
}

/* By bisection, to a decade. An iteration soon sees the islands of a mild contrast by itself. */
static double find_weakest_anchor(ferry_poisson *s, int64_t closed, ferry_error *error) {
  double holds = fmax(s->weakest_link, DBL_MIN), fails = mild_contrast;
  if (holds >= fails || !(s->hardness.islands = count_islands(s, fails, closed, error)))
    return 1;
  while (fails > 10 * holds) {
    double middle = sqrt(holds) * sqrt(fails);
    *(count_islands(s, middle, closed, error) ? &fails : &holds) = middle;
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
