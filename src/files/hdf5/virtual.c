/* The sources of a virtual dataset: each must be there, and as large as its mapping. */
#include "datasets.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DEEPEST = 16 };

typedef struct {
  const stored_dataset *set;
  char file_pattern[PATH_MAX], name_pattern[PATH_MAX];
  hid_t target, part; /* selections: in the virtual dataset, and in the source */
} mapping;

/* In a pattern, %b is the number of a block and %% a percent sign. Returns whether it has a %b. */
static bool expand(const char *pattern, hsize_t block, char *name) {
  bool is_numbered = false;
  size_t used = 0;
  for (; *pattern && used < PATH_MAX - 24; pattern++)
    if (pattern[0] == '%' && pattern[1] == 'b') {
      used += (size_t)sprintf(name + used, "%" PRIu64, (uint64_t)block);
      is_numbered = true;
      pattern++;
    } else {
      pattern += pattern[0] == '%' && pattern[1] == '%';
      name[used++] = *pattern;
    }
  name[used] = '\0';
  return is_numbered;
}

static bool is_in(const char *folder, size_t length, const char *name, char *path) {
  return snprintf(path, PATH_MAX, "%.*s%s%s", (int)length, folder, length ? "/" : "", name) <
             PATH_MAX &&
         access(path, F_OK) == 0;
}

static size_t folder_length(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? (size_t)(slash - path) + (slash == path) : 0;
}

/* Looks where the library does, in the same order. */
static bool locate(const char *owner, const char *name, char *path) {
  if (strcmp(name, ".") == 0)
    return is_in("", 0, owner, path);
  if (*name == '/' && is_in("", 0, name, path))
    return true;
  name = *name == '/' ? strrchr(name, '/') + 1 : name;
  const char *prefixes = getenv("HDF5_VDS_PREFIX");
  for (const char *at = prefixes; at && *at; at += strcspn(at, ":"), at += *at == ':')
    if (*at != ':' && is_in(at, strcspn(at, ":"), name, path))
      return true;
  char other[2 * PATH_MAX];
  if (prefixes && strncmp(prefixes, "${ORIGIN}", 9) == 0 &&
      snprintf(other, sizeof other, "./%s/%s", prefixes + 9, name) > 0 &&
      is_in(owner, folder_length(owner), other, path))
    return true;
  return is_in(owner, folder_length(owner), name, path) || is_in("", 0, name, path) ||
         (realpath(owner, other) && is_in(other, folder_length(other), name, path));
}

/* The axis along which a selection has no end, or -1. */
static int unlimited_axis(hid_t selection, hsize_t *start, hsize_t *stride, hsize_t *count,
                          hsize_t *block) {
  if (H5Sget_select_type(selection) != H5S_SEL_HYPERSLABS ||
      H5Sis_regular_hyperslab(selection) <= 0 ||
      H5Sget_regular_hyperslab(selection, start, stride, count, block) < 0)
    return -1;
  int axis = H5Sget_simple_extent_ndims(selection) - 1;
  while (axis >= 0 && count[axis] != H5S_UNLIMITED && block[axis] != H5S_UNLIMITED)
    axis--;
  return axis;
}

/* How many values a selection has within `sizes`, if it is unlimited; else -1. */
static double unlimited_values(hid_t selection, const hsize_t *sizes) {
  hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK], count[H5S_MAX_RANK], block[H5S_MAX_RANK];
  int along = unlimited_axis(selection, start, stride, count, block);
  if (along < 0)
    return -1;
  hsize_t length = sizes[along] > start[along] ? sizes[along] - start[along] : 0;
  if (block[along] != H5S_UNLIMITED) {
    hsize_t rest = length % stride[along];
    length = length / stride[along] * block[along] + (rest < block[along] ? rest : block[along]);
  }
  for (int axis = 0; axis < H5Sget_simple_extent_ndims(selection); axis++)
    length *= axis == along ? 1 : count[axis] * block[axis];
  return (double)length;
}

/* Whether the source has the `wanted` values of the mapping. */
static bool is_large_enough(const mapping *m, hid_t source, double wanted) {
  hsize_t sizes[H5S_MAX_RANK] = {0}, first[H5S_MAX_RANK], last[H5S_MAX_RANK];
  hid_t space = H5Dget_space(source);
  int axes = H5Sget_simple_extent_dims(space, sizes, NULL);
  double values = (double)H5Sget_simple_extent_npoints(space);
  ferry_hdf5_release(space);
  if (H5Sget_select_type(m->part) != H5S_SEL_HYPERSLABS)
    return values >= wanted;
  if (axes != H5Sget_simple_extent_ndims(m->part))
    return false;
  if (unlimited_values(m->part, sizes) >= 0)
    return unlimited_values(m->part, sizes) >= wanted;
  bool fits = H5Sget_select_bounds(m->part, first, last) >= 0;
  for (int axis = 0; fits && axis < axes; axis++)
    fits = last[axis] < sizes[axis];
  return fits;
}

