/* A stencil's run from start to end: inputs, time steps, outputs, checkpoints and the restart, by
 * the rules of <ferry/run.h>. It is what ./stencil does, without a command line or a report. Each
 * option means what its namesake in docs/stencils.md does. These calls are collective. */
#ifndef FERRY_SIMULATION_H
#define FERRY_SIMULATION_H

#include "stencil.h"

FERRY_API_BEGIN

/* Sources or probes: a list such as "10,20:v@30,40", or a file with a row for each; and the file of
 * their signals or traces. */
typedef struct {
  const char *list, *list_path, *values_path;
} ferry_point_options;

/* Zero or NULL is an option that is not given. What the pointers lead to must outlast the
 * simulation. */
typedef struct {
  ferry_grid_options grid;
  int64_t default_size;
  const double *origin, *spacing;                  /* each has a value for each axis */
  const double *parameters[FERRY_MOST_PARAMETERS]; /* each has one value */
  int64_t steps, totals_every, snapshot_every, checkpoint_every;

  const char *inputs[FERRY_MOST_STENCIL_FIELDS], *outputs[FERRY_MOST_STENCIL_FIELDS];
  const char *image;
  int image_field;
  ferry_point_options sources, probes;

  const char *checkpoint, *restart;
  bool resume, force;
  double time_limit;

  int fused;
  ferry_stencil_kernel kernel;
  bool check;
  bool tells_totals; /* as a notice whenever they are taken */
} ferry_simulation_options;

typedef struct ferry_simulation ferry_simulation;

/* Refuses all that is wrong with the options and the files, and changes no file. */
ferry_simulation *ferry_simulation_create(const ferry_job *job, const ferry_stencil *stencil,
                                          const ferry_simulation_options *options,
                                          ferry_error *error);
void ferry_simulation_destroy(ferry_simulation *simulation); /* accepts NULL */

/* Takes steps until there is an ending, and writes all that is due. Call it once. */
bool ferry_simulation_run(ferry_simulation *simulation, ferry_error *error);

/* If the run was interrupted, sets the error that gives exit 5. */
void ferry_simulation_explain_stop(const ferry_simulation *simulation, ferry_error *error);

typedef enum {
  FERRY_SIMULATION_GOING_ON,
  FERRY_SIMULATION_AT_LAST_STEP,
  FERRY_SIMULATION_FINISHED, /* by its totals */
  FERRY_SIMULATION_INTERRUPTED
} ferry_simulation_ending;

typedef struct {
  const ferry_stepper_facts *stepper;
  int64_t first_step;
  ferry_simulation_ending ending;
  double totals[FERRY_MOST_STENCIL_TOTALS];
  double bandwidth;      /* bytes per second, of a copy within the memory of all devices */
  double file_seconds;   /* on this rank */
  ferry_picture picture; /* the last one; its path is NULL if none was drawn */
} ferry_simulation_facts;

const ferry_simulation_facts *ferry_simulation_describe(const ferry_simulation *simulation);

FERRY_API_END

#endif
