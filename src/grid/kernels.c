/* The grid's device code. Each kernel serves all types, on which all its threads branch alike. */
#include "grid.h"

typedef int sixteen_bytes __attribute__((vector_size(16), may_alias));
typedef uint64_t any_eight __attribute__((may_alias));
typedef uint32_t any_four __attribute__((may_alias));

typedef struct {
  sixteen_bytes *vectors;
  int64_t count;
} zeroing;

FERRY_INLINE void zero_vectors(const zeroing *z) {
  FERRY_FOR_EACH (k, z->count)
    z->vectors[k] = (sixteen_bytes){0};
}

FERRY_KERNEL(zeroer, zeroing, zero_vectors)

void ferry_zero(ferry_queue *queue, void *memory, int64_t bytes) {
  zeroing z = {memory, bytes / 16};
  ferry_queue_launch(queue, zeroer, ferry_loop_teams(queue->device, groups_of(z.count, 8), z.count),
                     &z, sizeof z);
}

/* A box is cut into stretches of its rows, so that few points cost a division. A CPU's thread takes
 * adjacent points; a GPU's threads interleave theirs. */
enum { GPU_STRETCH = 8, CPU_STRETCH = 4096 };

typedef struct {
  grid_view to, from;
  int64_t width, height, per_row, stretches;
} box_task;

typedef struct {
  int64_t x, end, step, y, z;
} stretch;

static box_task task_for(const ferry_device *device, grid_view to, grid_view from, ferry_box box) {
  box_task t = {to, from, box_size(box, 0), box_size(box, 1)};
  t.per_row = device->kind == FERRY_GPU
                  ? lesser(rounded_up(groups_of(t.width, GPU_STRETCH), 32), t.width)
                  : groups_of(t.width, CPU_STRETCH);
  t.stretches = t.per_row * t.height * box_size(box, 2);
  return t;
}

FERRY_INLINE stretch stretch_of(const box_task *t, int64_t index) {
  int64_t row = index / t->per_row, k = index - row * t->per_row, z = row / t->height;
  return (stretch){.x = FERRY_ON_GPU ? k : k * CPU_STRETCH,
                   .end = FERRY_ON_GPU ? t->width : lesser((k + 1) * CPU_STRETCH, t->width),
                   .step = FERRY_ON_GPU ? t->per_row : 1,
                   .y = row - z * t->height,
                   .z = z};
}

FERRY_INLINE int64_t index_in(const grid_view *view, stretch s) {
  return s.x * view->stride[0] + s.y * view->stride[1] + s.z * view->stride[2];
}

FERRY_INLINE double value_in(const grid_view *view, stretch s) {
  return view->type == FERRY_U8 ? ((const uint8_t *)view->values)[index_in(view, s)]
                                : value_at(view->values, view->type, index_in(view, s));
}

FERRY_INLINE void store_in(const grid_view *view, stretch s, double value) {
  if (view->type == FERRY_U8)
    ((uint8_t *)view->values)[index_in(view, s)] = (uint8_t)value;
  else
    store_at(view->values, view->type, index_in(view, s), value);
}

/* The loads come first, so that they are all under way at once. */
FERRY_INLINE void copy_on_gpu(const box_task *t, stretch s) {
  double values[GPU_STRETCH];
  stretch at = s;
  FERRY_PRAGMA(GCC unroll 8)
  for (int k = 0; k < GPU_STRETCH; k++, at.x += at.x + s.step < s.end ? s.step : 0)
    values[k] = t->from.values ? value_in(&t->from, at) : 0;
  FERRY_PRAGMA(GCC unroll 8)
  for (int k = 0; k < GPU_STRETCH && s.x < s.end; k++, s.x += s.step)
    store_in(&t->to, s, values[k]);
}

