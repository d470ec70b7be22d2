/* The finest graph, from the stored equation. */
#include "levels.h"

#include "base/hash.h"

/* Beyond a face of the subdomain lie other ranks' points, which are its ghosts one for one; or,
 * round a periodic axis, the rank's own. */
typedef struct {
  const equation *equation;
  tally *tallies; /* of all the subdomain's points */
  int size[AXES];
  int first_ghosts[SIDES]; /* NO_NODE for the rank's own */
  graph graph;
  int *places, *sent;
  float *row_sizes;
} finest_task;

INLINE int number_of(const finest_task *t, run r) {
  return r.x + t->size[0] * (r.y + t->size[1] * r.z);
}

INLINE int number_in_face(const finest_task *t, run r, int axis) {
  return axis == 0 ? r.y + t->size[1] * r.z : r.x + t->size[0] * (axis == 1 ? r.z : r.y);
}

INLINE bool is_at_face(const finest_task *t, run r, int side) {
  return index_along(r, side / 2) == (side % 2 ? t->size[side / 2] - 1 : 0);
}

/* A bit for each side on which the point has an open face to an unknown. */
INLINE unsigned open_faces(const equation *e, const equation_row *point, run r) {
  unsigned faces = 0;
  UNROLLED (int side = 0; side < SIDES; side++) {
    const equation_axis *axis = &e->axis[side / 2];
    int64_t other = point->at + (side % 2 ? axis->stride : -axis->stride);
    bool is_inner = index_along(r, side / 2) != (side % 2 ? axis->last : axis->first);
    faces |= (unsigned)(is_inner && outward(point, side) > 0 &&
                        !signbit(value_at(e->stored, e->type, other)))
             << side;
  }
  return faces;
}

INLINE double excess_of(const equation_row *point, unsigned faces) {
  double excess = point->shift;
  UNROLLED (int side = 0; side < SIDES; side++)
    excess += faces >> side & 1 ? 0 : outward(point, side);
  return point->volume * excess;
}

/* The totals are a digest of the pattern, in sums that are exact. */
INLINE void count_run(const finest_task *t, run r, double *totals) {
  const equation e = *t->equation;
  ALONG (r) {
    tally own = {0};
    if (is_unknown_at(&e, r, offset_of(&e, r))) {
      equation_row point = row_at(&e, r);
      unsigned faces = open_faces(&e, &point, r);
      uint64_t digest = ferry_hash_at(number_of(t, r), 2 * faces + (excess_of(&point, faces) > 0));
      own = (tally){1, 0, __builtin_popcount(faces)};
      totals[0] += (int)(digest >> 40);
      totals[1] += (int)(digest & 0xffffff);
    }
    t->tallies[number_of(t, r)] = own;
  }
  (void)totals;
}

DEFINE_KERNEL(count_nodes, finest_task, count_run, "++")

INLINE int column_toward(const finest_task *t, run r, int side) {
  int a = side / 2, step = a == 0 ? 1 : a == 1 ? t->size[0] : t->size[0] * t->size[1];
  bool is_beyond = is_at_face(t, r, side);
  if (is_beyond && t->first_ghosts[side] != NO_NODE)
    return t->graph.count + t->first_ghosts[side] + number_in_face(t, r, a);
  return t->tallies[number_of(t, r) + (side % 2 ? step : -step) * (is_beyond ? 1 - t->size[a] : 1)]
      .nodes;
}

INLINE void fill_run(const finest_task *t, run r, double *totals) {
  const equation e = *t->equation;
  ALONG (r) {
    tally own = t->tallies[number_of(t, r)];
    bool is_unknown = is_unknown_at(&e, r, offset_of(&e, r));
    UNROLLED (int side = 0; side < SIDES; side++)
      if (t->first_ghosts[side] != NO_NODE && is_at_face(t, r, side))
        t->sent[t->first_ghosts[side] + number_in_face(t, r, side / 2)] =
            is_unknown ? own.nodes : NO_NODE;
    if (!is_unknown)
      continue;
    equation_row point = row_at(&e, r);
    unsigned faces = open_faces(&e, &point, r);
    t->graph.begin[own.nodes] = own.entries;
    UNROLLED (int side = 0; side < SIDES; side++)
      if (faces >> side & 1) {
        t->graph.columns[own.entries] = column_toward(t, r, side);
        t->graph.links[own.entries++] = (float)(point.volume * outward(&point, side));
      }
    if (own.nodes == t->graph.count - 1)
      t->graph.end[own.nodes] = own.entries;
    t->graph.excess[own.nodes] = (float)excess_of(&point, faces);
    t->places[own.nodes] = (int)point.at;
    t->row_sizes[own.nodes] = (float)(point.volume * size_of_row(&e, &point, r));
  }
  (void)totals;
}

