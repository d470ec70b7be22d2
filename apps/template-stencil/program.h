/* The program round stencil.c. Its parts are listed in the order in which they build on each other.
 * Functions that take a run and an error are collective. */
#ifndef PROGRAM_H
#define PROGRAM_H

#include <ferry/progress.h>
#include <ferry/stencil.h>

#include <inttypes.h>

extern const ferry_stencil stencil; /* from stencil.c */

/* The sources or the probes, and a row of their values for each step. */
typedef struct {
  const char *list, *list_path, *values_path; /* as typed */
  ferry_place *places;
  int count;
  double *values;
} point_series;

typedef enum { GOING_ON, AT_LAST_STEP, FINISHED, INTERRUPTED } run_ending;

typedef struct {
  /* The command line. A number that is zero, or a text that is NULL, was not given. */
  ferry_stepper_options options;
  int64_t default_size, steps, fuse, totals_every, snapshot_every, checkpoint_every;
  double time_limit, parameters[FERRY_MOST_PARAMETERS];
  bool parameter_given[FERRY_MOST_PARAMETERS], shows_totals;
  const char *inputs[FERRY_MOST_STENCIL_FIELDS], *outputs[FERRY_MOST_STENCIL_FIELDS];
  const char *bc, *image, *checkpoint, *restart;
  int image_field;
  double origin[3], spacing[3];
  point_series sources, probes;

  ferry_job *job;
  ferry_stop *stop;
  ferry_stepper *stepper;
  const ferry_stepper_facts *facts;
  run_ending ending;
  double totals[FERRY_MOST_STENCIL_TOTALS];
  double bandwidth, file_seconds;
  ferry_picture picture; /* the last one, if any was drawn */
  bool drawn, has_snapshots;
} run_state;

/* options.c: starts the job with this program's options; see ferry_job_start. */
bool options_start_job(run_state *run, int argc, char **argv, ferry_error *error);

/* inputs.c: settles the grid's size, and later reads the fields that have files. */
bool inputs_find_size(run_state *run, ferry_error *error);
bool inputs_load(run_state *run, ferry_error *error);

/* series.c: sources with their signals, and probes with their traces. */
bool series_prepare(run_state *run, ferry_error *error);
bool series_read_traces(run_state *run, ferry_error *error); /* of the steps before a restart */
bool series_write_traces(const run_state *run, ferry_error *error);
void series_free(point_series *series);

/* outputs.c: the fields' files and the picture, as a snapshot or at the end. */
bool outputs_check(const run_state *run, ferry_error *error);
bool outputs_write(run_state *run, ferry_error *error);

/* checkpoint.c. The first takes the size, sides, step and parameters from --restart, and the second
 * its fields and the traces. */
bool checkpoint_resume(run_state *run, ferry_error *error);
bool checkpoint_load(run_state *run, ferry_error *error);
bool checkpoint_write(const run_state *run, ferry_error *error);

/* time_loop.c: takes steps until the run has an ending, and writes all that is due. */
bool time_loop(run_state *run, ferry_error *error);

/* summary.c: prints the report. */
bool summary_print(const run_state *run, ferry_error *error);

#endif
