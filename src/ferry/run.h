/* A long run's rules for its files and for stopping, by which it loses no work:
 *
 *   - No output replaces an input, or another output.
 *   - A checkpoint, and a series of snapshots, belong to one run and to those that continue it.
 *   - A run that ends unfinished replaces only what it, or a run that it continues, wrote. If
 *     another file is at u.npy, it writes u.unfinished.npy.
 *
 * All of these calls are collective. What they have to tell goes to the job's notices.
 */
#ifndef FERRY_RUN_H
#define FERRY_RUN_H

#include "checkpoint.h"

FERRY_API_BEGIN

enum { FERRY_MOST_OUTPUTS = 256 };

typedef enum {
  FERRY_RESULT, /* written when the run ends */
  FERRY_SERIES, /* its name has %d, or the like of %06d, for the step */
  FERRY_GROWING /* the caller adds to it as the run goes, and keeps it from replacing another */
} ferry_output_kind;

typedef struct ferry_run_file {
  const char *option; /* "--output": for messages, and by which a restart knows an output again */
  const char *path;   /* NULL: this run has no such file */

  /* Of an output */
  ferry_output_kind kind;
  const struct ferry_run_file *own_input; /* the one that it may replace, or NULL */
  const char *collection;                 /* the .pvd file that lists a series, or NULL */
} ferry_run_file;

/* The lists and their texts must outlast the run. */
typedef struct {
  const ferry_run_file *inputs, *outputs;
  int input_count, output_count;
  const char *checkpoint, *restart; /* may be NULL, and may be the same */
  double time_limit;                /* as for ferry_stop_create */

  /* A series has the steps after the first that are multiples of `snapshot_every`, and the last. */
  int64_t first_step, last_step, snapshot_every;

  /* Replace another run's checkpoint and results, and remove the snapshots after the first step.
   * A run that is still going on is never disturbed. */
  bool force;
} ferry_run_options;

typedef struct ferry_run ferry_run;

/* Refuses files that the rules forbid, and keeps other runs from these files. It changes none of
 * them. */
ferry_run *ferry_run_create(const ferry_job *job, const ferry_run_options *options,
                            ferry_error *error);
void ferry_run_destroy(ferry_run *run); /* accepts NULL */

/* Whether the run that this one continues has replaced that input by an output. */
bool ferry_run_has_replaced(const ferry_run *run, const ferry_run_file *input);

/* Refuses snapshots that would mix with another run's. Compare a restart with its checkpoint first,
 * since the user must hear of any change before being offered `force`. */
bool ferry_run_check_series(ferry_run *run, ferry_error *error);

/* Call it once you have nothing more to refuse. It checks the series, if that is still to do. It
 * removes the drafts that a killed run has left, and the snapshots that `force` gives up. */
bool ferry_run_begin(ferry_run *run, ferry_error *error);

/* As ferry_stop_requested and ferry_stop_explain. */
bool ferry_run_should_stop(ferry_run *run);
void ferry_run_explain_stop(const ferry_run *run, const char *when, ferry_error *error);

/* To `checkpoint`. */
bool ferry_run_write_checkpoint(ferry_run *run, const ferry_checkpoint *contents,
                                ferry_error *error);

typedef struct {
  int64_t step; /* negative: the run counts none */
  bool is_finished, has_time;
  double time; /* which files record beside the step */
} ferry_run_moment;

/* Writes a field to one of the outputs, and draws it in another; either may be NULL. An output that
 * replaces its own input keeps that file's precision, and the values that have not changed. */
bool ferry_run_write_field(ferry_run *run, ferry_run_moment moment, const ferry_field *field,
                           const ferry_run_file *array, const ferry_run_file *image,
                           ferry_picture *picture, ferry_error *error);

/* The same for fields of one grid, in the first one's type. A .vti file has each by its name, and
 * any other has them along a first axis, without coordinates. */
bool ferry_run_write_fields(ferry_run *run, ferry_run_moment moment,
                            const ferry_field *const *fields, int count,
                            const ferry_run_file *array, ferry_error *error);

/* For any other output: write it where the first says, which is NULL if it has no path, and then
 * call the second. That path lasts until the output is placed again. */
const char *ferry_run_place(ferry_run *run, ferry_run_moment moment, const ferry_run_file *output);
bool ferry_run_record(ferry_run *run, ferry_error *error);

/* Where an output was last placed, or NULL. */
const char *ferry_run_path(const ferry_run *run, const ferry_run_file *output);

FERRY_API_END

#endif
