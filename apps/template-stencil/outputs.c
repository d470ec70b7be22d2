/* The fields' files and the picture: their names at each step, and that none replaces another. */
#include "program.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { PATH_ROOM = 4200, SNAPSHOTS_CHECKED_AHEAD = 100 };

/* All files of a run: those that it reads, and from OUTPUTS on those that it writes. */
enum { INPUTS };
enum { SOURCES = INPUTS + FERRY_MOST_STENCIL_FIELDS, SIGNALS, PROBES, RESTART, OUTPUTS };
enum { IMAGE = OUTPUTS + FERRY_MOST_STENCIL_FIELDS, TRACES, CHECKPOINT, COLLECTIONS };
enum { FILES = COLLECTIONS + FERRY_MOST_STENCIL_FIELDS };

typedef struct {
  const char *paths[FILES];
  char numbered[FILES][PATH_ROOM];
} file_list;

/* The length of a %d or %06d at the start of `text`, or 0. */
static int mark_length(const char *text) {
  if (strncmp(text, "%d", 2) == 0)
    return 2;
  return strncmp(text, "%0", 2) == 0 && text[2] >= '1' && text[2] <= '9' && text[3] == 'd' ? 4 : 0;
}

static bool has_mark(const char *name) {
  while (name && *name && !mark_length(name))
    name++;
  return name && *name;
}

/* A name that does not fit is cut to more than any system takes, and so refused. */
static const char *with_step(const char *name, int64_t step, char *path) {
  if (!name)
    return NULL;
  int used = 0;
  while (*name && used < PATH_ROOM - 32) {
    int length = mark_length(name);
    if (length)
      used += snprintf(path + used, 32, "%0*" PRId64, length > 2 ? name[2] - '0' : 1, step);
    else
      path[used++] = *name;
    name += length ? length : 1;
  }
  path[used] = '\0';
  return path;
}

/* The .pvd file that lists a series of .vti files: u.pvd for u%d.vti or u_%d.vti, s_u.pvd for
 * s%d/u.vti, and the field's name for %d.vti. NULL for any other output. */
static const char *collection_of(const char *name, const char *field, char *path) {
  const char *suffix = has_mark(name) ? strrchr(name, '.') : NULL;
  if (!suffix || strcasecmp(suffix, ".vti") != 0)
    return NULL;
  int used = 0;
  for (bool after_mark = false; name < suffix && used < PATH_ROOM - 32;) {
    name += strchr("_-.", *name) && mark_length(name + 1);
    int length = mark_length(name);
    after_mark |= length > 0;
    if (!length)
      path[used++] = (char)(after_mark && *name == '/' ? '_' : *name);
    name += length ? length : 1;
  }
  snprintf(path + used, (size_t)(PATH_ROOM - used), "%s.pvd",
           used && path[used - 1] != '/' ? "" : field);
  return path;
}

static void list_files(const run_state *run, int64_t step, file_list *f) {
  for (int k = 0; k < FERRY_MOST_STENCIL_FIELDS; k++) {
    f->paths[INPUTS + k] = run->inputs[k];
    f->paths[OUTPUTS + k] = with_step(run->outputs[k], step, f->numbered[OUTPUTS + k]);
    f->paths[COLLECTIONS + k] =
        collection_of(run->outputs[k], stencil.fields[k].name, f->numbered[COLLECTIONS + k]);
  }
  f->paths[SOURCES] = run->sources.list_path;
  f->paths[SIGNALS] = run->sources.values_path;
  f->paths[PROBES] = run->probes.list_path;
  f->paths[RESTART] = run->restart;
  f->paths[IMAGE] = with_step(run->image, step, f->numbered[IMAGE]);
  f->paths[TRACES] = run->probes.values_path;
  f->paths[CHECKPOINT] = run->checkpoint;
}

