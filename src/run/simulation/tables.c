/* The files of --traces and --totals. Rank 0 adds each batch to a growing .npy table, and saves
 * that before each checkpoint. The table is the file itself, unless that is HDF5, CSV or another
 * run's; it then lies beside the file, and is copied when the run ends.
 *
 * A restart copies the table once and then adds to it in place. The cost is linear, and a
 * refusal or a hard link keeps the old file. */
#include "state.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BESIDE = 99 };

static ferry_chunks batches_of(const trace_table *t, int64_t rows) {
  return ferry_chunks_of_size((ferry_range){0, rows}, t->batch_rows);
}

static bool read_batch(trace_table *t, const ferry_array_file *file, ferry_range rows,
                       ferry_error *error) {
  return ferry_array_read(file, (ferry_block){rows, {0, t->columns}}, FERRY_F64, t->batch, error);
}

/* A table's owner says that a checkpoint needs it. Until one does, it is the name of the checkpoint
 * to come, so that the same command may begin the table again after a kill. */
enum { NEEDED = 1 };

static uint64_t owner_for(const char *checkpoint) {
  return checkpoint ? ferry_hash_text(0, checkpoint) : 0;
}

/* Traces are saved before the checkpoint, so a file may have further rows. */
static bool led_to_checkpoint(trace_table *t, const ferry_array_file *file) {
  int64_t rows = ferry_array_rows(file), step = t->rows;
  if (ferry_array_columns(file) != t->columns || rows < step || (step == 0 && rows > 0))
    return false;
  uint64_t hash = 0;
  ferry_chunks batches = batches_of(t, step);
  for (int64_t k = 0; k < batches.count; k++) {
    ferry_range batch = ferry_chunk(batches, k);
    if (!read_batch(t, file, batch, &(ferry_error){0}))
      return false;
    hash = hash_values(hash, t->batch, batch.size * t->columns);
  }
  return hash == t->saved_hash;
}

static bool is_taken(const ferry_simulation *s, const char *path) {
  uint64_t owner = ferry_growing_owner(path);
  return ferry_output_exists(path) && !(owner && owner == owner_for(s->options.checkpoint));
}

/* Where an unfinished run keeps the file `home`: where it has so far, or else at the first free
 * place. In the first case, `*earlier` is that file, unless it is set already. */
static ferry_name find_place(ferry_simulation *s, trace_table *t, const char *home,
                             ferry_array_file **earlier) {
  for (int beside = t->goes_on ? MOST_BESIDE : -1; beside >= 0; beside--) {
    ferry_name path = ferry_name_beside(home, beside);
    ferry_array_file *file = ferry_array_open_columns(path.text, t->columns, &(ferry_error){0});
    bool is_own = file && led_to_checkpoint(t, file);
    if (is_own && !*earlier)
      *earlier = file;
    else
      ferry_array_close(file);
    if (is_own)
      return path;
  }
  int beside = 0;
  while (!s->options.force && is_taken(s, ferry_name_beside(home, beside).text))
    beside++;
  return ferry_name_beside(home, beside);
}

static bool check_earlier(const ferry_simulation *s, const trace_table *t,
                          const ferry_array_file *earlier, ferry_error *error) {
  const ferry_simulation_options *o = &s->options;
  const char *path = t->file->path;
  if (t == &s->totals)
    return earlier || !t->rows || o->force || !ferry_output_exists(path) ||
           ferry_fail(error, FERRY_BAD_INPUT,
                      "--totals %s does not start with the rows that led to %s. Name the file that "
                      "was written with it, or a new one; or add --force to replace it.",
                      path, o->restart);
  if (!earlier && t->rows > 0 && (!o->force || ferry_output_exists(path)))
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "--traces %s does not start with the %" PRId64 " steps that led to %s. Name "
                      "the file that was written with it; or name a new one and add --force, "
                      "which leaves NaN for those steps.",
                      path, t->rows, o->restart);
  return !earlier || o->force || ferry_array_rows(earlier) <= o->steps ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "--traces %s has %" PRId64 " steps, and --restart %s with --steps %" PRId64
                    " would cut it short. Raise --steps, or add --force.",
                    ferry_array_path(earlier), ferry_array_rows(earlier), o->restart, o->steps);
}

/* A run that finishes would replace them, and no checkpoint holds traces. */
static bool check_paused_run(const ferry_simulation *s, const trace_table *t, const char *table,
                             ferry_error *error) {
  const ferry_simulation_options *o = &s->options;
  uint64_t owner = ferry_growing_owner(table);
  return !owner || o->force || strcmp(table, t->table_path.text) == 0 ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "%s %s belongs to a run that has not finished. Continue that run with "
                    "--restart, name another file, or add --force to replace it.",
                    t->file->option, t->file->path);
}

