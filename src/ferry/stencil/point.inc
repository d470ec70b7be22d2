/* What a point function sees, and how every kernel calls it. */

enum {
  STENCIL_PARAMETER_COUNT = STENCIL_EACH_PARAMETER(STENCIL_ONE) STENCIL_EACH_INTEGER(STENCIL_ONE) 0,
  STENCIL_TOTAL_COUNT = STENCIL_EACH_TOTAL(STENCIL_ONE) 0,
  /* For the kernel in single.inc, more fields would not fit the registers. */
  STENCIL_HAS_BLOCKS = STENCIL_ALL <= 6 && !STENCIL_HAS_MIRROR_RULES && !STENCIL_REGIONAL_COUNT,
  STENCIL_SPAN = 2 * STENCIL_RADIUS + 1,
  STENCIL_VECTOR = 16 / sizeof(real) /* the widest access that a GPU thread can make */
};

typedef real stencil_vector __attribute__((vector_size(16), may_alias));

_Static_assert(STENCIL_AXES >= 1 && STENCIL_AXES <= 3, "STENCIL_AXES is 1, 2 or 3");
_Static_assert(STENCIL_RADIUS >= 1 && STENCIL_RADIUS <= 4, "STENCIL_RADIUS is 1 to 4");
_Static_assert(STENCIL_STAGES >= 1 && STENCIL_STAGES <= 8, "STENCIL_STAGES is 1 to 8");
_Static_assert(_Generic((real)0, double: 1, float: 1, default: 0),
               "STENCIL_TYPE is double or float");
_Static_assert(FERRY_MOST_PARAMETERS - STENCIL_PARAMETER_COUNT >= 0, "at most 16 parameters");
_Static_assert(FERRY_MOST_STENCIL_TOTALS - STENCIL_TOTAL_COUNT >= 0, "at most 8 reductions");

// NOLINTBEGIN(bugprone-macro-parentheses)
#define STENCIL_PARAMETER_MEMBER(item) real STENCIL_NAME_OF(item);
#define STENCIL_INTEGER_MEMBER(item) int64_t STENCIL_NAME_OF(item);
#define STENCIL_TOTAL_MEMBER(item) double STENCIL_NAME_OF(item);
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
/* Each field from some point on. It may lie in device memory, in a tile, or in registers. */
typedef struct {
  union {
    real *at[STENCIL_ALL];
    uint8_t *bytes[STENCIL_ALL]; /* for masks */
  };
  int64_t dy[STENCIL_ALL], dz[STENCIL_ALL];
#ifdef STENCIL_REGIONAL /* of just that point */
  bool has[STENCIL_REGIONAL_COUNT];
  int places[STENCIL_REGIONAL_COUNT];
#endif
} stencil_view;

typedef struct {
  bool at[3][STENCIL_SPAN]; /* whether it is read at that offset along that axis */
} stencil_field_notes;

/* It has no array, so that the compiler sees its stage and its flags before it unrolls any loop. */
typedef struct {
  int64_t x, y, z, nx, ny, nz, step;
  int stage;
#ifdef STENCIL_TIME_RULE
  double time;
#endif
#ifdef STENCIL_ADAPTIVE_STEP
  real dt;
#endif
  STENCIL_EACH_PARAMETER(STENCIL_PARAMETER_MEMBER)
  STENCIL_EACH_INTEGER(STENCIL_INTEGER_MEMBER)
  ferry_fields_mask stencil_given;
  const stencil_view *stencil_near;
  struct { /* for the kernels whose view starts at the point's block */
    bool by_vectors;
    int column, row;
    const real (*along_z)[STENCIL_ALL][STENCIL_SPAN]; /* of each column, in registers */
  } stencil_block;
  ferry_watch *stencil_watch;                /* NULL in the quick kernels */
  struct {                    /* for proofs.inc */
    bool are_taken;           /* a test of the pointer would keep the notes in memory */
    stencil_field_notes *reads;
    unsigned flipped;         /* a bit for each axis */
  } stencil_notes;
  struct { /* see mirrors.inc */
    bool are_wanted, are_met;
    const ferry_side *sides;
    const struct stencil_mirror *at;
  } stencil_mirrors;
} point;

#ifdef STENCIL_TOTALS
typedef struct {
  STENCIL_EACH_TOTAL(STENCIL_TOTAL_MEMBER)
} total_values;
#endif
// clang-format on

