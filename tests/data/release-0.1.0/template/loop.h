/* What kernel.c gives the rest of the program. */
#ifndef LOOP_H
#define LOOP_H

#include <ferry/pipeline.h>

/* The kernel, its arrays and any totals. The program supplies n, memory and files. */
extern const ferry_pipeline loop;

/* Called from several threads, for arrays and tables that have no file. */
void make_up(int array, int64_t index, void *element);

/* From 0 to 1, and always the same for the same arguments. */
static inline double noise(int array, int64_t index) {
  uint64_t mixed =
      ((uint64_t)index * FERRY_MOST_ARRAYS + (uint64_t)array + 1) * 0x9e3779b97f4a7c15U;
  return 0x1p-53 * (double)((mixed ^ mixed >> 31) * 0xbf58476d1ce4e5b9U >> 11);
}

#endif
