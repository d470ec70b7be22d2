/* How this rank computes: its device, the precision, the kind of kernel and the path of halos. */
#ifndef POISSON_ENGINE_H
#define POISSON_ENGINE_H

#include "ferry/job.h"
#include "kernels/kernels.h"
#include "settings.h"

typedef enum { PLAIN_KERNEL, TEAM_KERNEL, WARP_KERNEL, HOST_KERNEL } kernel_kind;

typedef struct {
  const ferry_job *job;
  const ferry_device *device;
  const kernel_set *kernels;
  kernel_kind kind;
  bool direct_halos;
  team_sums sums; /* for the residual, unless its plain kernel is used */
} engine;

/* Collective. */
bool engine_create(engine *e, const ferry_job *job, const settings *s, ferry_error *error);

void engine_destroy(engine *e);

const char *engine_kernel_name(const engine *e);

/* The sweeps per pass at which its kernel is fastest. */
int engine_best_depth(const engine *e);

void engine_sweep(const engine *e, const sweep_task *task, box region);

#endif