/* STENCIL_INDEX is a point's place in a file, wrapped along each axis as if that were periodic. */
#if STENCIL_AXES == 1
#define AT(field, dx) stencil_read(p, STENCIL_NUMBER(field), dx, 0, 0)
#define STENCIL_INDEX(dx) stencil_wrapped_index(p, dx, 0, 0)
#elif STENCIL_AXES == 2
#define AT(field, dx, dy) stencil_read(p, STENCIL_NUMBER(field), dx, dy, 0)
#define STENCIL_INDEX(dx, dy) stencil_wrapped_index(p, dx, dy, 0)
#else
#define AT(field, dx, dy, dz) stencil_read(p, STENCIL_NUMBER(field), dx, dy, dz)
#define STENCIL_INDEX(dx, dy, dz) stencil_wrapped_index(p, dx, dy, dz)
#endif

/* In start(): whether an input gives that field, whose value is then in `first` already. */
#define STENCIL_GIVEN(field) ((p->stencil_given >> STENCIL_NUMBER(field) & 1) != 0)

/* Calls body(..., stage) with a constant for the stage, so that each has its own code. */
#define STENCIL_FOR_STAGE(stage, body, ...)                                                        \
  STENCIL_IF_STAGE(0, stage, body, __VA_ARGS__)                                                    \
  STENCIL_IF_STAGE(1, stage, body, __VA_ARGS__)                                                    \
  STENCIL_IF_STAGE(2, stage, body, __VA_ARGS__)                                                    \
  STENCIL_IF_STAGE(3, stage, body, __VA_ARGS__)                                                    \
  STENCIL_IF_STAGE(4, stage, body, __VA_ARGS__)                                                    \
  STENCIL_IF_STAGE(5, stage, body, __VA_ARGS__)                                                    \
  STENCIL_IF_STAGE(6, stage, body, __VA_ARGS__)(body)(__VA_ARGS__, STENCIL_STAGES - 1)
#define STENCIL_IF_STAGE(k, stage, body, ...)                                                      \
  if ((k) < STENCIL_STAGES - 1 && (stage) == (k))                                                  \
    (body)(__VA_ARGS__, k);                                                                        \
  else

/* The user's functions. Once they are inlined, what they do not read costs nothing. */
#ifdef __clang__ /* or else only the linker would miss one */
#pragma clang diagnostic push
#pragma clang diagnostic error "-Wundefined-internal"
#endif
STENCIL_INLINE __attribute__((flatten)) void update(const point *p, next_values *next);
STENCIL_INLINE void start(const point *p, start_values *first);
#ifdef STENCIL_TOTALS
STENCIL_INLINE __attribute__((flatten)) void measure(const point *p, total_values *totals);
#endif
#ifdef STENCIL_BOUNDARY
STENCIL_INLINE __attribute__((flatten)) void boundary(const point *p, int side,
                                                      boundary_values *given);
#endif
#ifdef STENCIL_ADAPTIVE_STEP
STENCIL_INLINE __attribute__((flatten)) double time_step(const point *p);
#endif
#ifdef STENCIL_REGIONAL
STENCIL_INLINE __attribute__((flatten)) void regions(const point *p, region_values *where);
#endif
#ifdef STENCIL_SIGNAL
static double signal_at(const point *p);
#endif
#ifdef __clang__
#pragma clang diagnostic pop
#endif

STENCIL_INLINE int64_t stencil_min(int64_t a, int64_t b) {
  return a < b ? a : b;
}

STENCIL_INLINE int64_t stencil_max(int64_t a, int64_t b) {
  return a > b ? a : b;
}

STENCIL_INLINE int64_t stencil_clamp(int64_t value, int64_t least, int64_t most) {
  return stencil_min(stencil_max(value, least), most);
}

STENCIL_INLINE int64_t stencil_groups(int64_t count, int64_t size) {
  return (count + size - 1) / size;
}

/* On NVIDIA, this load cannot be split up by the compiler, and this store gives way in the cache to
 * values that will be read again. */
STENCIL_INLINE stencil_vector stencil_load(const real *address) {
#ifdef __NVPTX__
  typedef int words __attribute__((ext_vector_type(4)));
  return (stencil_vector)__nvvm_ldg_i4((const words *)address);
#else
  return *(const stencil_vector *)address;
#endif
}

/* LLVM would split the load of a pair. It takes this one for arithmetic, so all that is made of it
 * must pass stencil_finish before a store in place. */
STENCIL_INLINE real stencil_of_pair(const real *first, int column) {
#ifdef __NVPTX__
  float pair[2];
  __asm__("ld.global.v2.f32 {%0, %1}, [%2];" : "=f"(pair[0]), "=f"(pair[1]) : "l"(first));
  return column ? pair[1] : pair[0];
#else
  return first[column];
#endif
}

