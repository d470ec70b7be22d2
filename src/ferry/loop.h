/* What the template's kernel.c gives the program round it, which is libferry-loop.a. */
#ifndef FERRY_LOOP_H
#define FERRY_LOOP_H

#include "pipeline.h"

/* The kernel, its arrays and any totals. The program supplies memory and files, and n, for which
 * `.n` is only the default. */
extern const ferry_pipeline loop;

/* kernel.c may also define this, with any of its members. */
typedef struct {
  int64_t steps; /* how often the loop runs, unless --steps says otherwise; 0: once */
  int64_t *step; /* gets each step's number, from 0, before it runs */

  /* Called once n and the sizes of the tables' files are known, to set any other table_size. */
  void (*set_sizes)(ferry_pipeline *pipeline);

  /* Called on every rank. It may read the FERRY_TOTAL arrays and `totals`, and change tables that
   * are not resident. False, on any rank, ends the run. */
  bool (*after_step)(const ferry_pipeline *pipeline, const double *totals);
} loop_hook_set;
extern const loop_hook_set loop_hooks __attribute__((weak));

/* Called from several threads, for arrays and tables that have no file. */
void make_up(int array, int64_t index, void *element);

/* From 0 to 1, and always the same for the same arguments. */
static inline double noise(int array, int64_t index) {
  uint64_t mixed =
      ((uint64_t)index * FERRY_MOST_ARRAYS + (uint64_t)array + 1) * 0x9e3779b97f4a7c15U;
  return (double)((mixed ^ mixed >> 31) * 0xbf58476d1ce4e5b9U >> 11) / (double)(UINT64_C(1) << 53);
}

#endif