FERRY_INLINE void copy_stretches(const box_task *t) {
  FERRY_FOR_EACH (k, t->stretches)
    if (FERRY_ON_GPU)
      copy_on_gpu(t, stretch_of(t, k));
    else
      for (stretch s = stretch_of(t, k); s.x < s.end; s.x += s.step)
        store_in(&t->to, s, t->from.values ? value_in(&t->from, s) : 0);
}

FERRY_KERNEL(box_copier, box_task, copy_stretches)

void ferry_copy_box(ferry_queue *queue, grid_view to, grid_view from, ferry_box box) {
  box_task t = task_for(queue->device, to, from, box);
  ferry_queue_launch(queue, box_copier,
                     ferry_loop_teams(queue->device, t.stretches, box_points(box)), &t, sizeof t);
}

#define BOX_TOTALS ((ferry_reduction){"+<>"})

FERRY_INLINE void total_stretches(const box_task *t, ferry_one_of block, double *totals) {
  FERRY_FOR_BLOCKS_SHARE (k, t->stretches, block)
    for (stretch s = stretch_of(t, k); s.x < s.end; s.x += s.step) {
      double value = value_in(&t->from, s);
      FERRY_FOR_TOTALS (n, BOX_TOTALS)
        totals[n] = ferry_joined(BOX_TOTALS.signs[n], totals[n], value);
    }
}

FERRY_REDUCING_KERNEL(box_totaller, box_task, total_stretches, BOX_TOTALS, )

void ferry_box_totals(ferry_queue *queue, grid_view view, ferry_box box, double totals[3]) {
  box_task t = task_for(queue->device, view, view, box);
  ferry_teams teams = ferry_loop_teams(queue->device, t.stretches, box_points(box));
  ferry_queue_totals(queue, (ferry_reducing){box_totaller, BOX_TOTALS, teams, &t, sizeof t},
                     totals);
}

/* All pieces in one launch, for a few fields. Strided copies by omp_target_memcpy_rect are
 * thousands of times slower. */
enum { FIELDS_PER_LAUNCH = 6 };

typedef struct {
  grid_packing how;
  const int64_t *alarm;
  int64_t when;
  const char *from[FIELDS_PER_LAUNCH];
  char *to[FIELDS_PER_LAUNCH];
  short skipped;                          /* the bytes of a point that come before these fields */
  unsigned char sizes[FIELDS_PER_LAUNCH]; /* 0 after the last */
  unsigned char sides[FIELDS_PER_LAUNCH];
} packing_task;

FERRY_INLINE int64_t piece_of(const grid_packing *how, int64_t point) {
  int64_t first = 0, last = how->piece_count - 1;
  while (first < last) {
    int64_t middle = (first + last + 1) >> 1;
    if (how->pieces[middle].start <= point)
      first = middle;
    else
      last = middle - 1;
  }
  return first;
}

typedef struct {
  int64_t x, y, z;
} piece_index;

FERRY_INLINE piece_index index_in_piece(const grid_piece *piece, int64_t point) {
  int64_t within = point - piece->start, row = within / piece->width, z = row / piece->height;
  return (piece_index){within - row * piece->width, row - z * piece->height, z};
}

FERRY_INLINE int64_t place_in_field(const grid_piece *piece, piece_index at) {
  return piece->first + at.x * piece->step[0] + at.y * piece->step[1] + at.z * piece->step[2];
}

FERRY_INLINE uint64_t bits_at(const char *place, int size) {
  return size == 8   ? *(const any_eight *)place
         : size == 4 ? *(const any_four *)place
                     : (uint8_t)*place;
}

FERRY_INLINE void set_bits(char *place, int size, uint64_t bits) {
  if (size == 8)
    *(any_eight *)place = bits;
  else if (size == 4)
    *(any_four *)place = (uint32_t)bits;
  else
    *place = (char)bits;
}

