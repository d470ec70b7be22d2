/* The grid's device code. Each kernel serves both types, on which all its threads branch alike.
 * Scalars travel with a launch; a struct would need a copy of its own. */
#include "grid.h"

void ferry_zero(const ferry_device *device, void *memory, int64_t bytes) {
  typedef int zeros __attribute__((vector_size(16), may_alias));
  zeros *vectors = memory;
  int64_t count = bytes / (int64_t)sizeof(zeros);
  ferry_teams teams = ferry_device_teams(device, groups_of(count, 1024), 256);
#pragma omp target teams distribute parallel for device(device->id) is_device_ptr(vectors)         \
    num_teams(teams.count) thread_limit(teams.size)
  for (int64_t k = 0; k < count; k++)
    vectors[k] = (zeros){0};
}

/* A box is cut into stretches of its rows, so that few points cost a division. A CPU's thread takes
 * adjacent points; a GPU's threads interleave theirs. */
enum { GPU_STRETCH = 8, CPU_STRETCH = 4096 };

typedef struct {
  int64_t x, end, step, y, z;
} stretch;

static int64_t stretches_per_row(const ferry_device *device, int64_t width) {
  return device->kind == FERRY_GPU ? lesser(rounded_up(groups_of(width, GPU_STRETCH), 32), width)
                                   : groups_of(width, CPU_STRETCH);
}

static inline stretch stretch_of(int64_t index, int64_t per_row, bool interleaved, int64_t width,
                                 int64_t height) {
  int64_t row = index / per_row, k = index - row * per_row, z = row / height;
  return (stretch){.x = interleaved ? k : k * CPU_STRETCH,
                   .end = interleaved ? width : lesser((k + 1) * CPU_STRETCH, width),
                   .step = interleaved ? per_row : 1,
                   .y = row - z * height,
                   .z = z};
}

void ferry_copy_box(const ferry_device *device, grid_view to, grid_view from, ferry_box box) {
  void *out = to.values;
  const void *in = from.values;
  ferry_type to_type = to.type, from_type = from.type;
  bool interleaved = device->kind == FERRY_GPU;
  int64_t to_y = to.stride[1], to_z = to.stride[2], from_y = from.stride[1],
          from_z = from.stride[2];
  int64_t to_x = to.stride[0], from_x = from.stride[0];
  int64_t width = box_size(box, 0), height = box_size(box, 1);
  int64_t per_row = stretches_per_row(device, width), count = per_row * height * box_size(box, 2);

#pragma omp target teams distribute parallel for device(device->id) is_device_ptr(in, out)         \
    thread_limit(ferry_loop_threads(device, box_points(box)))
  for (int64_t k = 0; k < count; k++) {
    stretch s = stretch_of(k, per_row, interleaved, width, height);
    for (int64_t x = s.x; x < s.end; x += s.step) {
      double value = value_at(in, from_type, x * from_x + s.y * from_y + s.z * from_z);
      if (to_type == FERRY_F32)
        ((float *)out)[x * to_x + s.y * to_y + s.z * to_z] = (float)value;
      else
        ((double *)out)[x * to_x + s.y * to_y + s.z * to_z] = value;
    }
  }
}

static inline int64_t piece_of(const grid_piece *pieces, int64_t count, int64_t point) {
  int64_t first = 0, last = count - 1;
  while (first < last) {
    int64_t middle = (first + last + 1) >> 1;
    if (pieces[middle].start <= point)
      first = middle;
    else
      last = middle - 1;
  }
  return first;
}

static inline int64_t place_in_field(const grid_piece *piece, int64_t point) {
  int64_t within = point - piece->start, row = within / piece->width, z = row / piece->height;
  return piece->first + (within - row * piece->width) * piece->step[0] +
         (row - z * piece->height) * piece->step[1] + z * piece->step[2];
}

typedef struct {
  int64_t from, to; /* the point's indices in the fields */
  char *block;      /* from the next field's values on */
  int64_t lane;
  bool is_kept;
} point_move;

static inline void move_value(point_move *m, const char *from, char *to, int64_t size,
                              bool unpack) {
  const char *source = unpack ? m->block + m->lane * size : from + m->from * size;
  char *target = m->is_kept || unpack ? to + m->to * size : m->block + m->lane * size;
  if (size == sizeof(float))
    *(float *)target = *(const float *)source;
  else
    *(double *)target = *(const double *)source;
  if (!m->is_kept)
    m->block += PACKED_BLOCK * size;
}

/* All pieces in one launch, for up to four fields: `skipped` bytes of a point come before them.
 * Strided copies by omp_target_memcpy_rect are thousands of times slower. */
