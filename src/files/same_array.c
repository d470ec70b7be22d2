/* Whether an output would replace an input: by name while there is no such file, and otherwise by
 * inode, and by a dataset's address in its file. */
#include "state.h"

#include <string.h>

/* Skips what HDF5 ignores in a name: slashes in a row, and "." between them. */
static const char *next_part(const char *name) {
  while (name[0] == '/' || (name[0] == '.' && (name[1] == '/' || !name[1])))
    name++;
  return name;
}

static bool is_same_name(const char *a, const char *b) {
  for (a = next_part(a), b = next_part(b); *a || *b;) {
    size_t length = strcspn(a, "/");
    if (length != strcspn(b, "/") || strncmp(a, b, length) != 0)
      return false;
    a = next_part(a + length);
    b = next_part(b + length);
  }
  return true;
}

static bool holds_values_of(const ferry_array_file *output, const ferry_array_file *input) {
  struct stat status;
  if (stat(output->disk_path, &status) != 0)
    return false;
  ferry_array_file *dataset =
      output->dataset_name ? ferry_array_open_stored(output->path, (ferry_opening){.by_hdf5 = true},
                                                     &(ferry_error){0})
                           : NULL;
  const ferry_source *replaced = dataset ? &dataset->sources[0] : NULL;
  bool holds = false;
  for (int64_t k = 0; k < input->source_count; k++) {
    const ferry_source *source = &input->sources[k];
    holds |= replaced ? ferry_is_same_inode(&replaced->status, &source->status) &&
                            replaced->object == source->object
                      : !output->dataset_name && ferry_is_same_inode(&status, &source->status);
  }
  ferry_array_close(dataset);
  return holds;
}

static bool replaces(const ferry_array_file *output, const ferry_array_file *other) {
  const char *a = output->dataset_name, *b = other->dataset_name;
  bool in_one_file = ferry_is_same_file(output->disk_path, other->disk_path);
  if (in_one_file && (!a || (b && is_same_name(a, b))))
    return true;
  const ferry_format *format = ferry_format_at(other->disk_path);
  ferry_opening how = {b ? ferry_picks_length(b) : 0, .by_hdf5 = true};
  bool has_members = format->is_hdf5 || format->reading == FERRY_AS_NETCDF;
  ferry_array_file *input =
      has_members ? ferry_array_open_stored(other->path, how, &(ferry_error){0}) : NULL;
  if (has_members && !input && how.ignored) /* the brackets are part of its name */
    input = ferry_array_inspect(other->path, &(ferry_error){0});
  bool same = input ? holds_values_of(output, input) : in_one_file && !b;
  ferry_array_close(input);
  return same;
}

bool ferry_is_same_array(const char *first, const char *second) {
  if (!first || !second)
    return false;
  ferry_error error = {0};
  ferry_array_file *output = ferry_array_new(first, &error),
                   *other = ferry_array_new(second, &error);
  bool same = !output || !other || replaces(output, other);
  ferry_array_close(output);
  ferry_array_close(other);
  return same;
}
