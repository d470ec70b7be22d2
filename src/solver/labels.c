/* Labels the regions of a stored equation. Each rank joins its own points on the device, by a
 * lock-free union-find with path halving. Then the ranks join their pieces.
 *
 * A link counts as closed if it is `weak` beside the strongest one of either point. That finds the
 * islands: regions that only weak links anchor. */
#include "state.h"

#include "job/job.h"

#include <stdlib.h>

typedef struct {
  const equation *equation;
  piece_label *labels, rank_bits;
  void *strongest; /* a field */
  link_units units;
  double weak;
  piece_label *pairs; /* for the subdomain's first layer along `axis` */
  int axis, pair_stride[AXES];
} label_task;

INLINE void strongest_run(const label_task *t, run r, double *totals) {
  const equation e = *t->equation;
  ALONG (r) {
    equation_row point = row_at(&e, r);
    double strongest = point.is_unknown ? link_range_of(&point, &t->units).strongest : 0;
    store_at(t->strongest, e.type, point.at, point.volume * strongest);
  }
  (void)totals;
}

DEFINE_KERNEL(find_strongest, label_task, strongest_run, "")

INLINE bool is_strong(const label_task *t, const equation *e, double link, int64_t at) {
  return link > 0 && (t->weak == 0 || link >= t->weak * value_at(t->strongest, e->type, at));
}

/* To the neighbour before (-1) or after (1), or to the side. */
INLINE double link_toward(const label_task *t, const equation_row *point, int axis, int way) {
  return point->volume * t->units.along[axis] * (way < 0 ? point->low[axis] : point->high[axis]);
}

/* A point also follows a neighbour for which their link is weak, if for itself it is not. */
INLINE void start_run(const label_task *t, run r, double *totals) {
  const equation e = *t->equation;
  ALONG (r) {
    if (can_skip(&e, r)) {
      t->labels[offset_of(&e, r)] = ANCHORED;
      continue;
    }
    equation_row point = row_at(&e, r);
    bool is_anchored = !point.is_unknown || is_strong(t, &e, point.volume * point.shift, point.at);
    UNROLLED (int a = 0; a < AXES; a++)
      UNROLLED (int way = -1; way <= 1; way += 2) {
        double link = link_toward(t, &point, a, way);
        int64_t other = point.at + way * e.axis[a].stride;
        bool is_held = index_along(r, a) == (way < 0 ? e.axis[a].first : e.axis[a].last) ||
                       signbit(value_at(e.stored, e.type, other));
        is_anchored |=
            is_strong(t, &e, link, point.at) && (is_held || !is_strong(t, &e, link, other));
      }
    t->labels[point.at] = is_anchored ? ANCHORED : t->rank_bits + (piece_label)point.at + 1;
    totals[0] += is_anchored && point.is_unknown;
  }
}

DEFINE_KERNEL(start_labels, label_task, start_run, "+")

/* A parent's label is less than its child's, so any value that a thread may read is an ancestor. */
INLINE piece_label parent_of(const volatile piece_label *labels, piece_label label) {
  return label == ANCHORED ? label : labels[place_of(label)];
}

INLINE piece_label root_halving_path(volatile piece_label *labels, piece_label label) {
  for (piece_label parent = parent_of(labels, label); parent != label;) {
    piece_label grandparent = parent_of(labels, parent);
    if (grandparent != parent)
      labels[place_of(label)] = grandparent;
    label = parent;
    parent = grandparent;
  }
  return label;
}

INLINE void join(piece_label *labels, piece_label one, piece_label other) {
  one = root_halving_path(labels, one);
  other = root_halving_path(labels, other);
  while (one != other) {
    piece_label later = one > other ? one : other;
    other = one > other ? other : one;
    one = __sync_val_compare_and_swap(&labels[place_of(later)], later, other);
    one = one == later ? other : root_halving_path(labels, one);
  }
}

INLINE bool joins_the_one_before(const label_task *t, const equation *e, const equation_row *point,
                                 int axis) {
  double link = link_toward(t, point, axis, -1);
  return is_strong(t, e, link, point->at) &&
         is_strong(t, e, link, point->at - e->axis[axis].stride);
}

