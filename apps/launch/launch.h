/* The experiments, each in a file of its own.
 *
 * On a GPU, every thread of their kernels goes once round the loops over teams and threads. A CPU
 * has too few threads for that, so there a few of them play all the parts in turn. */
#ifndef LAUNCH_H
#define LAUNCH_H

#include "common/survey.h"
#include "device/teams.h"

enum { AXES = 3, MOST_TEAM_SIZE = 1024, MOST_LISTED = 1 << 16 };

typedef struct {
  int size[AXES]; /* x runs fastest */
  int total;
} extent;

typedef struct {
  extent teams, threads;
} launch_shape;

/* In an AMD GPU's kernel, its wavefront. Otherwise NVIDIA's warp, which a CPU shows as an example.
 */
static inline int warp_size(void) {
#ifdef __AMDGCN__
  return (int)__builtin_amdgcn_wavefrontsize();
#else
  return 32;
#endif
}

/* Visits of a survey. The context of show_index is a launch_shape. */
void show_first(survey *s, void *context, ferry_error *error);
void show_index(survey *s, void *context, ferry_error *error);
void show_sweep(survey *s, void *context, ferry_error *error);
void show_latency(survey *s, void *context, ferry_error *error);
void show_chain(survey *s, void *context, ferry_error *error);

#endif