/* A field's last values may replace its own first ones, and a checkpoint the one before it. */
static bool check_distinct(const run_state *run, const file_list *f, ferry_error *error) {
  for (int file = OUTPUTS; file < FILES && ferry_job_rank(run->job) == 0; file++)
    for (int other = 0; other < file && !error->status; other++) {
      bool is_own_input = file < IMAGE && other == INPUTS + file - OUTPUTS && !run->snapshot_every;
      if (!is_own_input && !(file == CHECKPOINT && other == RESTART) &&
          ferry_is_same_array(f->paths[file], f->paths[other]))
        ferry_error_set(error, FERRY_BAD_INPUT,
                        "writing %s would overwrite %s, which this run %s. Name another file%s.",
                        f->paths[file], f->paths[other], other < OUTPUTS ? "reads" : "writes too",
                        strstr(f->paths[file], ".nc") ? ", or a variable, as in FILE.nc:/NAME"
                                                      : "");
    }
  return ferry_job_agree(run->job, error);
}

static bool check_snapshot_names(const run_state *run, ferry_error *error) {
  bool any = has_mark(run->image);
  for (int k = 0; k < stencil.field_count; k++) {
    if (run->outputs[k] && !has_mark(run->outputs[k]) && stencil.fields[k].role != FERRY_CONSTANT)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "with --snapshot-every, the name %s needs %%d for the step, as in u%%d.npy "
                        "or run.h5:/u%%06d.",
                        run->outputs[k]);
    any |= has_mark(run->outputs[k]);
  }
  return any || ferry_fail(error, FERRY_BAD_INPUT,
                           "--snapshot-every needs an --output or --image with %%d in its name.");
}

bool outputs_check(const run_state *run, ferry_error *error) {
  file_list f;
  int64_t every = run->snapshot_every;
  if (every && !check_snapshot_names(run, error))
    return false;
  int64_t first = every ? run->facts->step / every + 1 : 0, last = every ? run->steps / every : -1;
  for (int64_t k = first; k <= last && k - first < SNAPSHOTS_CHECKED_AHEAD; k++) {
    list_files(run, k * every, &f);
    check_distinct(run, &f, error);
  }
  list_files(run, run->steps, &f);
  check_distinct(run, &f, error);

  const ferry_grid *grid = run->facts->grid;
  for (int k = 0; k < stencil.field_count; k++)
    if (ferry_grid_check_outputs(grid, stencil.type, f.paths[OUTPUTS + k], NULL, NULL, error))
      ferry_field_write_snapshot(ferry_stepper_field(run->stepper, k), NULL, 0,
                                 f.paths[COLLECTIONS + k], false, error);
  if (ferry_grid_check_outputs(grid, stencil.type, NULL, f.paths[IMAGE], run->checkpoint, error) &&
      f.paths[TRACES])
    ferry_array_close(ferry_array_create(run->job, f.paths[TRACES], FERRY_F64,
                                         &(ferry_shape){2, {run->steps, run->probes.count}},
                                         error));
  return !error->status;
}

bool outputs_write(run_state *run, ferry_error *error) {
  file_list f;
  list_files(run, run->facts->step, &f);
  int in_place[FERRY_MOST_STENCIL_FIELDS];
  for (int k = 0; k < stencil.field_count; k++)
    in_place[k] = ferry_is_same_array(f.paths[OUTPUTS + k], f.paths[INPUTS + k]);
  ferry_job_combine(run->job, in_place, stencil.field_count, MPI_INT, MPI_MAX);

  run->picture.path = run->ending || has_mark(run->image) ? f.paths[IMAGE] : NULL;
  if (check_distinct(run, &f, error) && run->picture.path)
    run->drawn = ferry_field_write(ferry_stepper_field(run->stepper, run->image_field), NULL,
                                   &run->picture, error);
  run->picture.path = NULL;

  /* An input is replaced only after all else is written, and not by a run that was stopped. */
  for (int replacing = 0; replacing <= 1; replacing++)
    for (int k = 0; k < stencil.field_count && !error->status; k++) {
      if (!(run->ending ? run->outputs[k] != NULL : has_mark(run->outputs[k])) ||
          in_place[k] != replacing)
        continue;
      if (replacing && run->ending == INTERRUPTED)
        ferry_job_notice(run->job, "note: %s is an input, and stays as it was.", run->inputs[k]);
      else
        ferry_field_write_snapshot(ferry_stepper_field(run->stepper, k), f.paths[OUTPUTS + k],
                                   run->facts->step, f.paths[COLLECTIONS + k],
                                   !run->restart && !run->has_snapshots, error);
    }
  run->has_snapshots = true;
  return !error->status;
}