enum { FIELDS_PER_LAUNCH = 4 };
static void pack_fields(const grid_packing *how, void *const *from, void *const *to,
                        const int *sizes, int64_t skipped) {
  const grid_piece *pieces = how->list.pieces, *targets = how->kept_targets;
  int64_t count = how->list.count, points = how->list.points, kept = how->kept;
  int64_t pinned_low = how->pinned_points.begin, pinned_high = pinned_low + how->pinned_points.size;
  int64_t point_bytes = how->point_bytes;
  char *buffer = how->buffer, *pinned = how->pinned;
  void *from0 = from[0], *from1 = from[1], *from2 = from[2], *from3 = from[3];
  void *to0 = to[0], *to1 = to[1], *to2 = to[2], *to3 = to[3];
  int size0 = sizes[0], size1 = sizes[1], size2 = sizes[2], size3 = sizes[3];
  bool unpack = how->unpack;

#pragma omp target teams distribute parallel for device(how->device->id)                           \
    is_device_ptr(pieces, targets, buffer, pinned, from0, from1, from2, from3, to0, to1, to2, to3) \
    thread_limit(ferry_loop_threads(how->device, points))
  for (int64_t k = unpack ? kept : 0; k < points; k++) {
    int64_t index = piece_of(pieces, count, k), lane = k % PACKED_BLOCK;
    if (k >= pieces[index].start + pieces[index].points)
      continue;
    point_move m = {.from = place_in_field(&pieces[index], k), .lane = lane};
    m.is_kept = !unpack && k < kept;
    m.to = m.is_kept ? place_in_field(&targets[index], k) : m.from;
    if (!m.is_kept)
      m.block = (k >= pinned_low && k < pinned_high ? pinned + (k - lane - pinned_low) * point_bytes
                                                    : buffer + (k - lane - kept) * point_bytes) +
                skipped * PACKED_BLOCK;
    move_value(&m, from0, to0, size0, unpack);
    if (size1)
      move_value(&m, from1, to1, size1, unpack);
    if (size2)
      move_value(&m, from2, to2, size2, unpack);
    if (size3)
      move_value(&m, from3, to3, size3, unpack);
  }
}

void ferry_pack(const grid_packing *how) {
  for (int first = 0; first < how->field_count; first += FIELDS_PER_LAUNCH) {
    void *from[FIELDS_PER_LAUNCH] = {0}, *to[FIELDS_PER_LAUNCH] = {0};
    int sizes[FIELDS_PER_LAUNCH] = {0};
    int64_t skipped = 0;
    for (int k = 0; k < first; k++)
      skipped += value_bytes(how->from[k]->type);
    for (int k = 0; k < lesser(how->field_count - first, FIELDS_PER_LAUNCH); k++) {
      sizes[k] = value_bytes(how->from[first + k]->type);
      from[k] = how->unpack ? NULL : how->from[first + k]->values[how->part];
      to[k] = how->unpack || how->kept ? how->to[first + k]->values[how->part] : NULL;
    }
    pack_fields(how, from, to, sizes, skipped);
  }
}

ferry_totals ferry_box_totals(const ferry_device *device, grid_view view, ferry_box box,
                              const team_sums *sums) {
  enum { SUM, MOST, MINUS_LEAST, TOTALS };
  enum { TEAM = SUMMING_TEAM };
  const void *values = view.values;
  ferry_type type = view.type;
  bool interleaved = device->kind == FERRY_GPU;
  int64_t width = box_size(box, 0), height = box_size(box, 1);
  int64_t step_y = view.stride[1], step_z = view.stride[2];
  int64_t per_row = stretches_per_row(device, width), count = per_row * height * box_size(box, 2);
  ferry_teams teams = ferry_cooperating_teams(
      device, lesser(groups_of(count, TEAM), (int64_t)PARTS_PER_PROCESSOR * device->processors),
      TEAM);
  double *part_totals = sums->on_device, totals[TOTALS];
  int parts = teams.count;

#pragma omp target teams device(device->id) is_device_ptr(values, part_totals) num_teams(parts)    \
    thread_limit(teams.size)
  {
    double shared[TOTALS][TEAM];
#if defined __NVPTX__ || defined __AMDGCN__ /* a CPU has no such memory, and would say so */
#pragma omp allocate(shared) allocator(omp_pteam_mem_alloc)
#endif
#pragma omp parallel
    for (int part = omp_get_team_num(); part < parts; part += omp_get_num_teams()) {
      double mine[TOTALS] = {0, -INFINITY, -INFINITY};
      for (int64_t first = (int64_t)part * TEAM; first < count; first += (int64_t)parts * TEAM)
        for (int64_t k = first + omp_get_thread_num(); k < lesser(first + TEAM, count);
             k += omp_get_num_threads()) {
          stretch s = stretch_of(k, per_row, interleaved, width, height);
          for (int64_t x = s.x; x < s.end; x += s.step) {
            double value = value_at(values, type, x + s.y * step_y + s.z * step_z);
            mine[SUM] += value;
            mine[MOST] = larger_or_nan(mine[MOST], value);
            mine[MINUS_LEAST] = larger_or_nan(mine[MINUS_LEAST], -value);
          }
        }
      team_totals_leave(shared, mine, TOTALS, 1, part_totals + (int64_t)TOTALS * part);
    }
  }
  team_totals_collect(sums, device, parts, TOTALS, 1, totals);
  return (ferry_totals){totals[SUM], -totals[MINUS_LEAST], totals[MOST]};
}
