/* What the files of a simulation share, in the order in which they build on each other. Functions
 * that take an error are collective. */
#ifndef FERRY_RUN_SIMULATION_STATE_H
#define FERRY_RUN_SIMULATION_STATE_H

#include "base/hash.h"
#include "ferry/run.h"
#include "ferry/simulation.h"
#include "files/files.h"
#include "grid/grid.h"
#include "job/job.h"
#include "stencil/stencil.h"

#include <inttypes.h>

enum { FIELDS = FERRY_MOST_STENCIL_FIELDS };

/* The files beside those of the fields. */
enum { SOURCE_FILE = FIELDS, SIGNAL_FILE, PROBE_FILE, INPUT_FILES };
enum { IMAGE_FILE = FIELDS, TRACE_FILE, TOTAL_FILE, OUTPUT_FILES };

/* In the place of an input's checksum. */
enum { FROM_START, NOT_RECORDED };

/* Batches and blocks of so many steps are whole passes at most depths. */
enum { MULTIPLE_OF_MOST_DEPTHS = 120 };

typedef struct {
  ferry_array_file *file; /* until its last row has been read */
  int64_t file_rows;
  ferry_range block; /* the steps whose rows are in `values` */
  double *values;    /* NULL if there is no file */
  uint64_t hash;     /* of the sources, and their signals so far */
} signal_table;

/* A table that grows with the run: the traces, or the totals. */
typedef struct {
  const ferry_run_file *file;
  ferry_column_namer *name_column;
  int columns;
  int64_t rows;        /* so far, from those that led to the restart's checkpoint on */
  uint64_t saved_hash; /* of those */
  bool goes_on;        /* that checkpoint had this table too */
  int64_t batch_rows;
  double *batch; /* NULL if the run has no such table */

  /* On rank 0 */
  ferry_growing_table table;
  ferry_name table_path;
  ferry_name unfinished_path; /* which is the table's, unless the file is a dataset or CSV */
  uint64_t hash;              /* of the rows so far, if there is a checkpoint */
} trace_table;

typedef struct {
  ferry_place *places;
  double (*shifts)[3];
  int count;
} point_list;

/* What a run is, and how far it has come. A checkpoint has one. */
typedef struct {
  int version;
  uint64_t declarations, fields, source_sum;
  int64_t size[3], step;
  ferry_side sides[6], preset_sides[6];
  double parameters[FERRY_MOST_PARAMETERS], presets[FERRY_MOST_PARAMETERS];
  double origin[3], spacing[3];
  uint64_t inputs[FIELDS], sources, probes, traces;
  ferry_step_times timing;
  int64_t total_rows;
  uint64_t totals;
} run_description;

struct ferry_simulation {
  const ferry_job *job;
  const ferry_stencil *stencil;
  ferry_simulation_options options; /* with `restart` as `resume` has set it */
  ferry_simulation_facts facts;

  run_description own, saved;     /* this run as it begins, and the one that it continues */
  ferry_coordinates *coordinates; /* the inputs', or the checkpoint's */
  bool has_other_grid;            /* an input's coordinates are not the checkpoint's */
  bool takes_input[FIELDS];
  bool starts_afresh; /* by `resume` and `force`, in the place of a restart */

  ferry_run_file inputs[INPUT_FILES], outputs[OUTPUT_FILES];
  char option_names[2][FIELDS][FERRY_FIELD_NAME_ROOM + 16];
  ferry_name collections[FIELDS], variables[FIELDS]; /* the second, if not the name as typed */
  int writers[FIELDS];                               /* the field whose output has this one too */
  ferry_run *run;

  ferry_grid_slice slice;
  ferry_grid *sliced_grid; /* NULL if the outputs are whole */

  point_list sources, probes;
  signal_table signals;
  trace_table traces, totals;
  ferry_stepper *stepper;
};

static inline int64_t present_step(const ferry_simulation *s) {
  return s->facts.stepper->step;
}

/* How many fields a file has, if it is given for that one: the first stands for its whole array. */
static inline int components_of(const ferry_simulation *s, int field) {
  return (int)greater(s->stencil->fields[field].components, 1);
}

static inline void take_input(ferry_simulation *s, int field) {
  for (int k = 0; k < components_of(s, field); k++)
    s->takes_input[field + k] = true;
}

static inline uint64_t hash_values(uint64_t hash, const double *values, int64_t count) {
  for (int64_t k = 0; k < count; k++)
    hash = ferry_hash_next(hash, ferry_bits_of(values[k]));
  return hash;
}