STENCIL_INLINE void stencil_finish(real value) {
#ifdef __NVPTX__
  __asm__ volatile("" ::"f"((float)value) : "memory");
#endif
  (void)value;
}

STENCIL_INLINE void stencil_store(real *address, stencil_vector values) {
#ifdef __NVPTX__
  typedef int words __attribute__((vector_size(16)));
  words w = (words)values;
  __asm__ volatile("st.global.cs.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(address), "r"(w[0]),
                   "r"(w[1]), "r"(w[2]), "r"(w[3]));
#else
  *(stencil_vector *)address = values;
#endif
}

STENCIL_INLINE int64_t stencil_vector_start(int64_t x) {
  return x & -(int64_t)STENCIL_VECTOR;
}

STENCIL_INLINE int64_t stencil_position(const point *p, int axis) {
  return axis == 0 ? p->x : axis == 1 ? p->y : p->z;
}

STENCIL_INLINE int64_t stencil_size(const point *p, int axis) {
  return axis == 0 ? p->nx : axis == 1 ? p->ny : p->nz;
}

/* For regions(): so many points at each end of an axis; and `count` planes from the `first`. */
#define STENCIL_LAYERS(axis, low, high) stencil_layers(p, axis, (int)(low), (int)(high))
#define STENCIL_PLANES(axis, first, count) stencil_planes(p, axis, (int)(first), (int)(count))

STENCIL_INLINE ferry_region stencil_layers(const point *p, int axis, int low, int high) {
  int size = (int)stencil_size(p, axis), end = low < size ? low : size;
  return (ferry_region){axis, {0, size - high > end ? size - high : end}, {end, size}};
}

STENCIL_INLINE ferry_region stencil_planes(const point *p, int axis, int first, int count) {
  int size = (int)stencil_size(p, axis);
  return (ferry_region){axis, {first, size}, {first + count, size}};
}

typedef __typeof__(_Generic((real)0, float: (uint32_t)0, default: (uint64_t)0)) stencil_bits;

STENCIL_INLINE stencil_bits stencil_bits_of(real value) {
  stencil_bits bits;
  __builtin_memcpy(&bits, &value, sizeof bits);
  return bits;
}

/* A NaN that no arithmetic makes. If it is still there after a call, that has not set the value. */
STENCIL_INLINE real stencil_unset(void) {
  return _Generic((real)0, float: __builtin_nanf("0x2fe551"), double: __builtin_nan("0x2fe551"));
}

/* One instruction. If LLVM saw the infinity, it would make this a test of several. */
STENCIL_INLINE bool stencil_is_finite(real value) {
  double in_f64 = INFINITY;
  float in_f32 = INFINITY;
#ifdef __NVPTX__
  __asm__("" : "+d"(in_f64));
  __asm__("" : "+f"(in_f32));
#endif
  return sizeof(real) == sizeof(float) ? __builtin_fabsf((float)value) < in_f32
                                       : __builtin_fabs(value) < in_f64;
}

STENCIL_INLINE point stencil_timeless_point(const ferry_task *task, int64_t step, int stage) {
  point p = {.nx = task->size[0], .ny = task->size[1], .nz = task->size[2], .step = step};
  p.stage = STENCIL_STAGES > 1 ? stage : 0;
  const double *parameter = task->parameters;
#define STENCIL_SET_PARAMETER(item) p.STENCIL_NAME_OF(item) = (real) * parameter++;
#define STENCIL_SET_INTEGER(item) p.STENCIL_NAME_OF(item) = (int64_t)*parameter++;
  STENCIL_EACH_PARAMETER(STENCIL_SET_PARAMETER)
  STENCIL_EACH_INTEGER(STENCIL_SET_INTEGER)
  (void)parameter;
  return p;
}

STENCIL_INLINE void stencil_set_step(point *p, const ferry_step_times *timing, int64_t step) {
  p->step = step;
#ifdef STENCIL_TIME_RULE
  p->time = ferry_time_of(timing, step);
  p->dt = (real)timing->dt;
#else
  (void)timing;
#endif
}

/* With all but its position and its neighbours. */
STENCIL_INLINE point stencil_point(const ferry_task *task, int64_t step, int stage) {
  point p = stencil_timeless_point(task, step, stage);
  stencil_set_step(&p, task->timing, step);
  return p;
}

/* The position of a point that may lie in the halo of a periodic grid. It is in the grid even if
 * the point's value will be thrown away, since the function may use it as an index. */
