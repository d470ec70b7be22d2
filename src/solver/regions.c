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

/* A point of a closed region. On the host, its label becomes 1 + the number of that region, or
 * ANCHORED if another rank's piece turns out to be. */
typedef struct {
  int64_t place;
  piece_label label;
} closed_point;

/* Few points are in closed regions, so the device picks them out, by stretches of the field. */
enum { STRETCH = 256 };

typedef struct {
  const equation *equation;
  const piece_label *labels;
  int64_t *starts; /* of each stretch's points; without room for those, their count */
  closed_point *points;
  int64_t width, height, rows;
} picking;

INLINE void pick_points(const picking *t) {
  int64_t per_row = groups_of(t->width, STRETCH);
  FERRY_FOR_EACH (k, per_row * t->rows) {
    int64_t row = k / per_row, x = k % per_row * STRETCH, next = t->points ? t->starts[k] : 0;
    int64_t at =
        offset_of(t->equation, (run){(int)x, (int)(row % t->height), (int)(row / t->height)});
    for (int64_t end = at + lesser(STRETCH, t->width - x); at < end; at++) {
      if (t->points && t->labels[at] != ANCHORED)
        t->points[next] = (closed_point){at, t->labels[at]};
      next += t->labels[at] != ANCHORED;
    }
    t->starts[k] = next;
  }
}

FERRY_KERNEL(point_picker, picking, pick_points)

typedef struct {
  closed_point *points; /* pinned, in the order of their places */
  int64_t count;
} point_list;

static point_list list_closed_points(const ferry_poisson *s, const labelling *l,
                                     ferry_error *error) {
  const ferry_device *device = s->queue->device;
  ferry_box subdomain = s->domain->subdomain;
  picking t = {s->equation_on_device, l->labels, .width = box_size(subdomain, 0),
               .height = box_size(subdomain, 1),
               .rows =
                   box_is_empty(subdomain) ? 0 : box_size(subdomain, 1) * box_size(subdomain, 2)};
  int64_t stretches = groups_of(t.width, STRETCH) * t.rows;
  ferry_teams teams = ferry_loop_teams(device, stretches, t.width * t.rows);
  point_list list = {0};
  if (stretches &&
      (t.starts = ferry_pinned_alloc(device, stretches * (int64_t)sizeof *t.starts, error))) {
    ferry_queue_launch(s->queue, point_picker, teams, &t, sizeof t);
    bool are_counted = ferry_queue_wait(s->queue, error);
    for (int64_t k = 0; are_counted && k < stretches; k++) {
      list.count += t.starts[k];
      t.starts[k] = list.count - t.starts[k];
    }
  }
  if (list.count &&
      (t.points = ferry_pinned_alloc(device, list.count * (int64_t)sizeof *t.points, error)))
    ferry_queue_launch(s->queue, point_picker, teams, &t, sizeof t);
  list.count = ferry_queue_wait(s->queue, error) && t.points ? list.count : 0;
  list.points = t.points;
  ferry_pinned_free(device, t.starts);
  return list;
}

static int by_place(const void *a, const void *b) {
  int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
  return (first > second) - (first < second);
}

/* A piece's first point comes before its others, which then take the number from there. */
static int64_t number_regions(point_list list, const labelling *l) {
  int64_t count = l->shared;
  const closed_point *first = list.points;
  for (closed_point *p = list.points; p && p < list.points + list.count; p++) {
    int64_t place = place_of(p->label);
    if (place == p->place) {
      const crossing_piece *crossing = find_crossing(l, p->label);
      p->label = (piece_label)(1 + (crossing ? crossing->shared : count++));
    }
    if (place != first->place)
      first = place == p->place
                  ? p
                  : bsearch(&place, list.points, (size_t)(p - list.points), sizeof *p, by_place);
    p->label = first->label;
  }
  return count;
}

static void count_points(const ferry_poisson *s, point_list list, closed_regions *regions) {
  const int64_t *size = s->options.size, *low = s->domain->subdomain.low;
  for (int64_t k = 0; k < regions->count; k++)
    regions->list[k].first = INFINITY;
  for (const closed_point *p = list.points; p && p < list.points + list.count; p++)
    if (p->label != ANCHORED && regions->list[p->label - 1].points++ == 0) {
      run at = point_at(&s->equation, p->place);
      regions->list[p->label - 1].first =
          (double)(low[0] + at.x + size[0] * (low[1] + at.y + size[1] * (low[2] + at.z)));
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

static void sort_points(ferry_queue *queue, point_list list, closed_regions *regions,
                        ferry_error *error) {
  int64_t points = 0;
  for (int64_t k = 0; k < regions->count; k++) {
    points += (int64_t)regions->list[k].points;
    regions->chunk_count += groups_of((int64_t)regions->list[k].points, CHUNK_POINTS);
  }
  int64_t bytes = allocate_tables(queue, regions, points, error);
  int64_t *next = ferry_allocate(regions->count, sizeof *next, error);
  char *draft = ferry_allocate(bytes, 1, error);
  if (!error->status && next && draft) {
    region_tables tables = lay_out_tables(&(layout){draft}, regions, points);
    cut_into_chunks(regions, tables, next);
    for (const closed_point *p = list.points; p && p < list.points + list.count; p++)
      if (p->label != ANCHORED)
        tables.places[next[p->label - 1]++] = p->place;
    ferry_queue_put(queue, regions->storage, draft, bytes, error);
  }
  free(draft);
  free(next);
}

static void list_regions(ferry_poisson *s, const labelling *l, ferry_error *error) {
  closed_regions *regions = &s->regions;
  point_list list = list_closed_points(s, l, error);
  if (!error->status) {
    *regions = (closed_regions){
        .exist = true, .are_listed = true, .count = number_regions(list, l), .shared = l->shared};
    regions->list = ferry_allocate(regions->count, sizeof(closed_region), error);
  }
  if (!error->status) {
    count_points(s, list, regions);
    sort_points(s->queue, list, regions, error);
  }
  ferry_pinned_free(s->queue->device, list.points);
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
