/* One level, with a point for each thread, or a pair of them along x. It loads only what the stage
 * reads, and stores only what that sets, so it can work in place. */

/* A pair halves the work on addresses. Four points, or more fields, cost too many registers. */
enum {
  STENCIL_FIELDS_SET = STENCIL_CHANGING - STENCIL_REGIONAL_COUNT,
  STENCIL_HAS_PAIRS =
      !STENCIL_HAS_BLOCKS && sizeof(real) == sizeof(float) && STENCIL_FIELDS_SET <= 12
};

typedef real stencil_pair __attribute__((vector_size(2 * sizeof(real)), may_alias));

/* Each has a kernel of its own, so that its registers are not the other points' loss. */
typedef enum {
  STENCIL_PLAIN,
  STENCIL_BY_PAIRS,
  STENCIL_IN_REGIONS,
  STENCIL_NEAR_MIRRORS
} stencil_manner;

STENCIL_INLINE int stencil_width_of(stencil_manner manner) {
  return manner == STENCIL_BY_PAIRS ? 2 : 1;
}

/* For the fields that a point keeps, but that go to other memory. Returns whether one is not
 * finite. */
STENCIL_INLINE bool stencil_carry_over(const ferry_task *task, ferry_fields_mask fields,
                                       int64_t place, int stage) {
  bool blown = false;
  STENCIL_ROLLED (; fields; fields &= fields - 1) {
    int f = __builtin_ctzll(fields);
    real value = stencil_is_temporary(f) && stage == 0 ? 0 : STENCIL_GLOBAL(&task->from[f])[place];
    STENCIL_GLOBAL(&task->to[f])[place] = value;
    blown |= !stencil_is_finite(value);
  }
  return blown;
}

/* The point in that column, of those from `at` on. */
STENCIL_INLINE point stencil_point_in_box(stencil_view *view, const ferry_call *call,
                                          stencil_index at, int64_t place, int column,
                                          stencil_manner manner) {
  const ferry_task *task = call->task;
  point p = stencil_point_at(view, task, stencil_step(call), at.x + column, at.y, at.z);
  if (manner == STENCIL_PLAIN || manner == STENCIL_BY_PAIRS)
    stencil_leave_regions(view);
  STENCIL_BY_FIELD
  for (int f = 0; f < STENCIL_ALL; f++) {
    if (stencil_is_mask(f))
      view->bytes[f] = STENCIL_GLOBAL_AS(uint8_t, &task->from[f]) + place;
    else if (!stencil_is_regional(f))
      view->at[f] = STENCIL_GLOBAL(&task->from[f]) + place;
    view->dy[f] = STENCIL_AXES > 1 ? call->tiles.stride[0] : 0;
    view->dz[f] = STENCIL_AXES > 2 ? call->tiles.stride[1] : 0;
  }
  p.stencil_block.by_vectors = stencil_width_of(manner) > 1;
  p.stencil_block.column = column;
  return p;
}

/* NVIDIA's assembler may move this load before the stores to other fields. */
STENCIL_INLINE real *stencil_output(const ferry_task *task, int field) {
#ifdef __NVPTX__
  unsigned long long address = __nvvm_ldg_ull((const unsigned long long *)&task->to[field]);
  return (real *)(__attribute__((address_space(1))) void *)address;
#else
  return STENCIL_GLOBAL(&task->to[field]);
#endif
}

typedef struct {
  int64_t place;
  bool exists;
} stencil_target;

/* Stores the fields that are not idle, in the columns that have a bit in `moving`. Returns whether
 * one is not finite. */
STENCIL_INLINE bool stencil_store_columns(const ferry_task *task, const stencil_target *to,
                                          const stencil_values *next, ferry_fields_mask idle,
                                          unsigned moving, int width) {
  STENCIL_BY_FIELD
  for (int f = 0; f < STENCIL_CHANGING; f++)
    STENCIL_UNROLLED (int i = 0; i < width; i++)
      if (width > 1 && !(idle >> f & 1) && to[f].exists)
        stencil_finish(next[i].all[f]);
  bool blown = false;
  STENCIL_BY_FIELD
  for (int f = 0; f < STENCIL_CHANGING; f++) {
    if (idle >> f & 1 || !to[f].exists)
      continue;
    real *at = stencil_output(task, f) + to[f].place;
    stencil_pair values = {0};
    STENCIL_UNROLLED (int i = 0; i < width; i++) {
      values[i] = next[i].all[f];
      blown |= (width == 1 || moving >> i & 1) & !stencil_is_finite(values[i]);
    }
    if (width > 1 && moving == (1U << width) - 1)
      *(stencil_pair *)at = values;
    else
      STENCIL_UNROLLED (int i = 0; i < width; i++)
        if (width == 1 || moving >> i & 1)
          at[i] = values[i];
  }
  return blown;
}

