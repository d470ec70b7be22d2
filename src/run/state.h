/* What the files of a run share. Only rank 0 looks at the disk, so none of these is collective. */
#ifndef FERRY_RUN_STATE_H
#define FERRY_RUN_STATE_H

#include "ferry/progress.h"
#include "ferry/run.h"
#include "files/files.h"

enum { OVER_ITS_INPUT = -1 }; /* a result's place: its own name, which was its input's too */

/* What the run, or one that it continues, last wrote for an output. */
typedef struct {
  bool exists;
  int64_t number; /* a series' step, or a result's place for ferry_name_beside */
  uint64_t mark;  /* a snapshot's sample, which is 0 until it is written; or a result's stamp */
} output_record;

typedef struct {
  output_record record;
  ferry_lock lock;
  int64_t *doomed, doomed_count; /* the snapshots that ferry_run_begin removes */

  ferry_name path; /* where it was last placed, on all ranks */
  bool is_placed;  /* and not yet recorded */
  int64_t step;
  int beside;
} run_output;

struct ferry_run {
  const ferry_job *job;
  ferry_run_options options;
  ferry_stop *stop;
  ferry_lock checkpoint_lock;
  bool knows_records;   /* the restart had them */
  bool owns_checkpoint; /* so that it gets them */
  bool has_checked_series;
  run_output outputs[];
};

static inline bool is_series(const ferry_run_file *file) {
  return file->path && file->kind == FERRY_SERIES;
}

static inline ferry_name path_at(const ferry_run_file *file, int64_t step) {
  return is_series(file) ? ferry_name_at(file->path, step) : ferry_name_beside(file->path, 0);
}

/* overlaps.c */

/* Refuses outputs that would replace another of the run's files at that step. */
bool ferry_run_check_overlaps(const ferry_run *run, int64_t step, ferry_error *error);

/* Whether writing that output to `path` would. */
bool ferry_run_overlaps(const ferry_run *run, int output, const char *path, int64_t step);

/* records.c */

void ferry_run_load_records(ferry_run *run);
void ferry_run_save_records(const ferry_run *run);

/* Whether a result is still as its record says. */
bool ferry_run_owns_result(const ferry_run *run, int output);

/* snapshots.c: refuses a series that would mix with another run's, or dooms that one. */
bool ferry_run_check_snapshots(ferry_run *run, int output, ferry_error *error);

#endif
