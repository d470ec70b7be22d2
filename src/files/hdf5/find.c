/* Finds the dataset that a path means, or says why there is none. */
#include "datasets.h"

#include <stdio.h>
#include <string.h>

enum { MOST_LISTED = 12, NAME_ROOM = 1024 };

/* Each takes in those before it. */
typedef enum { DATA_ARRAYS, ALL_ARRAYS, ALL_DATASETS } selection;

typedef struct {
  hid_t access;
  selection wanted;
  int count, most_axes;
  char likeliest[NAME_ROOM], names[2048];
  char helpers[4096]; /* the names of what describes another array, each between spaces */
} listing;

/* MATLAB keeps the parts of cells, objects and sparse matrices as datasets too. */
static bool is_part_of_another(hid_t root, const char *name) {
  const char *slash = strrchr(name, '/');
  char group[NAME_ROOM];
  snprintf(group, sizeof group, "%.*s", slash ? (int)(slash - name) : 0, name);
  return strncmp(name, "#refs#/", 7) == 0 || strncmp(name, "#subsystem#/", 12) == 0 ||
         (slash && H5Aexists_by_name(root, group, "MATLAB_sparse", H5P_DEFAULT) > 0);
}

/* Not the coordinates along another's axes. */
static bool is_array(hid_t object) {
  return !ferry_hdf5_fault_of(object) &&
         strcmp(ferry_hdf5_text(object, "CLASS").text, "DIMENSION_SCALE") != 0;
}

static const char *last_part(const char *name) {
  const char *slash = strrchr(name, '/');
  return slash ? slash + 1 : name;
}

static bool is_helper(const listing *list, const char *name) {
  char word[NAME_ROOM];
  snprintf(word, sizeof word, " %s ", last_part(name));
  return strstr(list->helpers, word);
}

/* By these attributes of the CF conventions, a variable names others that describe it. */
static herr_t list_helpers(hid_t root, const char *name, const H5L_info_t *link, void *context) {
  static const char *const attributes[] = {"coordinates",  "bounds",        "climatology",
                                           "grid_mapping", "cell_measures", "ancillary_variables"};
  listing *list = context;
  hid_t object = link->type == H5L_TYPE_SOFT ? -1 : H5Oopen(root, name, list->access);
  for (size_t k = 0; object >= 0 && k < sizeof attributes / sizeof *attributes; k++) {
    ferry_hdf5_word names = ferry_hdf5_text(object, attributes[k]);
    char *rest = names.text;
    for (const char *word; (word = strtok_r(rest, " ", &rest));) {
      size_t used = strlen(list->helpers);
      if (!is_helper(list, word) && strcmp(last_part(word), last_part(name)) != 0)
        snprintf(list->helpers + used, sizeof list->helpers - used, " %s ", last_part(word));
    }
  }
  ferry_hdf5_release(object);
  return 0;
}

static bool is_wanted(const listing *list, hid_t object, hid_t space, const char *name) {
  if (list->wanted == ALL_DATASETS)
    return H5Iget_type(object) == H5I_DATASET;
  return is_array(object) && (list->wanted == ALL_ARRAYS ||
                              (H5Sget_simple_extent_npoints(space) != 1 && !is_helper(list, name)));
}

static herr_t list_dataset(hid_t root, const char *name, const H5L_info_t *link, void *context) {
  listing *list = context;
  if (link->type == H5L_TYPE_SOFT || is_part_of_another(root, name))
    return 0;
  hid_t object = H5Oopen(root, name, list->access), space = H5Dget_space(object);
  /* A broken link may have led to the array that is meant. */
  bool counts = object < 0 || is_wanted(list, object, space, name);
  int axes = H5Sget_simple_extent_ndims(space);
  ferry_hdf5_release(space);
  ferry_hdf5_release(object);
  if (!counts)
    return 0;
  if (list->count++ == 0 || axes > list->most_axes) {
    snprintf(list->likeliest, sizeof list->likeliest, "/%s", name);
    list->most_axes = axes;
  }
  size_t used = strlen(list->names);
  snprintf(list->names + used, sizeof list->names - used,
           list->count > MOST_LISTED ? " and more" : " /%s", name);
  return list->count > MOST_LISTED;
}

static listing list_datasets(hid_t container, hid_t access, selection wanted) {
  listing list = {.access = access, .wanted = wanted};
  if (wanted == DATA_ARRAYS)
    H5Lvisit(container, H5_INDEX_NAME, H5_ITER_NATIVE, list_helpers, &list);
  H5Lvisit(container, H5_INDEX_NAME, H5_ITER_NATIVE, list_dataset, &list);
  return list;
}

