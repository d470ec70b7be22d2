/* The snapshots of a series that are on disk. */
#include "state.h"

#include "base/base.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DIGITS = 18 };

typedef struct {
  const char *name;
  const char *part; /* of the name, from where the candidates begin */
  FILE *steps;
} search;

/* A digit may follow the mark, so every length of the number is tried. */
static void try_candidate(void *context, const char *candidate) {
  const search *s = context;
  size_t fixed = ferry_before_mark(s->part);
  if (strncmp(candidate, s->part, fixed) != 0)
    return;
  int64_t step = 0;
  for (size_t k = 0; k < MOST_DIGITS && isdigit((unsigned char)candidate[fixed + k]); k++) {
    step = 10 * step + (candidate[fixed + k] - '0');
    ferry_name path = ferry_name_at(s->name, step);
    const char *part = path.text + (s->part - s->name);
    size_t length = strlen(candidate);
    if (strncmp(part, candidate, length) == 0 && strchr("/:", part[length])) {
      fwrite(&step, sizeof step, 1, s->steps);
      return;
    }
  }
}

static void search_files(search *s, const char *disk_path) {
  glob_t found = ferry_files_named(disk_path, true, "");
  for (size_t k = 0; k < found.gl_pathc; k++)
    try_candidate(s, found.gl_pathv[k]);
  globfree(&found);
}

static void search_datasets(search *s) {
  const char *dataset = ferry_dataset_of(s->name);
  const char *slash = memrchr(dataset, '/', ferry_before_mark(dataset));
  s->part = slash ? slash + 1 : dataset;
  ferry_name group;
  snprintf(group.text, sizeof group.text, "%.*s.", (int)(s->part - s->name), s->name);
  ferry_hdf5_list(group.text, try_candidate, s);
}

static int by_step(const void *a, const void *b) {
  return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static int64_t find_records(const char *name, int64_t **steps) {
  ferry_array_file *file = ferry_array_open_stored(name, (ferry_opening){0}, &(ferry_error){0});
  int64_t count = 0;
  *steps = file ? ferry_record_steps(file, &count) : NULL;
  ferry_array_close(file);
  return count;
}

int64_t ferry_series_find(const char *name, int64_t **steps, ferry_error *error) {
  ferry_name disk = ferry_disk_path(name);
  *steps = NULL;
  if (ferry_format_at(disk.text)->reading == FERRY_AS_NETCDF)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "cannot write %s: a netCDF-3 file can take no snapshots. Name another file, "
                      "or convert it with nccopy -k nc4.",
                      name);
  if (ferry_step_pick_of(name) && !ferry_has_mark(disk.text))
    return find_records(name, steps);
  char *list = NULL;
  size_t bytes = 0;
  search s = {name, name, open_memstream(&list, &bytes)};
  if (s.steps && ferry_has_mark(disk.text))
    search_files(&s, disk.text);
  else if (s.steps)
    search_datasets(&s);
  bool listed = s.steps && fclose(s.steps) == 0 && list;
  int64_t *found = *steps = (int64_t *)list, count = 0;
  if (!listed)
    return ferry_fail(error, FERRY_CANNOT_RUN, "the host is out of memory.");
  qsort(found, bytes / sizeof *found, sizeof *found, by_step);
  for (size_t k = 0; k < bytes / sizeof *found; k++)
    if ((!count || found[k] != found[count - 1]) &&
        ferry_output_exists(ferry_name_at(name, found[k]).text))
      found[count++] = found[k];
  return count;
}

bool ferry_series_remove(const char *name, const int64_t *steps, int64_t count,
                         ferry_error *error) {
  bool shares_a_file = !ferry_has_mark(ferry_disk_path(name).text);
  ferry_array_file *file = shares_a_file && count ? ferry_array_new(name, error) : NULL;
  if (file)
    ferry_remove_members(file, steps, count, error);
  ferry_array_close(file);
  for (int64_t k = count - 1; !shares_a_file && k >= 0 && !error->status; k--)
    ferry_output_remove(ferry_name_at(name, steps[k]).text, error);
  return !error->status;
}