/* For a table in memory that needs no more than so many values. */
static inline int64_t rows_within(int64_t values, int columns, int64_t steps) {
  int64_t rows = greater(values / columns, 1);
  rows -= rows > MULTIPLE_OF_MOST_DEPTHS ? rows % MULTIPLE_OF_MOST_DEPTHS : 0;
  return clamped(steps, 1, rows);
}

/* inputs.c */

/* Sets the coordinates, with the origin and the spacing. */
bool ferry_inputs_find_coordinates(ferry_simulation *s, ferry_error *error);

/* Completes the size. A restart may leave it to the checkpoint, as it does if an input is gone. */
bool ferry_inputs_find_size(ferry_simulation *s, ferry_error *error);

/* Of a field's file, in the stencil's precision; NOT_RECORDED after an error. */
uint64_t ferry_input_checksum(const ferry_simulation *s, int field, ferry_error *error);

/* Those that the run takes. */
bool ferry_inputs_load(ferry_simulation *s, ferry_error *error);

/* points.c: where the sources and probes are. */
bool ferry_points_find(ferry_simulation *s, ferry_error *error);
uint64_t ferry_points_hash(const point_list *list);
void ferry_points_free(point_list *list);

/* signals.c */

/* Checks all rows, and hashes those before the first step. */
bool ferry_signals_open(ferry_simulation *s, ferry_error *error);

/* The rows of up to `*steps` steps from the present one, or NULL if no file gives them. */
const double *ferry_signals_take(ferry_simulation *s, int64_t *steps, ferry_error *error);
void ferry_signals_note(ferry_simulation *s, const double *rows, int64_t steps); /* once taken */
void ferry_signals_close(signal_table *signals);

/* tables.c: these do nothing for a table that the run lacks. */

/* Once all up to its `batch_rows` is set. On a restart, it finds the rows so far. */
bool ferry_table_open(ferry_simulation *s, trace_table *t, ferry_error *error);

/* Not collective. As ferry_run_begin. */
void ferry_table_begin(const trace_table *t);

/* From the batch. Rows that do not `count` are in no checkpoint, and the next take their place. */
bool ferry_table_add(ferry_simulation *s, trace_table *t, int64_t rows, bool count,
                     ferry_error *error);
bool ferry_table_save(ferry_simulation *s, trace_table *t, ferry_error *error);

/* After a failure, writes the rows so far under a name that no file has. */
void ferry_table_rescue(ferry_simulation *s, trace_table *t);

/* Once a checkpoint has been saved: other runs must now leave it. */
bool ferry_table_protect(ferry_simulation *s, trace_table *t, ferry_error *error);
void ferry_table_close(trace_table *t);

/* traces.c: the two tables. */
bool ferry_traces_open(ferry_simulation *s, ferry_error *error);
bool ferry_totals_open(ferry_simulation *s, ferry_error *error);
bool ferry_totals_record(ferry_simulation *s, bool count, ferry_error *error); /* of the facts */

/* slice.c: sets the slice and its grid, once there is a stepper. */
bool ferry_slice_find(ferry_simulation *s, ferry_error *error);

/* Not collective. A field as the outputs have it. */
ferry_field ferry_sliced_field(const ferry_simulation *s, int field);

/* outputs.c */

/* Lists all files, and makes the run. */
bool ferry_outputs_claim(ferry_simulation *s, ferry_error *error);
bool ferry_outputs_check(const ferry_simulation *s, ferry_error *error);

/* The fields and the picture, as a snapshot or at the end. Where memory allows, `take_steps` gets
 * turns meanwhile; it may be NULL. */
bool ferry_outputs_write(ferry_simulation *s, ferry_turn *take_steps, void *context,
                         ferry_error *error);

/* checkpoint.c */

/* Not collective: what follows from the stencil alone. */
run_description ferry_describe_stencil(const ferry_stencil *stencil);

bool ferry_restart_describe(ferry_simulation *s,
                            ferry_error *error); /* sets `saved`, and any coordinates */
bool ferry_restart_load(ferry_simulation *s, ferry_error *error);
bool ferry_simulation_save(ferry_simulation *s, ferry_error *error);

/* restart.c: completes `own` from `saved`, with the sources, signals and probes. It refuses what
 * differs, unless that is forced. */
bool ferry_restart_settle(ferry_simulation *s, ferry_error *error);

#endif