/* A point function's loads often wait for each other. So that they do not each wait for memory too,
 * this starts that place of all fields on its way into a GPU's L2 cache. The `sharing` threads of
 * one line divide the fields among them. */
STENCIL_INLINE void stencil_ask_for_fields(const ferry_call *call, int64_t place, unsigned thread,
                                           int sharing) {
  const ferry_point_tiles *t = &call->tiles;
  STENCIL_ROLLED (int k = (int)thread & (sharing - 1); FERRY_ON_WARPS && k < t->read; k += sharing)
    ferry_prefetch(
        STENCIL_GLOBAL_AS(char, &call->task->read[k]) +
        (STENCIL_MASK_COUNT && k >= t->read_reals ? place : place * (int64_t)sizeof(real)));
}

/* `inside` has a bit for each column that lies in the box. */
STENCIL_INLINE void stencil_step_columns(const ferry_call *call, stencil_index at, int64_t place,
                                         unsigned inside, stencil_manner manner, int stage) {
  const ferry_task *task = call->task;
#ifdef __NVPTX__ /* or else its terms would be added to each field's address one by one */
  __asm__("" : "+l"(place));
#endif
  const int width = stencil_width_of(manner);
  const ferry_fields_mask regional =
      ferry_first_fields(STENCIL_LASTING) & ~ferry_first_fields(STENCIL_EVERYWHERE);
  unsigned moving = inside;
  if (!call->tiles.all_move)
    STENCIL_UNROLLED (int i = 0; i < width; i++)
      moving &= ~((unsigned)!stencil_point_moves(task, at.x + i, at.y, at.z) << i);
  ferry_fields_mask idle = ~(ferry_fields_mask)0;
  bool blown = false;
  if (moving) {
    stencil_values next[2];
    stencil_target to[STENCIL_CHANGING];
    STENCIL_UNROLLED (int i = 0; i < width; i++) {
      stencil_view view;
      point p = stencil_point_in_box(&view, call, at, place, i, manner);
      p.stage = stage;
      STENCIL_BY_FIELD
      for (int f = 0; f < STENCIL_CHANGING; f++)
        to[f] = (stencil_target){stencil_place_of(&p, f, place), stencil_has(&p, f)};
      stencil_mirror mirrors[2 * STENCIL_AXES];
      if (manner == STENCIL_NEAR_MIRRORS)
        p = stencil_meet_sides(&p, mirrors);
      stencil_values own;
      idle &= stencil_next_but_idle(&p, &own);
      STENCIL_BY_FIELD
      for (int f = 0; f < STENCIL_CHANGING; f++)
        next[i].all[f] = own.all[f];
    }
    blown = stencil_store_columns(task, to, next, idle, moving, width);
  }
  ferry_fields_mask kept =
      ferry_first_fields(STENCIL_CHANGING) & ~regional & ~call->tiles.unwritten;
  if (moving != inside || kept & idle)
    STENCIL_ROLLED (int i = 0; i < width; i++)
      if (inside >> i & 1)
        blown |= stencil_carry_over(task, moving >> i & 1 ? kept & idle : kept, place + i, stage);
  stencil_report(call, blown);
}

/* On a GPU the loops below nearly always have one turn, and what the compiler moved out of them
 * would only fill registers. So each turn gets a call and a task that the compiler takes for new
 * ones. */
typedef union {
  ferry_call call;
  uint64_t words[sizeof(ferry_call) / 8];
} stencil_call_copy;

STENCIL_INLINE const ferry_call *stencil_afresh(const ferry_call *call, stencil_call_copy *copy) {
#ifdef __NVPTX__
  copy->call = *call;
  STENCIL_UNROLLED (size_t k = offsetof(ferry_call, tiles) / 8; k < sizeof *call / 8; k++)
    __asm__ volatile("" : "+l"(copy->words[k]));
  __asm__ volatile("" ::: "memory");
  return &copy->call;
#else
  (void)copy;
  return call;
#endif
}

