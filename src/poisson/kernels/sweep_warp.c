/* Fused sweeps for NVIDIA GPUs, with no memory traffic between the sweeps.
 *
 * A warp walks up a strip of the grid, and each lane holds 16 bytes of every row. Each sweep trails
 * the one before it by a row, and keeps its last two rows in registers; values from the west and
 * the east come by shuffle. Each sweep leaves one more column invalid on both sides, so strips
 * share their margins.
 * At depth 3, loading row 9 yields row 8 of sweep 1, row 7 of sweep 2 and row 6 of the result.
 */
#include "warp_strip.h"

/* One lane's view of its strip: pointers and rectangles count from its first point of the result.
 */
typedef struct {
  const real *u, *g;
  real *out;
  int64_t pitch;
  rect result, unknowns;
} strip;

/* Takes the next row of a sweep's input, and returns the swept row below it. */
WARP_FUNCTION vector advance(sweep_state *sweep, vector north, vector g, const bool *fixed_column,
                             bool fixed_row) {
  vector centre = sweep->centre, swept;
  real west = from_west_lane(centre[VECTOR - 1]), east = from_east_lane(centre[0]);
#pragma unroll
  for (int c = 0; c < VECTOR; c++) {
    real kept = centre[c];
    real value = jacobi_point(c > 0 ? centre[c - 1] : west, c < VECTOR - 1 ? centre[c + 1] : east,
                              sweep->south[c], north[c], g[c]);
    swept[c] = (fixed_row | fixed_column[c]) ? kept : value;
  }
  *sweep = (sweep_state){centre, north, g};
  return swept;
}

/* `depth` and `at_edge` are constants wherever this is inlined. */
WARP_FUNCTION void walk(const strip *s, int depth, bool at_edge) {
  strip_bounds bounds = bounds_of(s->result, s->unknowns, depth, at_edge);
  row_reader reader = reader_start(s->u, s->g, s->pitch, depth);
  real *out = s->out - 2 * (int64_t)depth * s->pitch;
  sweep_state sweeps[MOST_FUSED] = {0};

#pragma nounroll
  for (int turn = -depth; turn < bounds.end; turn += AHEAD) {
#pragma unroll
    for (int slot = 0; slot < AHEAD; slot++) {
      int y = turn + slot;
      vector row = reader.u[slot], source = reader.g[slot];
      reader_refill(&reader, slot, bounds.end - y);
#pragma unroll
      for (int t = 0; t < depth; t++) {
        vector earlier_source = sweeps[t].source;
        row = advance(&sweeps[t], row, source, bounds.fixed_column,
                      is_fixed_row(&bounds, y - t - 1, at_edge));
        source = earlier_source;
      }
      store_row(&bounds, out, row, y - depth, at_edge);
      out += s->pitch;
    }
  }
}

WARP_FUNCTION void walk_either_way(const strip *s, int depth, bool at_edge) {
  if (at_edge)
    walk(s, depth, true);
  else
    walk(s, depth, false);
}

/* The state must be indexed by constants to stay in registers, so each depth has its own code. */
WARP_FUNCTION void walk_any_depth(const strip *s, int depth, bool at_edge) {
  _Static_assert(MOST_FUSED == 10, "one case per depth");
  // clang-format off
  switch (depth) {
  case 2: walk_either_way(s, 2, at_edge); break;
  case 3: walk_either_way(s, 3, at_edge); break;
  case 4: walk_either_way(s, 4, at_edge); break;
  case 5: walk_either_way(s, 5, at_edge); break;
  case 6: walk_either_way(s, 6, at_edge); break;
  case 7: walk_either_way(s, 7, at_edge); break;
  case 8: walk_either_way(s, 8, at_edge); break;
  case 9: walk_either_way(s, 9, at_edge); break;
  default: walk_either_way(s, 10, at_edge); break;
  }
  // clang-format on
}

/* Tall strips waste less on their margins; short ones keep all multiprocessors busy to the end. */
static int strip_height(const ferry_device *device, int64_t across, int64_t height) {
  enum { SHORTEST = 8, TALLEST = 192, STRIPS_PER_MULTIPROCESSOR = 32 };
  int64_t wanted = (int64_t)STRIPS_PER_MULTIPROCESSOR * device->processors;
  int64_t rows = clamped(across * height / wanted, SHORTEST, TALLEST);
  return (int)groups_of(height, groups_of(height, rows));
}

/* For depths from 2 up; sweep_single is quicker for one. */
void TYPED(sweep_warp)(const sweep_task *task, rect region) {
  const real *u = task->from, *g = task->source;
  real *out = task->to;
  /* Scalars travel with the launch; a struct would need a copy of its own. */
  int64_t pitch = task->pitch, x0 = region.x0, x1 = region.x1, y0 = region.y0, y1 = region.y1;
  int64_t west = task->unknowns.x0, east = task->unknowns.x1;
  int64_t south = task->unknowns.y0, north = task->unknowns.y1;

  int depth = task->depth, width = strip_width(depth);
  int across = (int)groups_of(x1 - vector_start(x0), width);
  int height = strip_height(task->device, across, y1 - y0);
  int strips = warp_launch_size(across * groups_of(y1 - y0, height));
  bool backwards = task->backwards;

#pragma omp target teams device(task->device->id) is_device_ptr(u, g, out) num_teams(strips)       \
    thread_limit(WARP)
#pragma omp parallel
  if (ON_WARP) {
    int index = backwards ? strips - 1 - omp_get_team_num() : omp_get_team_num();
    rect unknowns = rect_of(west, east, south, north);
    strip_place place =
        place_strip(rect_of(x0, x1, y0, y1), unknowns, index, across, height, depth);
    int64_t x = place.x, y = place.result.y0, at = y * pitch + x;
    strip mine = {.u = u + at,
                  .g = g + at,
                  .out = out + at,
                  .pitch = pitch,
                  .result = rect_shifted(place.result, -x, -y),
                  .unknowns = rect_shifted(unknowns, -x, -y)};
    walk_any_depth(&mine, depth, place.at_edge);
  }
}