FERRY_INLINE char *packed_block(const grid_packing *how, const grid_piece *piece, int64_t point) {
  int64_t first = point - point % PACKED_BLOCK, pinned = first - how->pinned_points.begin;
  if (piece->mailbox)
    return piece->mailbox + (first - piece->mailbox_start) * how->point_bytes;
  return pinned >= 0 && pinned < how->pinned_points.size
             ? how->pinned + pinned * how->point_bytes
             : how->buffer + (first - how->first_by_message) * how->point_bytes;
}

/* The loads come first, so that they are all under way at once. */
FERRY_INLINE void move_point(const packing_task *t, int64_t point) {
  const grid_packing *how = &t->how;
  int64_t index = piece_of(how, point), before = t->skipped;
  const grid_piece *piece = &how->pieces[index];
  int sizes[FIELDS_PER_LAUNCH], packed[FIELDS_PER_LAUNCH], any = 0;
  FERRY_PRAGMA(GCC unroll 6)
  for (int f = 0; f < FIELDS_PER_LAUNCH; before += t->sizes[f++]) {
    any |= sizes[f] = piece->beyond & ~t->sides[f] ? 0 : t->sizes[f];
    packed[f] = (int)(before * PACKED_BLOCK + point % PACKED_BLOCK * sizes[f]);
  }
  if (!any || point >= piece->start + piece->points)
    return;
  bool is_kept = point < how->kept;
  piece_index at = index_in_piece(piece, point);
  int64_t from = place_in_field(piece, at);
  int64_t to = is_kept ? place_in_field(&how->kept_targets[index], at) : from;
  char *block = is_kept ? NULL : packed_block(how, piece, point);
  uint64_t bits[FIELDS_PER_LAUNCH] = {0};
  // NOLINTBEGIN(clang-analyzer-core.NullDereference): unpacking skips the kept points
  FERRY_PRAGMA(GCC unroll 6)
  for (int f = 0; f < FIELDS_PER_LAUNCH; f++)
    if (sizes[f])
      bits[f] = bits_at(how->unpack ? block + packed[f] : t->from[f] + from * sizes[f], sizes[f]);
  FERRY_PRAGMA(GCC unroll 6)
  for (int f = 0; f < FIELDS_PER_LAUNCH; f++)
    if (sizes[f])
      set_bits(is_kept || how->unpack ? t->to[f] + to * sizes[f] : block + packed[f], sizes[f],
               bits[f]);
  // NOLINTEND(clang-analyzer-core.NullDereference)
}

FERRY_INLINE void move_points(const packing_task *t) {
  int64_t first = t->how.unpack ? t->how.kept : 0;
  if (!t->alarm || *t->alarm == 0 || *t->alarm >= t->when)
    FERRY_FOR_EACH (k, t->how.points - first)
      move_point(t, first + k);
}

FERRY_KERNEL(packer, packing_task, move_points)

int ferry_point_bytes(const ferry_field *const *fields, int count) {
  int bytes = 0;
  for (int k = 0; k < count; k++)
    bytes += value_bytes(fields[k]->type);
  return bytes;
}

void ferry_pack(ferry_queue *queue, grid_packing how, const exchange_load *load, int part) {
  for (int first = 0; first < load->count; first += FIELDS_PER_LAUNCH) {
    packing_task t = {how, load->alarms ? load->alarms[part] : NULL, load->when,
                      .skipped = (short)ferry_point_bytes(load->from, first)};
    for (int k = 0; k < lesser(load->count - first, FIELDS_PER_LAUNCH); k++) {
      t.sizes[k] = (unsigned char)value_bytes(load->from[first + k]->type);
      t.sides[k] = load->sides ? load->sides[first + k] : UCHAR_MAX;
      t.from[k] = how.unpack ? NULL : load->from[first + k]->values[part];
      t.to[k] = how.unpack || how.kept ? load->to[first + k]->values[part] : NULL;
    }
    ferry_queue_launch(queue, packer, ferry_loop_teams(queue->device, how.points, how.points), &t,
                       sizeof t);
  }
}