/* Rows beyond the checkpoint will come out the same again, unless the run has been changed. The
 * totals' rows carry their steps, so they can begin anywhere; and they may now be taken at others.
 */
static void copy_earlier(ferry_simulation *s, trace_table *t, const ferry_array_file *earlier,
                         ferry_error *error) {
  bool is_by_step = t == &s->traces;
  t->rows = earlier || is_by_step ? t->rows : 0;
  ferry_chunks batches = batches_of(
      t, earlier && is_by_step && !s->options.force ? ferry_array_rows(earlier) : t->rows);
  for (int64_t k = 0; !earlier && k < t->batch_rows * t->columns; k++)
    t->batch[k] = NAN;
  for (int64_t k = 0; k < batches.count && !error->status; k++) {
    ferry_range rows = ferry_chunk(batches, k);
    if ((!earlier || read_batch(t, earlier, rows, error)) &&
        ferry_growing_write(&t->table, rows, t->batch, error))
      t->hash =
          hash_values(t->hash, t->batch, clamped(t->rows - rows.begin, 0, rows.size) * t->columns);
  }
}

/* run.h5.traces.npy for run.h5:/traces, and t.csv.traces.npy for --traces t.csv. */
static ferry_name table_beside(const ferry_run_file *file) {
  const char *path = file->path;
  const char *dataset = ferry_dataset_of(path);
  ferry_name name;
  int used =
      snprintf(name.text, PATH_MAX, "%.*s.", dataset ? (int)(dataset - 1 - path) : INT_MAX, path);
  for (dataset = dataset ? dataset + strspn(dataset, "/") : file->option + 2;
       *dataset && used < PATH_MAX; dataset++)
    name.text[used++] = (char)(*dataset == '/' ? '_' : *dataset);
  snprintf(name.text + lesser(used, PATH_MAX), sizeof ".npy", ".npy");
  return name;
}

/* A run that can only end at its last step must have room for all. */
static void open_table(ferry_simulation *s, trace_table *t, ferry_error *error) {
  const ferry_simulation_options *o = &s->options;
  const char *path = t->file->path;
  bool is_copy = ferry_names_hdf5_output(path) || ferry_names_table(path);
  bool may_end_early = o->checkpoint || o->time_limit || o->until || s->stencil->total_count;
  ferry_array_file *earlier = NULL;
  ferry_name table = is_copy ? table_beside(t->file) : ferry_name_beside(path, 0);
  t->table_path = find_place(s, t, table.text, &earlier);
  t->unfinished_path = is_copy ? find_place(s, t, path, &earlier) : t->table_path;
  if (check_earlier(s, t, earlier, error) && check_paused_run(s, t, table.text, error) &&
      ferry_growing_create(&t->table, t->table_path.text, may_end_early ? t->rows : o->steps,
                           t->columns, error))
    copy_earlier(s, t, earlier, error);
  t->table.owner = o->checkpoint && s->own.step > 0 ? NEEDED : owner_for(o->checkpoint);
  ferry_array_close(earlier);
}

static bool check_writable(const ferry_simulation *s, const trace_table *t, ferry_error *error) {
  const char *path = t->file->path;
  if (!ferry_names_table(path))
    return ferry_array_check_writable(s->job, path, FERRY_F64, &(ferry_shape){2, {1, t->columns}},
                                      error);
  if (ferry_job_rank(s->job) == 0)
    ferry_check_text_output(path, error);
  return ferry_job_agree(s->job, error);
}

bool ferry_table_open(ferry_simulation *s, trace_table *t, ferry_error *error) {
  if (!t->file->path)
    return true;
  t->batch = ferry_allocate(t->batch_rows * t->columns, sizeof *t->batch, error);
  if (check_writable(s, t, error) && ferry_job_rank(s->job) == 0)
    open_table(s, t, error);
  ferry_broadcast(s->job, &t->rows, sizeof t->rows, 0);
  ferry_broadcast(s->job, &t->table_path, sizeof t->table_path, 0);
  ferry_broadcast(s->job, &t->unfinished_path, sizeof t->unfinished_path, 0);
  return ferry_job_agree(s->job, error);
}

void ferry_table_begin(const trace_table *t) {
  if (t->table.columns)
    ferry_remove_dead_drafts(t->table_path.text, false);
}

