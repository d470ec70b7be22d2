/* Turns the user's declarations and functions into kernels, and into a ferry_stencil. */
#ifdef __cplusplus
#error "A stencil's own file must be C. C++ can use it through `extern \"C\" const ferry_stencil`."
#endif

#include "task.inc"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <omp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

/* Every kernel must round alike. */
#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
#pragma clang diagnostic ignored "-Wbitwise-instead-of-logical" /* a GPU would branch on && */
#else /* GCC warns of paths that no kernel takes, and of a finished() that is left out */
#pragma GCC diagnostic ignored "-Warray-bounds"
#pragma GCC diagnostic ignored "-Wunused-function"
#endif
#if __FINITE_MATH_ONLY__
#error "With -ffast-math, kernels would differ and a blow-up would not be seen. Leave it out."
#endif

#if (defined __NVPTX__ || defined __AMDGCN__) && !defined FERRY_STENCIL_CFLAGS
#error "Compile a stencil's own file with $(pkg-config --variable=stencil_cflags ferry) too."
#endif

#if !defined STENCIL_AXES || !defined STENCIL_RADIUS
#error "Define STENCIL_AXES and STENCIL_RADIUS before you include <ferry/stencil.h>."
#endif
#ifndef STENCIL_TYPE
#define STENCIL_TYPE double
#endif
#ifndef STENCIL_STAGES
#define STENCIL_STAGES 1
#endif
#ifndef STENCIL_SIDES
#define STENCIL_SIDES NULL
#endif
#ifndef STENCIL_NAME
#define STENCIL_NAME stencil
#endif
#ifndef STENCIL_SOURCE_SUM
#define STENCIL_SOURCE_SUM 0
#endif
#if defined STENCIL_TIME_STEP && defined STENCIL_ADAPTIVE_STEP
#error "Define STENCIL_TIME_STEP or STENCIL_ADAPTIVE_STEP, not both."
#elif defined STENCIL_TIME_STEP
#define STENCIL_TIME_RULE FERRY_STEP_AS_PARAMETER_0
#elif defined STENCIL_ADAPTIVE_STEP
#define STENCIL_TIME_RULE FERRY_ADAPTIVE_STEP
#endif
#if defined STENCIL_BOUNDARY || defined STENCIL_X_FACES || defined STENCIL_Y_FACES ||              \
    defined STENCIL_Z_FACES
#define STENCIL_HAS_MIRROR_RULES true
#else
#define STENCIL_HAS_MIRROR_RULES false
#endif
#ifndef STENCIL_FINDS_BLOW_UPS /* the solver sees them in its residual */
#define STENCIL_FINDS_BLOW_UPS true
#endif

/* The compiler names a kernel after its file, function and line, and two stencils share those. */
#define STENCIL_OWN(name) STENCIL_JOIN(STENCIL_NAME, _kernel_##name)
#define STENCIL_INLINE FERRY_INLINE

/* STENCIL_GLOBAL reads a pointer, and tells the compiler which memory it is in. The next two are
 * `for`: an array stays in a GPU's registers only if the loops over it are unrolled. The last
 * unrolls a loop for a CPU too, so that the compiler can tell the fields apart. */
#if defined __NVPTX__ || defined __AMDGCN__
#define STENCIL_GLOBAL_AS(type, address)                                                           \
  ((type *)*(__attribute__((address_space(1))) void *const *)(address))
#define STENCIL_UNROLLED _Pragma("unroll") for
#define STENCIL_ROLLED _Pragma("nounroll") for
#define STENCIL_BY_FIELD _Pragma("unroll")
#else
#define STENCIL_GLOBAL_AS(type, address) ((type *)*(address))
#define STENCIL_UNROLLED for
#define STENCIL_ROLLED for
#define STENCIL_BY_FIELD _Pragma("GCC unroll 64")
#endif
#define STENCIL_GLOBAL(address) STENCIL_GLOBAL_AS(real, address)

// clang-format off
#include "lists.inc"
#include "fields.inc"
#include "maths.inc"
#include "point.inc"
#include "mirrors.inc"
#include "regions.inc"
#include "reads.inc"
#include "plain.inc"
#include "points.inc"
#include "proofs.inc"
#include "digest.inc"
#include "marks.inc"
#include "single.inc"
#include "tiles.inc"
#include "strips.inc"
#include "warps.inc"
#if defined STENCIL_TOTALS || defined STENCIL_ADAPTIVE_STEP
#include "totals.inc"
#endif
// clang-format on