DEFINE_KERNEL(fill_nodes, finest_task, fill_run, "")

/* -1 beyond a side of the grid. */
static int rank_beyond(const ferry_grid *grid, int side) {
  const grid_axis *axis = &grid->decomposition.axes[side / 2];
  int64_t point = side % 2 ? grid->subdomain.high[side / 2] : grid->subdomain.low[side / 2] - 1;
  if (box_is_empty(grid->subdomain) ||
      (axis->low != FERRY_PERIODIC && (point < 0 || point >= axis->points)))
    return -1;
  int cell[AXES];
  memcpy(cell, grid->decomposition.cell, sizeof cell);
  cell[side / 2] = ferry_axis_cell(axis, (point + axis->points) % axis->points);
  return ferry_cell_rank(&grid->decomposition, cell);
}

/* Returns the ghosts. */
static int list_faces(const ferry_poisson *s, finest_task *task, neighbour *neighbours,
                      int *count) {
  const ferry_grid *grid = s->fine.grid;
  int ghosts = 0;
  for (int side = 0; side < SIDES; side++) {
    int rank = rank_beyond(grid, side);
    task->size[side / 2] = (int)box_size(grid->subdomain, side / 2);
    task->first_ghosts[side] = rank < 0 || rank == ferry_job_rank(s->job) ? NO_NODE : ghosts;
    if (task->first_ghosts[side] == NO_NODE)
      continue;
    int points = (int)(box_points(grid->subdomain) / task->size[side / 2]);
    neighbours[(*count)++] = (neighbour){rank, side, side ^ 1, points, points};
    ghosts += points;
  }
  return ghosts;
}

static int64_t lay_out_beside_finest(algebraic *h, layout m) {
  int64_t bytes = 4 * (int64_t)h->levels->graph.count;
  int64_t with_ghosts = bytes + 4 * (int64_t)h->levels->ghosts.received;
  h->places = take_bytes(&m, bytes);
  h->row_sizes = take_bytes(&m, bytes);
  h->closed = take_bytes(&m, bytes);
  h->gradients.direction = take_bytes(&m, with_ghosts);
  h->fine.x = take_bytes(&m, with_ghosts);
  return m.bytes;
}

static void allocate_finest(algebraic *h, tally all, const neighbour *neighbours, int count,
                            int ghosts, ferry_error *error) {
  graph_level *l = h->levels;
  *l = (graph_level){{all.nodes}, all.entries, .spacing = 1, .ghosts = {count, ghosts, ghosts}};
  h->count = 1;
  if (plan_ghosts(&l->ghosts, count, ghosts, error)) {
    memcpy(l->ghosts.neighbours, neighbours, (size_t)count * sizeof *neighbours);
    open_ghosts(solver_of(h), &l->ghosts, error);
  }
  int64_t bytes = lay_out_beside_finest(h, (layout){0});
  lay_out_beside_finest(h, (layout){allocate_level(h, l, bytes, error)});
}

bool make_finest(algebraic *h, bool may_keep, ferry_error *error) {
  ferry_poisson *s = solver_of(h);
  graph_level *l = h->levels;
  int64_t points = box_is_empty(s->domain->subdomain) ? 0 : box_points(s->domain->subdomain);
  layout size = {0};
  take_tallies(&size, points);
  finest_task task = {s->equation_on_device, (tally *)scratch_of(h, size.bytes, error)};
  neighbour neighbours[SIDES];
  int count = 0, ghosts = list_faces(s, &task, neighbours, &count);
  if (!ferry_job_agree(s->job, error))
    return false;
  double pattern[2];
  count_nodes(over_box(s, s->domain->subdomain), &task, pattern);
  tally all = scan(s->queue, task.tallies, (int)points, error);
  bool is_same = may_keep && h->count && pattern[0] == h->pattern[0] &&
                 pattern[1] == h->pattern[1] && all.nodes == l->graph.count &&
                 all.entries == l->entries;
  bool keeps = ferry_job_max(s->job, !is_same) == 0;
  memcpy(h->pattern, pattern, sizeof pattern);
  while (!keeps && h->count > 0)
    release_level(h, &h->levels[--h->count]);
  if (!keeps)
    allocate_finest(h, all, neighbours, count, ghosts, error);
  if (!ferry_job_agree(s->job, error))
    return false;
  task.graph = l->graph;
  task.places = h->places;
  task.row_sizes = h->row_sizes;
  task.sent = l->ghosts.nodes_on_device;
  fill_nodes(over_subdomain(s), &task, NULL);
  find_diagonal(s->queue, l);
  number_closed_points(h);
  if (ghosts)
    ferry_queue_fetch(s->queue, l->ghosts.nodes, task.sent, 4 * (int64_t)ghosts, error);
  return keeps;
}