static bool check_source(storage_survey *survey, const mapping *m, hsize_t block, double wanted,
                         ferry_range rows, ferry_error *error) {
  char file_name[PATH_MAX], name[PATH_MAX], path[PATH_MAX];
  expand(m->file_pattern, block, file_name);
  expand(m->name_pattern, block, name);
  const char *array = survey->file->path;
  if (!locate(m->set->path, file_name, path))
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "%s is a virtual dataset, and its source %s is missing. Put that file beside "
                      "%s, or its folder in HDF5_VDS_PREFIX.",
                      array, file_name, m->set->path);
  /* With the default properties, as the library will: what it cannot open must fail here. */
  hid_t container = strcmp(file_name, ".") == 0 ? H5Iget_file_id(m->set->dataset)
                                                : H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
  if (container < 0)
    return ferry_hdf5_failed("open the virtual dataset's source", path, FERRY_BAD_INPUT, error);
  hid_t source = H5Dopen2(container, name, H5P_DEFAULT);
  bool present = source >= 0 && is_large_enough(m, source, wanted);
  if (!present)
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "%s is a virtual dataset, and its source %s:%s is %s. Restore it, or make the "
                    "virtual dataset again.",
                    array, path, name, source < 0 ? "missing" : "smaller than its mapping");
  present = present && survey->check(survey, source, rows, m->set->depth + 1, error);
  ferry_hdf5_release(source);
  ferry_hdf5_release(container);
  return present;
}

/* Returns how many values the mapping gives, or -1. */
static double check_mapping(storage_survey *survey, const mapping *m, ferry_error *error) {
  const stored_dataset *set = m->set;
  hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK], count[H5S_MAX_RANK], block[H5S_MAX_RANK];
  int along = unlimited_axis(m->target, start, stride, count, block);
  double values = along < 0 ? (double)H5Sget_select_npoints(m->target)
                            : unlimited_values(m->target, set->sizes);
  ferry_range rows = set->rows;
  hsize_t first[H5S_MAX_RANK], last[H5S_MAX_RANK];
  if (set->depth == 0 && set->axes > 0 && along < 0 &&
      H5Sget_select_bounds(m->target, first, last) >= 0)
    rows = (ferry_range){(int64_t)first[0], (int64_t)(last[0] + 1 - first[0])};

  char name[PATH_MAX];
  if (along < 0 || !(expand(m->file_pattern, 0, name) || expand(m->name_pattern, 0, name)))
    return values == 0 || check_source(survey, m, 0, values, rows, error) ? values : -1;
  double block_values = 1;
  for (int axis = 0; axis < set->axes; axis++)
    block_values *= (double)(block[axis] * (axis == along ? 1 : count[axis]));
  for (hsize_t k = 0; start[along] + k * stride[along] < set->sizes[along]; k++)
    if (!check_source(survey, m, k, block_values, rows, error))
      return -1;
  return values;
}

bool ferry_hdf5_visit_sources(storage_survey *survey, const stored_dataset *set,
                              ferry_error *error) {
  if (set->depth == DEEPEST)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "%s is a virtual dataset whose sources lead in a circle, through %s.",
                      survey->file->path, set->path);
  size_t count = 0;
  H5Pget_virtual_count(set->properties, &count);
  double unmapped = (double)H5Sget_simple_extent_npoints(set->space);
  for (size_t k = 0; k < count; k++) {
    mapping m = {.set = set,
                 .target = H5Pget_virtual_vspace(set->properties, k),
                 .part = H5Pget_virtual_srcspace(set->properties, k)};
    H5Pget_virtual_filename(set->properties, k, m.file_pattern, sizeof m.file_pattern);
    H5Pget_virtual_dsetname(set->properties, k, m.name_pattern, sizeof m.name_pattern);
    double values = check_mapping(survey, &m, error);
    ferry_hdf5_release(m.target);
    ferry_hdf5_release(m.part);
    if (values < 0)
      return false;
    unmapped -= values;
  }
  if (unmapped > 0)
    ferry_array_note(
        survey->file,
        "%.0f values of %s have no source, so were never written, and read as the fill value.",
        unmapped, set->name);
  return true;
}
