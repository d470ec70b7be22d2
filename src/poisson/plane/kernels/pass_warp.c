/* A whole multigrid pass in one trip through memory, for NVIDIA GPUs. It is the walk of
 * ferry/stencil/warps.inc with two more stages: a row gets the coarse correction as it is loaded,
 * and the smoothed rows yield their residual, which is restricted without ever being stored. */
#ifdef __clang__
#pragma clang fp contract(on)
#endif
#include "warp_transfer.h"

typedef struct {
  const real *u, *g; /* a NULL u is zero */
  real *out;
  int64_t pitch;
  rect result, unknowns; /* in the share's coordinates, like x */
  int64_t x;             /* this lane's first column */
  stencil k;
  transfer coarse;
  real per_fine_y, restriction_scale;
  double norm_scale;
} pass_strip;

/* Takes the next row of a stage's input. Returns the row below it, smoothed, or in the last stage,
 * its residual. */
WARP_FUNCTION vector advance_stage(sweep_state *state, int stage, stencil k, vector north, vector g,
                                   const bool *fixed_column, bool fixed_row) {
  vector centre = state->centre, result;
  real west_lane = from_west_lane(centre[VECTOR - 1]), east_lane = from_east_lane(centre[0]);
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
WARP_FUNCTION double walk_pass(const pass_strip *s, bool prolongs, bool restricts, bool at_edge) {
  int reach = restricts ? PASS_REACH : SMOOTHING, stages = SMOOTHING + restricts;
  int64_t y0 = s->result.y0, at = y0 * s->pitch + s->x;
  strip_bounds bounds = bounds_of(rect_shifted(s->result, -s->x, -y0),
                                  rect_shifted(s->unknowns, -s->x, -y0), reach, at_edge);
  bool has_field = prolongs || s->u;
  row_reader reader = reader_start((has_field ? s->u : s->g) + at, s->g + at, s->pitch, reach);
  real *out = s->out + at - (reach + SMOOTHING) * s->pitch;
  sweep_state states[SMOOTHING + 1] = {0};
  prolonger up = prolongs ? prolonger_start(&s->coarse, s->x, y0 - reach) : (prolonger){{0}};
  restrictor down = restricts ? restrictor_start(&s->coarse, s->x, y0 - reach - stages, s->result,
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
        row += prolong_row(&up, &s->coarse, s->per_fine_y);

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
        double residual = s->norm_scale * row[c];
        bool counts = (y >= stages) & (y - stages < bounds.height) &
                      (c >= (at_edge ? bounds.first : 0)) & (c < (at_edge ? bounds.last : VECTOR));
        squares += prolongs && restricts && counts ? residual * residual : 0;
      }
      if (restricts)
        restrict_row(&down, &s->coarse, s->per_fine_y, row);
      out += s->pitch;
    }
  }
  return bounds.first < bounds.last ? squares : 0;
}

WARP_FUNCTION double walk_any_pass(const pass_strip *s, bool at_edge) {
  return !s->coarse.correction  ? walk_pass(s, false, true, at_edge)
         : s->coarse.restricted ? walk_pass(s, true, true, at_edge)
                                : walk_pass(s, true, false, at_edge);
}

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

typedef struct {
  int reach, across, height, count;
} pass_strips;

/* No field that fits a GPU has 2^31 strips. */
static pass_strips pass_strips_of(const ferry_device *device, const transfer *coarse, rect share) {
  pass_strips s = {.reach = coarse->restricted ? PASS_REACH : SMOOTHING};
  s.across = (int)groups_of(share.x1, strip_width(s.reach));
  s.height = pass_height(device, s.across, share.y1, s.reach);
  s.count = s.across * (int)groups_of(share.y1, s.height);
  return s;
}

static void TYPED(launch_pass)(const sweep_task *task, const transfer *coarse, rect share,
                               pass_strips strips, double *parts) {
  const real *u = task->from, *g = task->source, *correction = coarse->correction;
  real *out = task->to, *restricted = coarse->restricted;
  /* Scalars travel with the launch; a struct would need a copy of its own. */
  int64_t pitch = task->pitch, x1 = share.x1, y1 = share.y1;
  int64_t west = task->unknowns.x0, east = task->unknowns.x1;
  int64_t south = task->unknowns.y0, north = task->unknowns.y1;
  int64_t fine_x = coarse->x.fine, coarse_x = coarse->x.coarse, left = coarse->x.fine_first;
  int64_t fine_y = coarse->y.fine, coarse_y = coarse->y.coarse, bottom = coarse->y.fine_first;
  int64_t coarse_left = coarse->x.coarse_first, coarse_bottom = coarse->y.coarse_first;
  int64_t coarse_pitch = coarse->pitch, stored_x0 = coarse->stored.x0;
  int64_t stored_x1 = coarse->stored.x1, stored_y1 = coarse->stored.y1;
  stencil k = stencil_of(task);
  real kx = k.x, ky = k.y, kg = k.source, per_fine_y = 1 / (real)fine_y;
  real scale = (real)((double)coarse_x / (double)fine_x * (double)coarse_y / (double)fine_y / kg);
  double norm_scale = task->scale / kg;
  int across = strips.across, height = strips.height;

#pragma omp target teams device(task->device->id)                                                  \
    is_device_ptr(u, g, out, correction, restricted, parts) num_teams(strips.count)                \
    thread_limit(WARP)
#pragma omp parallel
  if (FERRY_ON_WARPS) {
    rect unknowns = rect_of(west, east, south, north);
    strip_place place = place_strip(rect_of_size(x1, y1), unknowns, ferry_lane_team(), across,
                                    height, restricted ? PASS_REACH : SMOOTHING);
    transfer below = {
        .x = {.fine = fine_x, .coarse = coarse_x, .fine_first = left, .coarse_first = coarse_left},
        .y = {.fine = fine_y,
              .coarse = coarse_y,
              .fine_first = bottom,
              .coarse_first = coarse_bottom},
        .pitch = coarse_pitch,
        .stored = rect_of(stored_x0, stored_x1, 0, stored_y1),
        .correction = correction,
        .restricted = restricted};
    pass_strip mine = {.u = u,
                       .g = g,
                       .out = out,
                       .pitch = pitch,
                       .result = place.result,
                       .unknowns = unknowns,
                       .x = place.x,
                       .k = {kx, ky, kg},
                       .coarse = below,
                       .per_fine_y = per_fine_y,
                       .restriction_scale = scale,
                       .norm_scale = norm_scale};
    double squares = place.at_edge ? walk_any_pass(&mine, true) : walk_any_pass(&mine, false);
    for (int distance = WARP / 2; parts && distance > 0; distance /= 2)
      squares += ferry_from_lane(squares, distance);
    if (parts && ferry_lane_thread() == 0)
      parts[ferry_lane_team()] = squares;
  }
}

static double *room_for_parts(const sweep_task *task, pass_strips strips) {
  return strips.count <= task->most_parts ? task->parts : NULL;
}

static double sum_of_parts(const double *parts, int count) {
  double sum = parts ? 0 : NAN;
  for (int k = 0; parts && k < count; k++)
    sum += parts[k];
  return sum;
}

#ifndef WARP_MODEL
double TYPED(pass_warp)(const sweep_task *task, const transfer *coarse, rect share) {
  pass_strips strips = pass_strips_of(task->device, coarse, share);
  TYPED(launch_pass)(task, coarse, share, strips, room_for_parts(task, strips));
  return sum_of_parts(room_for_parts(task, strips), strips.count);
}
#endif
