/* Multigrid's coarse levels, and their memory. */
#ifndef POISSON_HIERARCHY_H
#define POISSON_HIERARCHY_H

#include "direct.h"
#include "exchange.h"

enum { MOST_LEVELS = 48 };

/* The fields on one grid. On the finest, u is the solution; on the others, a correction. */
typedef struct {
  grid grid;
  void *u, *spare, *source; /* on the finest, source is h*h*f */
  exchange *halos;
} level;

typedef struct {
  level level;
  coupling coupling;
  transfer from_finer; /* without its two fields */

  /* If this level is gathered onto one rank, the finer one sees it through two fields that are
   * still divided as the finer level is. A fused pass reads one while it writes the other. */
  grid spread;
  void *spread_u, *spread_source;
  exchange *gather, *scatter;
} coarse_level;

typedef struct {
  coarse_level levels[MOST_LEVELS]; /* the last is solved directly */
  int count;
  int64_t values; /* of all their fields */
  direct_solver direct;
} hierarchy;

/* Chooses the levels below `finest`, and allocates nothing on the device. */
bool hierarchy_plan(hierarchy *h, const engine *e, const grid *finest, ferry_error *error);

/* The fields are laid from `next` on, in zeroed memory of the device. */
bool hierarchy_set_up(hierarchy *h, const engine *e, char *next, ferry_error *error);
void hierarchy_destroy(hierarchy *h, const engine *e);

#endif
