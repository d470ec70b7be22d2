/* A whole multigrid pass in one trip through memory, for NVIDIA GPUs. It is the walk of
 * ferry/stencil/warps.inc with two more stages: a row gets the coarse correction as it is loaded,
 * and the smoothed rows yield their residual, which is restricted without ever being stored. */
#ifdef __clang__
#pragma clang fp contract(on)
#endif
#include "warp_transfer.h"

typedef struct {
  pass_task pass;
  rect region;
  int across, height;    /* of the strips */
  int strips, twin_rise; /* the teams after so many take the region's twin */
  stencil k;
  real per_fine_y, restriction_scale;
  double *squares; /* of each strip's residual; may be NULL */
} warp_task;

/* Takes the next row of a stage's input. Returns the row below it, smoothed, or in the last stage,
 * its residual. */
INLINE vector advance_stage(sweep_state *state, int stage, stencil k, vector north, vector g,
                            const bool *fixed_column, bool fixed_row) {
  vector centre = state->centre, result;
  real west_lane = ferry_from_lane(centre[VECTOR - 1], -1),
       east_lane = ferry_from_lane(centre[0], 1);
#pragma unroll
  for (int c = 0; c < VECTOR; c++) {
    real west = c > 0 ? centre[c - 1] : west_lane,
         east = c < VECTOR - 1 ? centre[c + 1] : east_lane;
    real kept = stage < SMOOTHING ? centre[c] : 0;
    real value = stage < SMOOTHING
                     ? smoothed_point(k, smoothing_weight(stage), centre[c], west, east,
                                      state->south[c], north[c], g[c])
                     : weighted_residual(k, centre[c], west, east, state->south[c], north[c], g[c]);
    result[c] = (fixed_row | fixed_column[c]) ? kept : value;
  }
  *state = (sweep_state){centre, north, g};
  return result;
}

/* The flags are constants wherever this is inlined. Without `prolongs`, u may be NULL. With both,
 * it returns this lane's part of the squared residual. */
INLINE double walk_pass(const warp_task *s, strip_place place, bool prolongs, bool restricts,
                        bool at_edge) {
  const pass_task *p = &s->pass;
  int reach = restricts ? PASS_REACH : SMOOTHING, stages = SMOOTHING + restricts;
  int64_t y0 = place.result.y0, at = y0 * p->pitch + place.x;
  strip_bounds bounds = bounds_of(rect_shifted(place.result, -place.x, -y0),
                                  rect_shifted(p->unknowns, -place.x, -y0), reach, at_edge);
  bool has_field = prolongs || p->u;
  const real *u = has_field ? p->u : p->g, *g = p->g;
  row_reader reader = reader_start(u + at, g + at, p->pitch, reach);
  real *out = (real *)p->out + at - (reach + SMOOTHING) * p->pitch;
  sweep_state states[SMOOTHING + 1] = {0};
  prolonger up = prolongs ? prolonger_start(p, place.x, y0 - reach) : (prolonger){{0}};
  restrictor down = restricts ? restrictor_start(p, place.x, y0 - reach - stages, place.result,
                                                 s->restriction_scale)
                              : (restrictor){{0}};
  double squares = 0;

#pragma nounroll
  for (int turn = -reach; turn < bounds.end; turn += AHEAD) {
#pragma unroll
    for (int slot = 0; slot < AHEAD; slot++) {
      int y = turn + slot;
      vector row = has_field ? reader.u[slot] : (vector){0}, source = s->k.source * reader.g[slot];
      reader_refill(&reader, slot, bounds.end - y);
      if (prolongs)
        row += prolong_row(&up, p, s->per_fine_y);

#pragma unroll
      for (int t = 0; t < stages; t++) {
        vector earlier_source = states[t].source;
        row = advance_stage(&states[t], t, s->k, row, source, bounds.fixed_column,
                            is_fixed_row(&bounds, y - t - 1, at_edge));
        source = earlier_source;
        if (t == SMOOTHING - 1)
          store_row(&bounds, out, row, y - SMOOTHING, at_edge);
      }
#pragma unroll
      for (int c = 0; c < VECTOR; c++) {
        double residual = p->norm_scale * row[c];
        bool counts = (y >= stages) & (y - stages < bounds.height) &
                      (c >= (at_edge ? bounds.first : 0)) & (c < (at_edge ? bounds.last : VECTOR));
        squares += prolongs && restricts && counts ? residual * residual : 0;
      }
      if (restricts)
        restrict_row(&down, p, s->per_fine_y, row);
      out += p->pitch;
    }
  }
  return bounds.first < bounds.last ? squares : 0;
}