INLINE void join_run(const label_task *t, run r, double *totals) {
  const equation e = *t->equation;
  const volatile piece_label *labels = t->labels;
  ALONG (r) {
    if (can_skip(&e, r)) /* what it would join is anchored already */
      continue;
    equation_row point = row_at(&e, r);
    UNROLLED (int a = 0; a < AXES; a++)
      if (index_along(r, a) > 0 && joins_the_one_before(t, &e, &point, a))
        join(t->labels, labels[point.at], labels[point.at - e.axis[a].stride]);
  }
  (void)totals;
}

DEFINE_KERNEL(join_points, label_task, join_run, "")

/* Gives each point its root, and counts the roots. */
INLINE void flatten_run(const label_task *t, run r, double *totals) {
  volatile piece_label *labels = t->labels;
  ALONG (r) {
    int64_t at = offset_of(t->equation, r);
    piece_label root = labels[at];
    while (parent_of(labels, root) != root)
      root = parent_of(labels, root);
    labels[at] = root;
    totals[0] += place_of(root) == at;
  }
}

DEFINE_KERNEL(flatten_labels, label_task, flatten_run, "+")

INLINE void pair_run(const label_task *t, run r, double *totals) {
  const equation e = *t->equation;
  ALONG (r) {
    equation_row point = row_at(&e, r);
    piece_label *pair =
        t->pairs + 2 * ((int64_t)r.x * t->pair_stride[0] + (int64_t)r.y * t->pair_stride[1] +
                        (int64_t)r.z * t->pair_stride[2]);
    pair[0] = pair[1] = ANCHORED;
    UNROLLED (int a = 0; a < AXES; a++)
      if (a == t->axis && e.axis[a].first != 0 && joins_the_one_before(t, &e, &point, a)) {
        pair[0] = t->labels[point.at];
        pair[1] = t->labels[point.at - e.axis[a].stride];
      }
  }
  (void)totals;
}

DEFINE_KERNEL(pair_labels, label_task, pair_run, "")

typedef struct {
  piece_label ends[2];
} label_pair;

static int by_label(const void *a, const void *b) {
  piece_label first = *(const piece_label *)a, second = *(const piece_label *)b;
  return (first > second) - (first < second);
}

static int by_labels(const void *a, const void *b) {
  const piece_label *first = a, *second = b;
  return first[0] != second[0] ? by_label(first, second) : by_label(first + 1, second + 1);
}

/* Returns how many are left. */
static int64_t sort_without_repeats(void *items, int64_t count, size_t size,
                                    int (*compare)(const void *, const void *)) {
  char *first = items;
  int64_t kept = 0;
  qsort(items, (size_t)count, size, compare);
  for (int64_t k = 0; k < count; k++)
    if (!kept || compare(first + (kept - 1) * size, first + k * size) != 0)
      memmove(first + kept++ * size, first + k * size, size);
  return kept;
}

/* The pieces that meet at the subdomain's west, south and bottom faces, for ferry_pinned_free. */
static label_pair *pair_pieces(ferry_poisson *s, label_task task, int64_t *count,
                               ferry_error *error) {
  ferry_box layers[AXES];
  int64_t room = 0;
  for (int a = 0; a < s->axes; a++) {
    layers[a] = s->domain->subdomain;
    layers[a].high[a] = layers[a].low[a] + (s->equation.axis[a].first && !box_is_empty(layers[a]));
    room += box_points(layers[a]);
  }
  label_pair *pairs = ferry_pinned_alloc(s->queue->device, room * (int64_t)sizeof *pairs, error);
  *count = 0;
  for (task.axis = 0; pairs && task.axis < s->axes; task.axis++) {
    ferry_box layer = layers[task.axis];
    label_pair *found = pairs + *count;
    task.pairs = found->ends;
    for (int a = 0, stride = 1; a < AXES; stride *= (int)box_size(layer, a++))
      task.pair_stride[a] = stride;
    pair_labels(over_box(s, layer), &task, NULL);
    if (!ferry_queue_wait(s->queue, error))
      break;
    for (int64_t k = 0; k < box_points(layer); k++) /* most are like the last */
      if (found[k].ends[0] != found[k].ends[1] &&
          (!*count || by_labels(&found[k], &pairs[*count - 1]) != 0))
        pairs[(*count)++] = found[k];
  }
  if (pairs)
    *count = sort_without_repeats(pairs, *count, sizeof *pairs, by_labels);
  return pairs;
}