bool ferry_table_add(ferry_simulation *s, trace_table *t, int64_t rows, bool count,
                     ferry_error *error) {
  if (!t->batch || error->status)
    return !error->status;
  if (ferry_names_table(t->file->path)) /* text keeps no NaN's payload */
    for (int64_t k = 0; k < rows * t->columns; k++)
      t->batch[k] = isnan(t->batch[k]) ? NAN : t->batch[k];
  if (ferry_job_rank(s->job) == 0 &&
      ferry_growing_write(&t->table, (ferry_range){t->rows, rows}, t->batch, error) && count &&
      s->options.checkpoint)
    t->hash = hash_values(t->hash, t->batch, rows * t->columns);
  t->rows += count ? rows : 0;
  return ferry_job_agree(s->job, error);
}

static bool copy_table(ferry_simulation *s, trace_table *t, const char *path, ferry_error *error) {
  if (ferry_names_table(path)) {
    if (ferry_job_rank(s->job) == 0 && !error->status)
      ferry_table_write(path, &t->table, t->name_column, s, error);
    return ferry_job_agree(s->job, error);
  }
  ferry_shape shape = {2, {t->table.rows, t->columns}};
  ferry_broadcast(s->job, &shape, sizeof shape, 0);
  ferry_array_file *file = ferry_array_create(s->job, path, FERRY_F64, &shape, error);
  ferry_chunks batches = batches_of(t, file ? t->table.rows : 0);
  for (int64_t k = 0; k < batches.count && !error->status; k++) {
    ferry_range rows = ferry_chunk(batches, k);
    if (ferry_growing_read(&t->table, rows, t->batch, error))
      ferry_array_write(file, (ferry_block){rows, {0, t->columns}}, t->batch, error);
  }
  if (file)
    ferry_array_commit(file, error);
  ferry_array_close(file);
  return !error->status;
}

/* The table is there if it was saved, by this run or by one that it continues. */
static void remove_copies(trace_table *t, const char *kept, ferry_error *error) {
  const char *copies[] = {t->table_path.text, t->unfinished_path.text};
  ferry_growing_close(&t->table);
  for (int k = 0; k < 2; k++)
    if (strcmp(copies[k], kept) != 0 && ferry_output_exists(copies[k]))
      ferry_output_remove(copies[k], error);
}

bool ferry_table_save(ferry_simulation *s, trace_table *t, ferry_error *error) {
  if (!t->batch || error->status)
    return !error->status;
  const char *home = t->file->path;
  const char *path = !s->facts.ending                                  ? t->table_path.text
                     : s->facts.ending == FERRY_SIMULATION_INTERRUPTED ? t->unfinished_path.text
                                                                       : home;
  bool is_table = strcmp(path, t->table_path.text) == 0;
  bool is_finished = s->facts.ending && s->facts.ending != FERRY_SIMULATION_INTERRUPTED;
  bool keeps_table = is_table || (s->options.checkpoint && !is_finished);
  t->table.owner = is_finished ? 0 : t->table.owner;
  if (keeps_table && ferry_job_rank(s->job) == 0)
    ferry_growing_save(&t->table, error);
  if (!is_table) { /* the run must know, since its results may be in the same HDF5 file */
    ferry_run_place(s->run, (ferry_run_moment){0}, t->file);
    if (copy_table(s, t, path, error) && !keeps_table && ferry_job_rank(s->job) == 0)
      remove_copies(t, path, error);
    ferry_run_record(s->run, error);
  }
  if (ferry_job_agree(s->job, error) && s->facts.ending && strcmp(path, home) != 0)
    ferry_job_notice(s->job,
                     "note: %s is not this run's, and stays as it was. The %s so far are in %s",
                     home, t->file->option + 2, path);
  return !error->status;
}

void ferry_table_rescue(ferry_simulation *s, trace_table *t) {
  if (!t->batch || !t->rows)
    return;
  const char *home = t->file->path;
  ferry_name first =
      ferry_names_hdf5_output(home) ? table_beside(t->file) : ferry_name_beside(home, 0);
  ferry_name path = first;
  for (int beside = 1; ferry_job_rank(s->job) == 0 && ferry_output_exists(path.text); beside++)
    path = ferry_name_beside(first.text, beside);
  ferry_broadcast(s->job, &path, sizeof path, 0);
  if (copy_table(s, t, path.text, &(ferry_error){0}))
    ferry_job_notice(s->job, "note: the %s so far are in %s", t->file->option + 2, path.text);
}

bool ferry_table_protect(ferry_simulation *s, trace_table *t, ferry_error *error) {
  ferry_growing_table *table = &t->table;
  if (table->owner && table->owner != NEEDED && present_step(s) > 0) {
    table->owner = NEEDED;
    ferry_growing_save(table, error);
  }
  return ferry_job_agree(s->job, error);
}

void ferry_table_close(trace_table *t) {
  ferry_growing_close(&t->table);
  free(t->batch);
}
