/* Loops in the preprocessor, over the lists of names that a user declares. */

#define STENCIL_JOIN(a, b) STENCIL_JOIN_(a, b)
#define STENCIL_JOIN_(a, b) a##b

/* macro(item) for each of 64 items and a few more. Each scan of the text takes one of them. */
#define STENCIL_EACH(macro, ...) STENCIL_SCAN_64(STENCIL_EACH_(macro, __VA_ARGS__))
#define STENCIL_EACH_(macro, item, ...)                                                            \
  macro(item) __VA_OPT__(STENCIL_EACH_LATER STENCIL_PARENTHESES(macro, __VA_ARGS__))
#define STENCIL_EACH_LATER() STENCIL_EACH_
#define STENCIL_PARENTHESES ()
#define STENCIL_SCAN_64(...)                                                                       \
  STENCIL_SCAN_16(STENCIL_SCAN_16(STENCIL_SCAN_16(STENCIL_SCAN_16(__VA_ARGS__))))
#define STENCIL_SCAN_16(...)                                                                       \
  STENCIL_SCAN_4(STENCIL_SCAN_4(STENCIL_SCAN_4(STENCIL_SCAN_4(__VA_ARGS__))))
#define STENCIL_SCAN_4(...) STENCIL_SCAN(STENCIL_SCAN(STENCIL_SCAN(STENCIL_SCAN(__VA_ARGS__))))
#define STENCIL_SCAN(...) __VA_ARGS__

/* Each list, or nothing if it is not declared. */
#ifdef STENCIL_HISTORY
#define STENCIL_EACH_HISTORY(macro) STENCIL_EACH(macro, STENCIL_HISTORY)
#else
#define STENCIL_EACH_HISTORY(macro)
#endif
#ifdef STENCIL_TIME_STEP
#define STENCIL_EACH_TIME_STEP(macro) macro((dt, STENCIL_TIME_STEP, "the time step"))
#else
#define STENCIL_EACH_TIME_STEP(macro)
#endif
#ifdef STENCIL_PARAMETERS
#define STENCIL_EACH_PARAMETER(macro)                                                              \
  STENCIL_EACH_TIME_STEP(macro) STENCIL_EACH(macro, STENCIL_PARAMETERS)
#else
#define STENCIL_EACH_PARAMETER(macro) STENCIL_EACH_TIME_STEP(macro)
#endif
#ifdef STENCIL_INTEGERS
#define STENCIL_EACH_INTEGER(macro) STENCIL_EACH(macro, STENCIL_INTEGERS)
#else
#define STENCIL_EACH_INTEGER(macro)
#endif
#ifdef STENCIL_TOTALS
#define STENCIL_EACH_TOTAL(macro) STENCIL_EACH(macro, STENCIL_TOTALS)
#else
#define STENCIL_EACH_TOTAL(macro)
#endif

/* Parameters and totals are lists of (name, ...). */
#define STENCIL_NAME_OF(item) STENCIL_NAME_OF_ item
#define STENCIL_NAME_OF_(name, ...) name
#define STENCIL_FIRST(first, ...) first
#define STENCIL_ONE(item) 1 + // NOLINT(bugprone-macro-parentheses)