STENCIL_INLINE void stencil_step_in_tile(const ferry_call *call, unsigned tile, unsigned thread,
                                         stencil_manner manner, int stage) {
  const ferry_point_tiles *t = &call->tiles;
  const unsigned width = stencil_width_of(manner);
  unsigned row = STENCIL_AXES > 1 ? ferry_quotient(tile, t->across) : 0;
  unsigned layer = STENCIL_AXES > 2 ? ferry_quotient(row, t->deep) : 0;
  unsigned slab = STENCIL_AXES > 2 ? ferry_quotient(layer, t->tall) : 0;
  unsigned j = STENCIL_AXES > 1 ? thread >> t->width_bits : 0, k = layer - slab * t->tall.value;
  int i = (int)((((tile - row * t->across.value - j) << t->width_bits) + thread) * width - t->idle);
  j += (row - (layer - slab) * t->deep.value) << t->height_bits;
  unsigned inside = 0;
  STENCIL_UNROLLED (unsigned column = 0; column < width; column++)
    inside |= (unsigned)(i + column < t->size[0]) << column;
  if (!inside | (j >= t->size[1]))
    return;
  int64_t place = t->place + i + j * t->stride[0] + k * t->stride[1];
  if (STENCIL_AXES > 1 && (STENCIL_AXES == 3 ? k : j) + t->ahead < t->size[STENCIL_AXES - 1])
    stencil_ask_for_fields(call, place + t->ahead * t->stride[STENCIL_AXES == 3], thread,
                           t->sharing);
  stencil_step_columns(call, (stencil_index){t->low[0] + i, t->low[1] + j, t->low[2] + k}, place,
                       inside, manner, stage);
}

STENCIL_INLINE void stencil_step_tiles_of_points(const ferry_call *call, stencil_manner manner,
                                                 int stage) {
  stencil_call_copy copy;
  FERRY_FOR_BLOCKS (tile, call->tiles.count) {
    FERRY_FOR_THREADS (thread, FERRY_POINT_THREADS)
      stencil_step_in_tile(stencil_afresh(call, &copy), tile, thread, manner, stage);
  }
}

/* The points of the task's strips, which are near a mirror and follow its rules. */
STENCIL_INLINE void stencil_step_strips_of_points(const ferry_call *given, stencil_manner manner,
                                                  int stage) {
  stencil_call_copy copy;
  FERRY_FOR_EACH (k, given->task->strips[FERRY_MOST_BOXES - 1].end) {
    const ferry_call *call = stencil_afresh(given, &copy);
    const ferry_task *task = call->task;
    int box = 0;
    while (k >= task->strips[box].end)
      box++;
    stencil_index at =
        stencil_box_point(&task->strips[box].box, k - (box ? task->strips[box - 1].end : 0));
    int64_t place = at.x + at.y * call->tiles.stride[0] + at.z * call->tiles.stride[1];
    stencil_ask_for_fields(call, place, 0, 1);
    stencil_step_columns(call, at, place, 1, manner, stage);
  }
}

#define STENCIL_POINT_KERNEL(name, exists, loop, manner, registers)                                \
  STENCIL_INLINE void stencil_step_##name(const ferry_call *call) {                                \
    if ((exists) && !stencil_is_halted(call)) {                                                    \
      STENCIL_FOR_STAGE(call->tiles.stage, loop, call, manner);                                    \
    }                                                                                              \
  }                                                                                                \
  FERRY_KERNEL_WITH(STENCIL_OWN(name), ferry_call, stencil_step_##name,                            \
                    FERRY_MOST_REGISTERS(registers))

/* They wait for memory, so they need threads more than registers. But the assembler uses all that a
 * limit allows, so the plain kernel has one only for many fields. */
STENCIL_POINT_KERNEL(plain, true, stencil_step_tiles_of_points, STENCIL_PLAIN,
                     STENCIL_FIELDS_SET * sizeof(real) > 80 ? 128 : 0)
STENCIL_POINT_KERNEL(pairs, STENCIL_HAS_PAIRS, stencil_step_tiles_of_points, STENCIL_BY_PAIRS, 64)
STENCIL_POINT_KERNEL(in_regions, STENCIL_REGIONAL_COUNT, stencil_step_tiles_of_points,
                     STENCIL_IN_REGIONS, 128)
STENCIL_POINT_KERNEL(near_mirrors, STENCIL_HAS_MIRROR_RULES, stencil_step_strips_of_points,
                     STENCIL_NEAR_MIRRORS, 128)