#ifdef STENCIL_SIGNAL
static double stencil_signal(const ferry_task *task, int64_t step, const int64_t *at) {
  point p = stencil_point(task, step, 0);
  p.x = at[0];
  p.y = at[1];
  p.z = at[2];
  return signal_at(&p);
}
#endif

static const struct ferry_stencil_code stencil_code = {
    .layout = FERRY_STENCIL_LAYOUT,
    .where = STENCIL_OWN(where),
    .start = STENCIL_OWN(start),
    .plain = STENCIL_OWN(plain),
    .single = STENCIL_HAS_BLOCKS ? STENCIL_OWN(single) : NULL,
    .pairs = STENCIL_HAS_PAIRS ? STENCIL_OWN(pairs) : NULL,
    .in_regions = STENCIL_OWN(in_regions),
    .tiles = STENCIL_HAS_TILES ? STENCIL_OWN(tiles) : NULL,
    .near_mirrors = STENCIL_HAS_MIRROR_RULES ? STENCIL_OWN(near_mirrors) : NULL,
    .patches = STENCIL_OWN(patches),
    .warps = {STENCIL_EACH(STENCIL_WARP_ENTRY, STENCIL_DEPTHS)},
    .plan_blocks = stencil_plan_blocks,
    .plan_strips = stencil_plan_strips,
    .define = stencil_define,
    .find_footprint = stencil_find_footprint,
    .may_read_diagonals = stencil_may_read_diagonals,
    .is_symmetric = stencil_is_symmetric,
    .may_call_maths = stencil_may_call_maths,
#ifdef STENCIL_TOTALS
    .measure = STENCIL_OWN(measure),
    .reduction = {{STENCIL_EACH_TOTAL(STENCIL_TOTAL_SIGN)}},
    .watch_totals = stencil_watch_totals,
    .finished = stencil_finished,
#endif
#ifdef STENCIL_ADAPTIVE_STEP
    .time_step = STENCIL_OWN(time_step),
    .watch_time_step = stencil_watch_time_step,
    .time_steps_footprint = stencil_time_steps_footprint,
#endif
#ifdef STENCIL_REGIONAL
    .find_regions = stencil_find_regions,
#endif
#ifdef STENCIL_SIGNAL
    .signal = stencil_signal,
#endif
};

#define STENCIL_PARAMETER_ENTRY(item) STENCIL_PARAMETER_ENTRY_ item
#define STENCIL_PARAMETER_ENTRY_(name, ...)                                                        \
  {#name, __VA_ARGS__,                                                                             \
   .has_integer_preset =                                                                           \
       _Generic(STENCIL_FIRST(__VA_ARGS__, ) + 0LL, long long: true, default: false)},
#define STENCIL_INTEGER_ENTRY(item) STENCIL_INTEGER_ENTRY_ item
#define STENCIL_INTEGER_ENTRY_(name, ...) {#name, __VA_ARGS__, .is_integer = true},
#define STENCIL_TOTAL_ENTRY(item) STENCIL_TOTAL_ENTRY_ item
#define STENCIL_TOTAL_ENTRY_(name, how) #name,

const ferry_stencil STENCIL_NAME = {
    .code = &stencil_code,
    .axes = STENCIL_AXES,
    .radius = STENCIL_RADIUS,
    .stages = STENCIL_STAGES,
    .type = sizeof(real) == sizeof(float) ? FERRY_F32 : FERRY_F64,
    .sides = STENCIL_SIDES,
    .source_sum = STENCIL_SOURCE_SUM,
    .field_count = STENCIL_ALL,
    .parameter_count = STENCIL_PARAMETER_COUNT,
    .total_count = STENCIL_TOTAL_COUNT,
    .fields = stencil_fields,
#ifdef STENCIL_TIME_RULE
    .time = STENCIL_TIME_RULE,
#endif
#if defined STENCIL_PARAMETERS || defined STENCIL_INTEGERS || defined STENCIL_TIME_STEP
    .parameters = {STENCIL_EACH_PARAMETER(STENCIL_PARAMETER_ENTRY)
                       STENCIL_EACH_INTEGER(STENCIL_INTEGER_ENTRY)},
#endif
#ifdef STENCIL_TOTALS
    .totals = {STENCIL_EACH_TOTAL(STENCIL_TOTAL_ENTRY)},
#endif
#ifdef STENCIL_SIGNAL
    .has_signal = true,
#endif
};
