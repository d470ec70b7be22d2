/* Loops in the preprocessor, over the lists of names that a user declares. */

#define STENCIL_JOIN(a, b) STENCIL_JOIN_(a, b)
#define STENCIL_JOIN_(a, b) a##b

// clang-format off
#define STENCIL_COUNT(...) \
  STENCIL_COUNT_(__VA_ARGS__, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define STENCIL_COUNT_(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, count, ...) count

/* macro(item) for each of up to 16 items. */
#define STENCIL_EACH(macro, ...) \
  STENCIL_JOIN(STENCIL_EACH_, STENCIL_COUNT(__VA_ARGS__))(macro, __VA_ARGS__)
#define STENCIL_EACH_1(macro, item) macro(item)
#define STENCIL_EACH_2(macro, item, ...) macro(item) STENCIL_EACH_1(macro, __VA_ARGS__)
#define STENCIL_EACH_3(macro, item, ...) macro(item) STENCIL_EACH_2(macro, __VA_ARGS__)
#define STENCIL_EACH_4(macro, item, ...) macro(item) STENCIL_EACH_3(macro, __VA_ARGS__)
#define STENCIL_EACH_5(macro, item, ...) macro(item) STENCIL_EACH_4(macro, __VA_ARGS__)
#define STENCIL_EACH_6(macro, item, ...) macro(item) STENCIL_EACH_5(macro, __VA_ARGS__)
#define STENCIL_EACH_7(macro, item, ...) macro(item) STENCIL_EACH_6(macro, __VA_ARGS__)
#define STENCIL_EACH_8(macro, item, ...) macro(item) STENCIL_EACH_7(macro, __VA_ARGS__)
#define STENCIL_EACH_9(macro, item, ...) macro(item) STENCIL_EACH_8(macro, __VA_ARGS__)
#define STENCIL_EACH_10(macro, item, ...) macro(item) STENCIL_EACH_9(macro, __VA_ARGS__)
#define STENCIL_EACH_11(macro, item, ...) macro(item) STENCIL_EACH_10(macro, __VA_ARGS__)
#define STENCIL_EACH_12(macro, item, ...) macro(item) STENCIL_EACH_11(macro, __VA_ARGS__)
#define STENCIL_EACH_13(macro, item, ...) macro(item) STENCIL_EACH_12(macro, __VA_ARGS__)
#define STENCIL_EACH_14(macro, item, ...) macro(item) STENCIL_EACH_13(macro, __VA_ARGS__)
#define STENCIL_EACH_15(macro, item, ...) macro(item) STENCIL_EACH_14(macro, __VA_ARGS__)
#define STENCIL_EACH_16(macro, item, ...) macro(item) STENCIL_EACH_15(macro, __VA_ARGS__)
// clang-format on

/* Each list, or nothing if it is not declared. */
#define STENCIL_EACH_FIELD(macro) STENCIL_EACH(macro, STENCIL_FIELDS)
#ifdef STENCIL_HISTORY
#define STENCIL_EACH_HISTORY(macro) STENCIL_EACH(macro, STENCIL_HISTORY)
#else
#define STENCIL_EACH_HISTORY(macro)
#endif
#ifdef STENCIL_CONSTANTS
#define STENCIL_EACH_CONSTANT(macro) STENCIL_EACH(macro, STENCIL_CONSTANTS)
#else
#define STENCIL_EACH_CONSTANT(macro)
#endif
#ifdef STENCIL_PARAMETERS
#define STENCIL_EACH_PARAMETER(macro) STENCIL_EACH(macro, STENCIL_PARAMETERS)
#else
#define STENCIL_EACH_PARAMETER(macro)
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
