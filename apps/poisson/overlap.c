#include "overlap.h"

/* Consecutive points that a receiver needs along one axis, and that one part owns. */
typedef struct {
  int64_t at, length; /* in the receiver's local coordinates */
  int owner;          /* -1 beyond a Dirichlet end */
  int64_t source;     /* the first point, in the owner's local coordinates */
  int step;
  bool in_share;
} run;

typedef struct {
  const axis *from;
  int64_t first, size; /* the receiver's share */
  int halo;
} need;

static need need_of(const axis *from, const axis *to, int part, int halo) {
  return (need){from, to->cuts[part], to->cuts[part + 1] - to->cuts[part], halo};
}

/* The longest run from `at` that stays on one side of the share's ends; empty after the last. */
static run run_at(const need *n, int64_t at) {
  int64_t end = at < 0 ? 0 : at < n->size ? n->size : n->size + n->halo;
  run r = {at, lesser(1, end - at), -1, .in_share = at >= 0 && at < n->size};
  int64_t point = axis_fold(n->from, n->first + at, &r.step);
  if (point >= 0) {
    r.owner = axis_owner(n->from, point);
    r.source = point - n->from->cuts[r.owner];
    r.length = lesser(end - at, r.step > 0 ? n->from->cuts[r.owner + 1] - point : r.source + 1);
  }
  return r;
}

static void append(route r, bool as_sender, run x, run y, part_list *list) {
  int64_t pitch = as_sender ? r.from->pitch : r.to->pitch;
  if (list->parts)
    list->parts[list->count] =
        as_sender ? (packed_part){list->values, y.source * pitch + x.source, x.length, x.step,
                                  y.step * pitch}
                  : (packed_part){list->values, y.at * pitch + x.at, x.length, 1, pitch};
  list->count++;
  list->values += x.length * y.length;
}

void overlap_list(route r, bool as_sender, part_list *list) {
  const grid *from = r.from, *to = r.to;
  if (r.receiver >= to->x.parts * to->y.parts)
    return;
  need across = need_of(&from->x, &to->x, r.receiver % to->x.parts, to->halo);
  need up = need_of(&from->y, &to->y, r.receiver / to->x.parts, to->halo);

  for (run y = run_at(&up, -to->halo); y.length; y = run_at(&up, y.at + y.length)) {
    if (y.owner != r.sender / from->x.parts)
      continue;
    for (run x = run_at(&across, -to->halo); x.length; x = run_at(&across, x.at + x.length))
      if (x.owner == r.sender % from->x.parts && !(from == to && x.in_share && y.in_share))
        append(r, as_sender, x, y, list);
  }
}