const crossing_piece *find_crossing(const labelling *l, piece_label label) {
  return bsearch(&label, l->crossing, (size_t)l->crossing_count, sizeof *l->crossing, by_label);
}

/* While pieces are joined, `shared` is the index of a parent. */
static int64_t root_piece(const labelling *l, piece_label label) {
  crossing_piece *pieces = l->crossing;
  int64_t k = find_crossing(l, label) - pieces;
  while (pieces[k].shared != k)
    k = pieces[k].shared = pieces[pieces[k].shared].shared;
  return k;
}

/* The first of them stands for all that is anchored. */
static void join_pieces(labelling *l, const label_pair *pairs, int64_t count, ferry_error *error) {
  crossing_piece *pieces = l->crossing = ferry_allocate(1 + 2 * count, sizeof *pieces, error);
  if (!pieces)
    return;
  for (int64_t k = 0; k < 2 * count; k++)
    pieces[1 + k].label = pairs[k / 2].ends[k % 2];
  l->crossing_count = sort_without_repeats(pieces, 1 + 2 * count, sizeof *pieces, by_label);
  for (int64_t k = 0; k < l->crossing_count; k++)
    pieces[k].shared = k;
  for (int64_t k = 0; k < count; k++) {
    int64_t one = root_piece(l, pairs[k].ends[0]), other = root_piece(l, pairs[k].ends[1]);
    pieces[greater(one, other)].shared = lesser(one, other);
  }
  pieces[0].shared = -1;
  for (int64_t k = 1; k < l->crossing_count; k++)
    pieces[k].shared = pieces[k].shared == k ? l->shared++ : pieces[pieces[k].shared].shared;
  l->closed += l->shared - (l->crossing_count - 1);
}

static void join_pieces_of_ranks(ferry_poisson *s, const label_task *task, labelling *l,
                                 ferry_error *error) {
  ferry_exchange *halos = ferry_exchange_create(s->fine.grid, s->fine.grid, 8, error);
  int64_t count = 0;
  int all_count = 0;
  void *mine = NULL, *all = NULL;
  if (halos) {
    exchange(s, (field_move){halos, FERRY_F64, l->labels, l->labels});
    mine = pair_pieces(s, *task, &count, error);
  }
  if (ferry_gather(s->job, mine, (int)count, sizeof(label_pair), &all, &all_count, error)) {
    ferry_broadcast(s->job, &all_count, sizeof all_count, 0);
    all = all ? all : ferry_allocate(all_count, sizeof(label_pair), error);
  }
  if (ferry_job_agree(s->job, error)) {
    ferry_broadcast(s->job, all, all_count * (int)sizeof(label_pair), 0);
    join_pieces(l, all, all_count, error);
  }
  free(all);
  ferry_pinned_free(s->queue->device, mine);
  ferry_queue_wait(s->queue, error);
  ferry_exchange_destroy(halos);
}

bool label_regions(ferry_poisson *s, double weak, labelling *l, ferry_error *error) {
  layout m = {allocate_fields(s->queue, 8 * field_length(s->fine.grid), error)};
  *l = (labelling){.storage = (piece_label *)m.base};
  if (!ferry_job_agree(s->job, error))
    return false;
  label_task task = {.equation = s->equation_on_device,
                     .labels = l->labels = take_fields(&m, s->fine.grid, 1, 8),
                     .rank_bits = (piece_label)ferry_job_rank(s->job) << PLACE_BITS,
                     .strongest = s->fine.b,
                     .units = s->link_units,
                     .weak = weak};
  double counts[2];
  if (weak > 0) {
    find_strongest(over_subdomain(s), &task, NULL);
    fill_halos(s, task.strongest);
  }
  start_labels(over_subdomain(s), &task, &counts[0]);
  join_points(over_subdomain(s), &task, NULL);
  flatten_labels(over_subdomain(s), &task, &counts[1]);
  l->has_anchor = counts[0] > 0;
  l->closed = (int64_t)counts[1];
  if (l->closed)
    join_pieces_of_ranks(s, &task, l, error);
  return ferry_job_agree(s->job, error);
}

void release_labels(const ferry_poisson *s, labelling *l) {
  ferry_queue_free(s->queue, l->storage);
  free(l->crossing);
  *l = (labelling){0};
}
