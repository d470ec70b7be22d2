/* What a point function sees, and how every kernel calls it. */

enum {
  STENCIL_PARAMETER_COUNT = STENCIL_EACH_PARAMETER(STENCIL_ONE) STENCIL_EACH_INTEGER(STENCIL_ONE) 0,
  STENCIL_TOTAL_COUNT = STENCIL_EACH_TOTAL(STENCIL_ONE) 0,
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
_Static_assert(FERRY_MOST_STENCIL_TOTALS - STENCIL_TOTAL_COUNT >= 0, "at most 8 totals");

// NOLINTBEGIN(bugprone-macro-parentheses)
#define STENCIL_PARAMETER_MEMBER(item) real STENCIL_NAME_OF(item);
#define STENCIL_INTEGER_MEMBER(item) int64_t STENCIL_NAME_OF(item);
#define STENCIL_TOTAL_MEMBER(item) double STENCIL_NAME_OF(item);
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
/* Each field from some point on. It may lie in device memory, in a tile, or in registers. */
typedef struct {
  real *at[STENCIL_ALL];
  int64_t dy[STENCIL_ALL], dz[STENCIL_ALL];
} stencil_view;

typedef struct {
  int64_t x, y, z, nx, ny, nz, step;
  int stage;
  STENCIL_EACH_PARAMETER(STENCIL_PARAMETER_MEMBER)
  STENCIL_EACH_INTEGER(STENCIL_INTEGER_MEMBER)
  ferry_fields_mask stencil_given;
  stencil_view stencil_near;
  struct { /* for the kernel in single.inc, where the view starts at the point's vector */
    bool by_vectors;
    int column;
    const real (*along_z)[STENCIL_SPAN]; /* of each field, in registers */
    const stencil_vector *centre;        /* likewise */
  } stencil_block;
  ferry_watch *stencil_watch;                /* NULL in the quick kernels */
  struct {                    /* for proofs.inc */
    bool are_taken;           /* a test of the pointer would keep the notes in memory */
    bool (*reads)[1 + STENCIL_RADIUS]; /* by field and distance */
  } stencil_notes;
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
STENCIL_INLINE __attribute__((flatten)) void update(const point *p, next_values *next);
STENCIL_INLINE void start(const point *p, start_values *first);
#ifdef STENCIL_TOTALS
STENCIL_INLINE __attribute__((flatten)) void measure(const point *p, total_values *totals);
#endif
#ifdef STENCIL_SIGNAL
static double signal_at(const point *p);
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

STENCIL_INLINE bool stencil_is_near(int offset) {
  return offset >= -STENCIL_RADIUS && offset <= STENCIL_RADIUS;
}

STENCIL_INLINE int stencil_distance(int dx, int dy, int dz) {
  return (int)stencil_max(stencil_max(__builtin_abs(dx), __builtin_abs(dy)), __builtin_abs(dz));
}

/* Beyond the radius lies NaN, so that such a fault shows even without the check. Temporaries are
 * zero as a step begins, whatever their memory holds. */
STENCIL_INLINE real stencil_read(const point *p, int field, int dx, int dy, int dz) {
  const stencil_view *near = &p->stencil_near;
  ferry_watch *watch = p->stencil_watch;
  bool is_near = stencil_is_near(dx) && stencil_is_near(dy) && stencil_is_near(dz) && field >= 0 &&
                 field < STENCIL_ALL;
  if (watch) {
    watch->diagonal |= dy && dz;
    watch->read = true;
  }
  if (watch && !is_near && !watch->strayed)
    *watch = (ferry_watch){.set = watch->set,
                           .read = true,
                           .strayed = true,
                           .field = field,
                           .offset = {dx, dy, dz},
                           .at = {p->x, p->y, p->z}};
  if (!is_near)
    return NAN;
  if (stencil_is_temporary(field) && p->stage == 0)
    return 0;
  if (p->stencil_notes.are_taken)
    p->stencil_notes.reads[field][stencil_distance(dx, dy, dz)] = true;

  const real *row = near->at[field] + dy * near->dy[field] + dz * near->dz[field];
  if (!p->stencil_block.by_vectors)
    return row[dx];
  if (STENCIL_AXES == 3 && !dx && !dy)
    return dz || field < STENCIL_CHANGING ? p->stencil_block.along_z[field][STENCIL_RADIUS + dz]
                                          : p->stencil_block.centre[field][p->stencil_block.column];
  int x = p->stencil_block.column + dx, column = x & (STENCIL_VECTOR - 1);
  stencil_vector values = stencil_load(row + (x - column));
  return values[column];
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

/* With all but its position and its neighbours. */
STENCIL_INLINE point stencil_point(const ferry_task *task, int64_t step, int stage) {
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
    view.at[f] = STENCIL_GLOBAL(&fields[f]) + x + y * view.dy[f] + z * view.dz[f];
  }
  return view;
}

STENCIL_INLINE real *stencil_address(const stencil_view *view, int field, int64_t x, int64_t y,
                                     int64_t z) {
  return view->at[field] + x + y * view->dy[field] + z * view->dz[field];
}

STENCIL_INLINE stencil_view stencil_view_from(const stencil_view *view, int64_t x, int64_t y,
                                              int64_t z) {
  stencil_view moved = *view;
  STENCIL_BY_FIELD
  for (int f = 0; f < STENCIL_ALL; f++)
    moved.at[f] = stencil_address(view, f, x, y, z);
  return moved;
}

typedef union {
  real all[STENCIL_MOVING];
  next_values named;
} stencil_values;

/* The point's values after a level that does not change it. */
STENCIL_INLINE void stencil_keep(const point *p, stencil_values *values) {
  STENCIL_BY_FIELD
  for (int f = 0; f < STENCIL_CHANGING; f++)
    values->all[f] = stencil_read(p, f, 0, 0, 0);
#define STENCIL_REMEMBER(name)                                                                     \
  STENCIL_BY_FIELD                                                                                 \
  for (int k = 0; k < STENCIL_COMPONENTS(name); k++)                                               \
    values->all[STENCIL_NUMBER(name##_before) + k] = values->all[STENCIL_NUMBER(name) + k];
  STENCIL_EACH_HISTORY(STENCIL_REMEMBER)
}

/* And after any level. It chooses without a branch, which would hold up a GPU's other work. */
STENCIL_INLINE void stencil_next(const point *p, bool moves, stencil_values *next) {
  real kept[STENCIL_CHANGING];
  stencil_keep(p, next);
  STENCIL_BY_FIELD
  for (int f = 0; f < STENCIL_CHANGING; f++)
    kept[f] = next->all[f];
  update(p, &next->named);
  STENCIL_BY_FIELD
  for (int f = 0; f < STENCIL_CHANGING; f++) {
    real changed = next->all[f], same = kept[f];
    next->all[f] = moves ? changed : same;
  }
}

typedef __typeof__(_Generic((real)0, float: (uint32_t)0, default: (uint64_t)0)) stencil_bits;

/* The next values of a point that moves, and whose view is of memory. Returns the fields that the
 * compiler can prove to be left alone, whatever the values. As integers, it soon sees that. */
STENCIL_INLINE ferry_fields_mask stencil_next_but_idle(const point *p, stencil_values *next) {
  stencil_bits before[STENCIL_CHANGING] = {0}, after;
  STENCIL_BY_FIELD
  for (int f = 0; f < STENCIL_CHANGING; f++) {
    if (!stencil_is_temporary(f) || p->stage > 0)
      __builtin_memcpy(&before[f], p->stencil_near.at[f], sizeof(real));
    __builtin_memcpy(&next->all[f], &before[f], sizeof(real));
  }
  update(p, &next->named);
  ferry_fields_mask idle = 0;
  STENCIL_BY_FIELD
  for (int f = 0; f < STENCIL_CHANGING; f++) {
    __builtin_memcpy(&after, &next->all[f], sizeof after);
    bool is_same = after == before[f] && (!stencil_is_temporary(f) || p->stage > 0);
    idle |= (ferry_fields_mask)(__builtin_constant_p(is_same) && is_same) << f;
  }
  return idle;
}

STENCIL_INLINE bool stencil_blew_up(const stencil_values *values) {
  bool blown = false;
  STENCIL_BY_FIELD
  for (int f = 0; f < STENCIL_CHANGING; f++)
    blown |= !stencil_is_finite(values->all[f]);
  return blown;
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
