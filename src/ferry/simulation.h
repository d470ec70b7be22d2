/* A stencil's run from start to end: inputs, time steps, outputs, checkpoints and the restart, by
 * the rules of <ferry/run.h>. It is what ./stencil does, without a command line or a report. Each
 * option means what its namesake in docs/stencils.md does. These calls are collective. */
#ifndef FERRY_SIMULATION_H
#define FERRY_SIMULATION_H

#include "progress.h"
#include "stencil.h"

FERRY_API_BEGIN

/* Sources or probes: a list such as "10,20:v@30,40", or a file with a row for each; and the file of
 * their signals or traces. */
typedef struct {
  const char *list, *list_path, *values_path;
} ferry_point_options;

#define FERRY_ENDLESS INT64_C(1000000000000000)

/* Zero or NULL is an option that is not given. What the pointers lead to must outlast the
 * simulation. */
typedef struct {
  ferry_grid_options grid;
  int64_t default_size;
  const double *origin, *spacing;                  /* each has a value for each axis */
  const double *parameters[FERRY_MOST_PARAMETERS]; /* each has one value */
  int64_t steps, totals_every, snapshot_every, checkpoint_every;
  double until; /* the run ends there or at `steps`, which may be FERRY_ENDLESS */

  const char *inputs[FERRY_MOST_STENCIL_FIELDS], *outputs[FERRY_MOST_STENCIL_FIELDS];
  const char *image;
  int image_field;
  const char *slice, *totals; /* as for --write-slice and --totals */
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

/* Or else take the steps yourself, with work of your own in between. Start from zero, and pass the
 * same struct to every call. */
typedef struct {
  ferry_range steps;        /* that you want taken, from the present one on */
  ferry_progress *progress; /* shows how many of them are; may be NULL */
  double until;             /* unless 0, `steps` is cut short so as to end at this time */
  int64_t batch;            /* the library's business */
} ferry_simulation_stretch;

/* Takes as many of those steps as last a fraction of a second, and writes all that is due. It takes
 * none after an ending, unless that came from the totals before this stretch. The first call begins
 * the run and takes none either; the next two functions need it. */
bool ferry_simulation_advance(ferry_simulation *simulation, ferry_simulation_stretch *stretch,
                              ferry_error *error);

/* Saves the checkpoint now. */
bool ferry_simulation_checkpoint(ferry_simulation *simulation, ferry_error *error);

/* Unless there is an ending, ends the run here, as at its last step or else as if interrupted. */
bool ferry_simulation_end(ferry_simulation *simulation, bool is_finished, ferry_error *error);

/* Not collective. For its fields and totals; take no steps with it. */
ferry_stepper *ferry_simulation_stepper(const ferry_simulation *simulation);

/* Call it after you have set a field. Before the first step of a new run, that field then counts
 * as an input: start() sees it, and gives all others their values again. */
bool ferry_simulation_take_field(ferry_simulation *simulation, int field, ferry_error *error);

/* The first is not collective. The second changes nothing if it fails. */
double ferry_simulation_parameter(const ferry_simulation *simulation, int parameter);
bool ferry_simulation_set_parameter(ferry_simulation *simulation, int parameter, double value,
                                    ferry_error *error);

/* Not collective. */
int ferry_simulation_probe_count(const ferry_simulation *simulation);

/* Gives all ranks a row of the probes' values for each of these steps, which have been taken. */
bool ferry_simulation_read_traces(const ferry_simulation *simulation, ferry_range steps,
                                  double *traces, ferry_error *error);

/* If the run was interrupted, sets the error that gives exit 5. */
void ferry_simulation_explain_stop(const ferry_simulation *simulation, ferry_error *error);

typedef enum {
  FERRY_SIMULATION_GOING_ON,
  FERRY_SIMULATION_AT_LAST_STEP,
  FERRY_SIMULATION_FINISHED, /* by its totals */
  FERRY_SIMULATION_INTERRUPTED,
  FERRY_SIMULATION_AT_UNTIL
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
