/* Whether a dataset's values are there. The library reads whatever is not as the fill value, and
 * says nothing: a virtual dataset's lost source, the rest of a short raw file, unwritten chunks. */
#include "datasets.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static void check_chunks(storage_survey *survey, const stored_dataset *set) {
  hsize_t chunk[H5S_MAX_RANK], written, all = 1;
  if (H5Pget_chunk(set->properties, set->axes, chunk) != set->axes)
    return;
  ferry_shape whole = {set->axes}, part = {set->axes};
  for (int axis = 0; axis < set->axes; axis++) {
    all *= (set->sizes[axis] + chunk[axis] - 1) / chunk[axis];
    whole.size[axis] = (int64_t)set->sizes[axis];
    part.size[axis] = (int64_t)chunk[axis];
  }
  ferry_fit_chunk_cache(survey->file, &whole, &part, H5Pget_nfilters(set->properties) > 0,
                        &survey->cache);
  if (H5Dget_num_chunks(set->dataset, set->space, &written) >= 0 && written < all)
    ferry_array_note(survey->file,
                     "%" PRId64 " of the %" PRId64
                     " chunks of %s were never written, and read as the fill value.",
                     (int64_t)(all - written), (int64_t)all, set->name);
}

/* The library looks for a raw file in the current folder, unless it has a prefix. */
static bool check_raw_files(storage_survey *survey, const stored_dataset *set, ferry_error *error) {
  char prefix[PATH_MAX] = "", name[PATH_MAX] = "", path[2 * PATH_MAX];
  hid_t access = H5Dget_access_plist(set->dataset), type = H5Dget_type(set->dataset);
  H5Pget_efile_prefix(access, prefix, sizeof prefix);
  hsize_t left = (hsize_t)H5Sget_simple_extent_npoints(set->space) * H5Tget_size(type), bytes;
  ferry_hdf5_release(type);
  ferry_hdf5_release(access);
  off_t offset;
  for (unsigned k = 0;
       left > 0 && H5Pget_external(set->properties, k, sizeof name - 1, name, &offset, &bytes) >= 0;
       k++, left -= bytes) {
    bool is_prefixed = *prefix && *name != '/';
    snprintf(path, sizeof path, "%s%s%s", is_prefixed ? prefix : "", is_prefixed ? "/" : "", name);
    bytes = bytes < left ? bytes : left;
    struct stat status;
    if (stat(path, &status) != 0)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "%s keeps its values in %s: %s. If that file is in another folder, name "
                        "the folder in HDF5_EXTFILE_PREFIX.",
                        survey->file->path, path, strerror(errno));
    if (status.st_size < offset + (int64_t)bytes)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "%s keeps its values in %s, which is truncated: it needs %" PRId64
                        " bytes, and has %" PRId64 ". Was a copy cut short?",
                        survey->file->path, path, offset + (int64_t)bytes, (int64_t)status.st_size);
    if (!ferry_add_source(survey->file, (ferry_source){.path = path, .rows = set->rows}, error))
      return false;
  }
  return true;
}

/* Many mappings may lead to one dataset, whose chunks should be counted once. */
static bool repeats_a_source(const ferry_array_file *file) {
  const ferry_source *last = &file->sources[file->source_count - 1];
  for (int64_t k = file->source_count - 2; k >= 0; k--)
    if (file->sources[k].object == last->object &&
        ferry_is_same_inode(&file->sources[k].status, &last->status))
      return true;
  return false;
}

/* It is the only trace of values that were never written. Zero is the library's own choice. */
static void take_fill_value(ferry_array_file *file, const stored_dataset *set) {
  ferry_element stored = file->layout.element;
  char bytes[sizeof(long double)] = "";
  H5D_fill_value_t kind = H5D_FILL_VALUE_UNDEFINED;
  if (H5Pfill_value_defined(set->properties, &kind) < 0 || kind != H5D_FILL_VALUE_USER_DEFINED ||
      H5Pget_fill_value(set->properties, ferry_hdf5_native_type(stored), bytes) < 0)
    return;
  long double fill = ferry_decode(file->layout.element, bytes);
  ferry_attribute *fills = &file->fills;
  bool is_new = fill != 0 && !isnan(fill);
  for (int k = 0; k < fills->count; k++)
    is_new &= fill != fills->values[k];
  if (is_new && fills->count < FERRY_MOST_LISTED_NUMBERS)
    fills->values[fills->count++] = fill;
}

static bool check_layout(storage_survey *survey, const stored_dataset *set, ferry_error *error) {
  H5D_layout_t layout = H5Pget_layout(set->properties);
  if (H5Sget_simple_extent_npoints(set->space) == 0)
    return true;
  take_fill_value(survey->file, set);
  if (layout == H5D_VIRTUAL)
    return ferry_hdf5_visit_sources(survey, set, error);
  if (H5Pget_external_count(set->properties) > 0)
    return check_raw_files(survey, set, error);
  if (repeats_a_source(survey->file))
    return true;
  if (layout == H5D_CHUNKED)
    check_chunks(survey, set);
  else if (H5Dget_storage_size(set->dataset) == 0)
    ferry_array_note(survey->file, "%s was never written, and reads as the fill value.", set->name);
  return true;
}

/* The file stays open, so that the library cannot fail to open it later and read fill instead. */
static bool check_dataset(storage_survey *survey, hid_t dataset, ferry_range rows, int depth,
                          ferry_error *error) {
  stored_dataset set = {.dataset = dataset,
                        .space = H5Dget_space(dataset),
                        .properties = H5Dget_create_plist(dataset),
                        .rows = rows,
                        .depth = depth};
  set.axes = H5Sget_simple_extent_dims(set.space, set.sizes, NULL);
  H5Fget_name(dataset, set.path, sizeof set.path);
  snprintf(set.name, sizeof set.name, depth ? "its source in %s" : "the dataset", set.path);
  ferry_source source = {.path = set.path,
                         .object = ferry_hdf5_address(dataset),
                         .rows = rows,
                         .container = H5Iget_file_id(dataset)};
  bool added = ferry_add_source(survey->file, source, error);
  if (!added)
    ferry_hdf5_release(source.container);
  bool present = added && check_layout(survey, &set, error);
  ferry_hdf5_release(set.properties);
  ferry_hdf5_release(set.space);
  return present;
}

bool ferry_hdf5_check_storage(ferry_array_file *file, ferry_chunk_cache *cache,
                              ferry_error *error) {
  storage_survey survey = {.file = file, .check = check_dataset};
  bool present = check_dataset(&survey, file->dataset, (ferry_range){0, INT64_MAX}, 0, error);
  *cache = survey.cache;
  return present;
}
