/* The problem to solve: its grid, and the user's files or a built-in source. */
#ifndef POISSON_PROBLEM_H
#define POISSON_PROBLEM_H

#include "engine.h"
#include "grid.h"

typedef struct {
  const settings *settings;
  ferry_array_file *source, *initial; /* both NULL for the built-in problem */
  axis x, y;                          /* not yet divided among ranks */
  double spacing;
} problem;

/* Collective. Checks the files' headers and shapes; their values are checked as they are loaded. */
bool problem_open(problem *p, const ferry_job *job, const settings *s, ferry_error *error);
void problem_close(problem *p);

bool problem_is_built_in(const problem *p);

bool problem_is_singular(const problem *p);
ferry_shape problem_shape(const problem *p);

/* What the data turned out to be, over all ranks. */
typedef struct {
  double magnitude;               /* the largest value that shapes the solution */
  uint64_t source_sum, edges_sum; /* checksums, if checkpoints need them */
} problem_traits;

/* Collective. Fills this rank's shares of u and of g = h*h*f, which start as zero. */
bool problem_load(const problem *p, const engine *e, const grid *g, void *field, void *source,
                  problem_traits *traits, ferry_error *error);

#endif
