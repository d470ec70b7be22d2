/* One algorithm for every halo, of any width and through any side: along each axis, the points that
 * a part needs fall into runs that lie within the grid, and a piece is one run of each axis. */
#include "grid.h"

/* Consecutive points that the receiver needs along an axis. */
typedef struct {
  int64_t at, length; /* `at` may lie beyond a side */
  int64_t source;     /* the point of the grid that `at` stands for */
  int step;           /* the way in which that moves as `at` rises; 0 beyond a fixed side */
} run;

static run fold(const grid_axis *axis, int64_t at) {
  int64_t n = axis->points;
  run r = {.at = at, .source = axis->low == FERRY_PERIODIC ? (at % n + n) % n : at, .step = 1};
  while (r.step && (r.source < 0 || r.source >= n)) {
    ferry_side side = r.source < 0 ? axis->low : axis->high;
    int beyond = side == FERRY_MIRRORED_AT_FACE || n == 1; /* the mirror lies half a point out */
    r.source = r.source < 0 ? -beyond - r.source : 2 * (n - 1) + beyond - r.source;
    r.step = side == FERRY_FIXED ? 0 : -r.step;
  }
  r.length = r.step > 0 ? n - r.source : r.step < 0 ? r.source + 1 : 1;
  return r;
}

static int64_t layers_of(const grid_route *route, int a) {
  return greater(route->to->halo[a] - route->spared, 0);
}

/* The first run from `at` on that the sender has, and that stays on one side of the receiver's
 * ends. Its length is 0 after the last. */
static run next_run(const grid_route *route, int a, int64_t at) {
  int64_t low = route->receiver.low[a], high = route->receiver.high[a];
  int64_t end = high + layers_of(route, a), first = route->sender.low[a];
  int64_t last = route->sender.high[a] - 1;
  while (at < end) {
    run r = fold(&route->to->decomposition.axes[a], at);
    int64_t length = lesser(r.length, (at < low ? low : at < high ? high : end) - at);
    int64_t skipped = greater(r.step > 0 ? first - r.source : r.source - last, 0);
    int64_t kept = lesser(length, 1 + (r.step > 0 ? last - r.source : r.source - first)) - skipped;
    if (r.step && kept > 0)
      return (run){.at = at + skipped,
                   .length = kept,
                   .source = r.source + skipped * r.step,
                   .step = r.step};
    at += length;
  }
  return (run){0};
}

static void append(const grid_route *route, const run *runs, bool as_sender, const int64_t *stride,
                   piece_list *list) {
  grid_piece piece = {.start = list->points,
                      .points = runs[0].length * runs[1].length * runs[2].length,
                      .width = runs[0].length,
                      .height = runs[1].length};
  for (int a = 0; a < AXES; a++) {
    const grid_axis *axis = &route->to->decomposition.axes[a];
    int side = axis->loopback ? (runs[a].at >= axis->points) - (runs[a].at < 0) : 0;
    if (route->beyond && route->beyond[a] != side)
      return;
    piece.first += stride[a] * (as_sender ? runs[a].source - route->sender.low[a]
                                          : runs[a].at - route->receiver.low[a]);
    piece.step[a] = stride[a] * (as_sender ? runs[a].step : 1);
    piece.beyond |= (runs[a].at < route->receiver.low[a]     ? 1U
                     : runs[a].at >= route->receiver.high[a] ? 2U
                                                             : 0)
                    << 2 * a;
  }
  if (!piece.beyond && route->same_grid)
    return;
  if (list->pieces)
    list->pieces[list->count] = piece;
  list->count++;
  list->points += piece.points;
}

void ferry_route_list(const grid_route *route, bool as_sender, const int64_t *stride,
                      piece_list *list) {
  run first[AXES], r[AXES];
  for (int a = 0; a < AXES; a++)
    first[a] = next_run(route, a, route->receiver.low[a] - layers_of(route, a));
  for (r[2] = first[2]; r[2].length; r[2] = next_run(route, 2, r[2].at + r[2].length))
    for (r[1] = first[1]; r[1].length; r[1] = next_run(route, 1, r[1].at + r[1].length))
      for (r[0] = first[0]; r[0].length; r[0] = next_run(route, 0, r[0].at + r[0].length))
        append(route, r, as_sender, stride, list);
}

/* The first cell from `cell` on that comes near the points from `low` up to `high`, or their
 * periodic images. A mirror brings nothing nearer than it is anyway. */
static int next_cell_near(const grid_axis *axis, bool periodic, int64_t low, int64_t high,
                          int cell) {
  int found = axis->ranks;
  for (int image = -periodic; image <= periodic && cell < axis->ranks; image++) {
    int first = (int)greater(ferry_axis_cell(axis, low + image * axis->points), cell);
    if (ferry_axis_cut(axis, first) < high + image * axis->points &&
        ferry_axis_cut(axis, first + 1) > low + image * axis->points)
      found = (int)lesser(found, first);
  }
  return found;
}

typedef struct {
  const grid_decomposition *decomposition;
  const grid_axis *sides;
  ferry_box near;
} cell_search;

static int next_cell(const cell_search *s, int a, int cell) {
  return next_cell_near(&s->decomposition->axes[a], s->sides[a].low == FERRY_PERIODIC,
                        s->near.low[a], s->near.high[a], cell);
}

void ferry_cells_near(const grid_decomposition *decomposition, const grid_axis *sides,
                      ferry_box box, const int *reach,
                      void (*visit)(void *context, const int *cell), void *context) {
  cell_search s = {decomposition, sides, box};
  for (int a = 0; a < AXES; a++) { /* at a mirror, an empty part's halo reaches one further */
    s.near.low[a] -= (int64_t)reach[a] + 1;
    s.near.high[a] += (int64_t)reach[a] + 1;
  }
  const grid_axis *axes = decomposition->axes;
  int c[AXES];
  for (c[2] = next_cell(&s, 2, 0); c[2] < axes[2].ranks; c[2] = next_cell(&s, 2, c[2] + 1))
    for (c[1] = next_cell(&s, 1, 0); c[1] < axes[1].ranks; c[1] = next_cell(&s, 1, c[1] + 1))
      for (c[0] = next_cell(&s, 0, 0); c[0] < axes[0].ranks; c[0] = next_cell(&s, 0, c[0] + 1))
        visit(context, c);
}