INLINE double walk_any_pass(const warp_task *s, strip_place place, bool at_edge) {
  return !s->pass.correction  ? walk_pass(s, place, false, true, at_edge)
         : s->pass.restricted ? walk_pass(s, place, true, true, at_edge)
                              : walk_pass(s, place, true, false, at_edge);
}

INLINE void walk_strip(const warp_task *s) {
  bool is_twin = ferry_lane_team() >= s->strips;
  strip_place place =
      place_strip(rect_shifted(s->region, 0, is_twin ? s->twin_rise : 0), s->pass.unknowns,
                  ferry_lane_team() - (is_twin ? s->strips : 0), s->across, s->height,
                  s->pass.restricted ? PASS_REACH : SMOOTHING);
  double squares = place.at_edge ? walk_any_pass(s, place, true) : walk_any_pass(s, place, false);
  if (s->squares)
    squares = ferry_warp_total('+', squares, WARP);
  if (s->squares && ferry_lane_thread() == 0)
    s->squares[ferry_lane_team()] = squares;
}

FERRY_WARP_KERNEL(TYPED(pass_kernel), warp_task, walk_strip)

/* A pass takes about its waves times the rows that a strip walks, margins included. The coarse
 * levels have few waves, so a partial one matters. Very tall strips end too far apart. */
static int pass_height(const ferry_device *device, int64_t across, int64_t height, int reach) {
  enum { RESIDENT_WARPS = 8, SHORTEST = 4, TALLEST = 200 };
  int64_t wave = (int64_t)RESIDENT_WARPS * device->processors, best = 0, least = INT64_MAX;
  int64_t fewest = groups_of(height, TALLEST);
  for (int64_t up = fewest; up < fewest + wave; up++) {
    int64_t rows = groups_of(height, up);
    int64_t cost = groups_of(across * groups_of(height, rows), wave) * (rows + 2 * (int64_t)reach);
    best = cost < least ? rows : best;
    least = lesser(cost, least);
    if (rows <= SHORTEST || across * (up - fewest) > 2 * wave)
      break;
  }
  return (int)greater(best, 1);
}

/* No field that fits a GPU has 2^31 strips. */
void TYPED(pass_warp)(ferry_queue *queue, const pass_task *task, rect region, int twin_rise,
                      int *strips) {
  int reach = task->restricted ? PASS_REACH : SMOOTHING, rows = region.y1 - region.y0;
  axis_map x = task->x, y = task->y;
  warp_task t = {*task, region, .twin_rise = twin_rise, .k = stencil_of(task),
                 .per_fine_y = 1 / (real)y.fine};
  t.restriction_scale = (real)((double)x.coarse / x.fine * y.coarse / y.fine / t.k.source);
  t.across = (int)groups_of(region.x1 - vector_start(region.x0), strip_width(reach));
  int regions = twin_rise ? 2 : 1;
  t.height = pass_height(queue->device, (int64_t)regions * t.across, rows, reach);
  t.strips = t.across * (int)groups_of(rows, t.height);
  int count = regions * t.strips;
  if (strips && (*strips += count) <= FERRY_MOST_BLOCK_TOTALS)
    t.squares = queue->block_totals + (*strips - count);
  ferry_queue_launch(queue, TYPED(pass_kernel), (ferry_teams){count, WARP}, &t, sizeof t);
}
