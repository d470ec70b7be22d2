/* A GPU's maths library rounds otherwise than the host's. To learn how far that can move a point's
 * value, the check repeats the CPU's loop with each result of the library nudged by a few epsilons.
 * At all other times the nudges are zero, and change no bit. */

/* For results whose last bit is 0, and 1. With one nudge for all, differences would cancel it. */
static inline int *stencil_nudges(void) {
#if defined __NVPTX__ || defined __AMDGCN__
  return NULL;
#else
  static _Thread_local int nudges[2];
  return nudges;
#endif
}

static inline void stencil_set_nudges(int even, int odd) {
  stencil_nudges()[0] = even;
  stencil_nudges()[1] = odd;
}

STENCIL_INLINE double stencil_f64(double result) {
  uint64_t bits;
  memcpy(&bits, &result, sizeof bits);
  return result * (1 + DBL_EPSILON * stencil_nudges()[bits & 1]);
}

STENCIL_INLINE float stencil_f32(float result) {
  uint32_t bits;
  memcpy(&bits, &result, sizeof bits);
  return result * (1 + FLT_EPSILON * (float)stencil_nudges()[bits & 1]);
}

#if !defined __NVPTX__ && !defined __AMDGCN__ && !defined exp /* as <tgmath.h> does */
#define acos(...) stencil_f64(acos(__VA_ARGS__))
#define acosf(...) stencil_f32(acosf(__VA_ARGS__))
#define acosh(...) stencil_f64(acosh(__VA_ARGS__))
#define acoshf(...) stencil_f32(acoshf(__VA_ARGS__))
#define asin(...) stencil_f64(asin(__VA_ARGS__))
#define asinf(...) stencil_f32(asinf(__VA_ARGS__))
#define asinh(...) stencil_f64(asinh(__VA_ARGS__))
#define asinhf(...) stencil_f32(asinhf(__VA_ARGS__))
#define atan(...) stencil_f64(atan(__VA_ARGS__))
#define atanf(...) stencil_f32(atanf(__VA_ARGS__))
#define atan2(...) stencil_f64(atan2(__VA_ARGS__))
#define atan2f(...) stencil_f32(atan2f(__VA_ARGS__))
#define atanh(...) stencil_f64(atanh(__VA_ARGS__))
#define atanhf(...) stencil_f32(atanhf(__VA_ARGS__))
#define cbrt(...) stencil_f64(cbrt(__VA_ARGS__))
#define cbrtf(...) stencil_f32(cbrtf(__VA_ARGS__))
#define cos(...) stencil_f64(cos(__VA_ARGS__))
#define cosf(...) stencil_f32(cosf(__VA_ARGS__))
#define cosh(...) stencil_f64(cosh(__VA_ARGS__))
#define coshf(...) stencil_f32(coshf(__VA_ARGS__))
#define erf(...) stencil_f64(erf(__VA_ARGS__))
#define erff(...) stencil_f32(erff(__VA_ARGS__))
#define erfc(...) stencil_f64(erfc(__VA_ARGS__))
#define erfcf(...) stencil_f32(erfcf(__VA_ARGS__))
#define exp(...) stencil_f64(exp(__VA_ARGS__))
#define expf(...) stencil_f32(expf(__VA_ARGS__))
#define exp2(...) stencil_f64(exp2(__VA_ARGS__))
#define exp2f(...) stencil_f32(exp2f(__VA_ARGS__))
#define expm1(...) stencil_f64(expm1(__VA_ARGS__))
#define expm1f(...) stencil_f32(expm1f(__VA_ARGS__))
#define hypot(...) stencil_f64(hypot(__VA_ARGS__))
#define hypotf(...) stencil_f32(hypotf(__VA_ARGS__))
#define lgamma(...) stencil_f64(lgamma(__VA_ARGS__))
#define lgammaf(...) stencil_f32(lgammaf(__VA_ARGS__))
#define log(...) stencil_f64(log(__VA_ARGS__))
#define logf(...) stencil_f32(logf(__VA_ARGS__))
#define log10(...) stencil_f64(log10(__VA_ARGS__))
#define log10f(...) stencil_f32(log10f(__VA_ARGS__))
#define log1p(...) stencil_f64(log1p(__VA_ARGS__))
#define log1pf(...) stencil_f32(log1pf(__VA_ARGS__))
#define log2(...) stencil_f64(log2(__VA_ARGS__))
#define log2f(...) stencil_f32(log2f(__VA_ARGS__))
#define pow(...) stencil_f64(pow(__VA_ARGS__))
#define powf(...) stencil_f32(powf(__VA_ARGS__))
#define sin(...) stencil_f64(sin(__VA_ARGS__))
#define sinf(...) stencil_f32(sinf(__VA_ARGS__))
#define sinh(...) stencil_f64(sinh(__VA_ARGS__))
#define sinhf(...) stencil_f32(sinhf(__VA_ARGS__))
#define sqrt(...) stencil_f64(sqrt(__VA_ARGS__))
#define sqrtf(...) stencil_f32(sqrtf(__VA_ARGS__))
#define tan(...) stencil_f64(tan(__VA_ARGS__))
#define tanf(...) stencil_f32(tanf(__VA_ARGS__))
#define tanh(...) stencil_f64(tanh(__VA_ARGS__))
#define tanhf(...) stencil_f32(tanhf(__VA_ARGS__))
#define tgamma(...) stencil_f64(tgamma(__VA_ARGS__))
#define tgammaf(...) stencil_f32(tgammaf(__VA_ARGS__))
#ifdef FERRY_RANDOM_H
#define ferry_random_normal(...) stencil_f64(ferry_random_normal(__VA_ARGS__))
#endif
#endif