bool ferry_hdf5_has_arrays(hid_t container, hid_t access) {
  return list_datasets(container, access, ALL_ARRAYS).count > 0;
}

static void refuse_link(const ferry_array_file *file, hid_t container, hid_t access,
                        const char *name, ferry_error *error) {
  H5L_info_t link;
  char value[PATH_MAX + NAME_ROOM] = "";
  const char *other_file, *target;
  if (H5Lget_info(container, name, &link, access) < 0 || link.type == H5L_TYPE_HARD ||
      link.u.val_size >= sizeof value ||
      H5Lget_val(container, name, value, sizeof value, access) < 0) {
    ferry_hdf5_release(H5Oopen(container, name, access)); /* for the library's reason */
    ferry_hdf5_failed("open", file->path, FERRY_BAD_INPUT, error);
  } else if (link.type == H5L_TYPE_EXTERNAL &&
             H5Lunpack_elink_val(value, link.u.val_size, NULL, &other_file, &target) >= 0) {
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "cannot open %s: %s is an external link to %s in %s, which is missing or "
                    "cannot be read. Put that file beside this one, or its folder in "
                    "HDF5_EXT_PREFIX.",
                    file->path, name, target, other_file);
  } else {
    ferry_error_set(error, FERRY_BAD_INPUT, "cannot open %s: %s is a broken link to %s.",
                    file->path, name, value);
  }
}

/* Follows the name part by part, to the link that is absent or leads nowhere. */
static void refuse_absent(const ferry_array_file *file, hid_t container, hid_t access,
                          const char *name, ferry_error *error) {
  for (const char *end = name; *end && !error->status;) {
    end += strspn(end, "/");
    end += strcspn(end, "/");
    char start[NAME_ROOM];
    snprintf(start, sizeof start, "%.*s", (int)(end - name), name);
    hid_t object = H5Oopen(container, start, access);
    if (object < 0 && H5Lexists(container, start, access) > 0)
      refuse_link(file, container, access, start, error);
    ferry_hdf5_release(object);
  }
  listing list = list_datasets(container, access, ALL_DATASETS);
  ferry_error_set(error, FERRY_BAD_INPUT, "%s is not a dataset of that file, which has:%s",
                  file->path, list.count ? list.names : " (none)");
}

/* netCDF renames a variable that has the name of a dimension, and is not its coordinate. */
static hid_t open_object(hid_t container, hid_t access, const char *name) {
  const char *last = last_part(name);
  char renamed[NAME_ROOM];
  snprintf(renamed, sizeof renamed, "%.*s_nc4_non_coord_%s", (int)(last - name), name, last);
  hid_t object = H5Dopen2(container, renamed, access);
  object = object < 0 ? H5Dopen2(container, name, access) : object;
  return object < 0 ? H5Gopen2(container, name, H5P_DEFAULT) : object;
}

static hid_t open_array(const ferry_array_file *file, hid_t container, hid_t access,
                        const char *name, ferry_error *error) {
  hid_t object = open_object(container, access, name);
  const char *fault = object < 0 ? NULL : ferry_hdf5_fault_of(object);
  if (object < 0)
    refuse_absent(file, container, access, name, error);
  if (!fault)
    return object;
  listing list = list_datasets(container, access, ALL_ARRAYS);
  ferry_error_set(error, FERRY_BAD_INPUT,
                  "%s is not an array of real numbers: %s. The file's arrays are:%s", file->path,
                  fault, list.count ? list.names : " (none)");
  ferry_hdf5_release(object);
  return H5I_INVALID_HID;
}

hid_t ferry_hdf5_find(const ferry_array_file *file, hid_t container, hid_t access,
                      ferry_error *error) {
  if (file->dataset_name && *file->dataset_name)
    return open_array(file, container, access, file->dataset_name, error);
  /* A lone scalar or coordinate will do, and anything else is refused with its cause. */
  listing list = list_datasets(container, access, DATA_ARRAYS);
  while (list.count == 0 && list.wanted != ALL_DATASETS)
    list = list_datasets(container, access, list.wanted + 1);
  if (list.count == 1)
    return open_array(file, container, access, list.likeliest, error);
  if (list.count == 0)
    ferry_error_set(error, FERRY_BAD_INPUT, "%s holds no array of real numbers.", file->disk_path);
  else
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "%s holds several datasets:%s\nName a dataset, as in %s:%s", file->disk_path,
                    list.names, file->disk_path, list.likeliest);
  return H5I_INVALID_HID;
}