STENCIL_INLINE int64_t stencil_wrap(int64_t index, int64_t size) {
  return stencil_clamp(index < 0       ? index + size
                       : index >= size ? index - size
                                       : index,
                       0, size - 1);
}

STENCIL_INLINE int64_t stencil_wrapped_index(const point *p, int dx, int dy, int dz) {
  return stencil_wrap(p->x + dx, p->nx) +
         p->nx * (stencil_wrap(p->y + dy, p->ny) + p->ny * stencil_wrap(p->z + dz, p->nz));
}

STENCIL_INLINE bool stencil_moves(const ferry_task *task, int axis, int64_t index) {
  return axis >= STENCIL_AXES ||
         ((index >= task->movable.low[axis]) & (index < task->movable.high[axis]));
}

STENCIL_INLINE stencil_view stencil_view_of(const ferry_task *task, void *const *fields, int64_t x,
                                            int64_t y, int64_t z) {
  stencil_view view;
  STENCIL_BY_FIELD
  for (int f = 0; f < STENCIL_ALL; f++) {
    view.dy[f] = STENCIL_AXES > 1 ? task->stride[1] : 0;
    view.dz[f] = STENCIL_AXES > 2 ? task->stride[2] : 0;
    if (stencil_is_mask(f))
      view.bytes[f] = STENCIL_GLOBAL_AS(uint8_t, &fields[f]) + x + y * view.dy[f] + z * view.dz[f];
    else
      view.at[f] = STENCIL_GLOBAL(&fields[f]) + x + y * view.dy[f] + z * view.dz[f];
  }
  return view;
}

STENCIL_INLINE real *stencil_address(const stencil_view *view, int field, int64_t x, int64_t y,
                                     int64_t z) {
  return view->at[field] + x + y * view->dy[field] + z * view->dz[field];
}

STENCIL_INLINE uint8_t *stencil_mask_address(const stencil_view *view, int field, int64_t x,
                                             int64_t y, int64_t z) {
  return view->bytes[field] + x + y * view->dy[field] + z * view->dz[field];
}

STENCIL_INLINE real stencil_value_at(const stencil_view *view, int field, int64_t x, int64_t y,
                                     int64_t z) {
  return stencil_is_mask(field) ? (real)*stencil_mask_address(view, field, x, y, z)
                                : *stencil_address(view, field, x, y, z);
}

STENCIL_INLINE stencil_view stencil_view_from(const stencil_view *view, int64_t x, int64_t y,
                                              int64_t z) {
  stencil_view moved = *view;
  STENCIL_BY_FIELD
  for (int f = 0; f < STENCIL_ALL; f++)
    if (stencil_is_mask(f))
      moved.bytes[f] = stencil_mask_address(view, f, x, y, z);
    else
      moved.at[f] = stencil_address(view, f, x, y, z);
  return moved;
}

STENCIL_INLINE int64_t stencil_step(const ferry_call *call) {
  return call->step + (call->clock ? call->clock->step : 0);
}

/* These two need a clock. */
STENCIL_INLINE int64_t stencil_row(const ferry_call *call) {
  return call->row + call->clock->row;
}

STENCIL_INLINE int64_t stencil_when(const ferry_call *call) {
  return 1 + stencil_row(call) * STENCIL_STAGES + call->task->stage;
}

/* The load stays where it is written. */
STENCIL_INLINE int64_t stencil_alarm(const ferry_call *call) {
  int64_t alarm = 0;
  if (STENCIL_FINDS_BLOW_UPS && call->clock)
#ifdef __NVPTX__ /* where a volatile one would pass the L1 cache by */
    __asm__ volatile("ld.global.s64 %0, [%1];" : "=l"(alarm) : "l"(&call->clock->alarm));
#else
    alarm = call->clock->alarm;
#endif
  return alarm;
}

/* Alike for all threads, whatever those of this pass report. */
STENCIL_INLINE bool stencil_halts(const ferry_call *call, int64_t alarm) {
  return alarm > 0 && alarm < stencil_when(call);
}

STENCIL_INLINE bool stencil_is_halted(const ferry_call *call) {
  return stencil_halts(call, stencil_alarm(call));
}

STENCIL_INLINE void stencil_report(const ferry_call *call, bool blown) {
  if (STENCIL_FINDS_BLOW_UPS && blown && call->clock)
    __atomic_store_n(call->only_suspects ? &call->clock->suspicion : &call->clock->alarm,
                     stencil_when(call), __ATOMIC_RELAXED);
}
