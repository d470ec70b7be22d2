/* For a file that is compiled once per precision. The build sets PRECISION to 64 or 32. */
#ifndef FERRY_REAL_H
#define FERRY_REAL_H

/* A function that holds a target region needs a TYPED name even if it is static: the compiler
 * names kernels after their file, function and line. */
#if PRECISION == 32
typedef float real;
#define TYPED(name) name##_f32
#else
typedef double real;
#define TYPED(name) name##_f64
#endif

/* The widest access that a GPU thread can make. */
enum { VECTOR_BYTES = 16, VECTOR = VECTOR_BYTES / sizeof(real) };
typedef real vector __attribute__((vector_size(VECTOR_BYTES), may_alias));

#endif
