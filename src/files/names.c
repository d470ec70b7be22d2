/* What the name of an array says: the file, the dataset in it, and the format that it promises. */
#include "state.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char written_as_hdf5[] = ".h5 .hdf .hdf5 ";
static const char read_as_hdf5[] = ".he5 .mat .nc4 ";
static const char other_formats[] =
    ".bmp .bz2 .c .cdf .csv .fit .fits .gif .grb .grb2 .grib .grib2 .gz .h .h4 .hdf4 .he4 .html "
    ".jpeg .jpg .json .md .nii .npz .parquet .pdf .pgm .pickle .pkl .png .ppm .pt .py .sh .svg "
    ".tar .tif .tiff .tsv .txt .vtk .vtr .vts .vtu .xdmf .xls .xlsx .xmf .xml .xz .yaml "
    ".zarr .zip .zst ";

bool ferry_has_suffix(const char *path, const char *suffixes) {
  const char *dot = strrchr(path, '.');
  char word[16];
  return dot && snprintf(word, sizeof word, "%s ", dot) < (int)sizeof word &&
         strcasestr(suffixes, word);
}

bool ferry_names_netcdf(const char *path) {
  return ferry_has_suffix(path, ".nc ");
}

const char *ferry_step_pick_of(const char *path) {
  const char *pick = strrchr(path, '[');
  if (!pick || strncmp(pick, "[step=", 6) != 0)
    return NULL;
  size_t digits = strspn(pick + 6, "-0123456789%d");
  return digits && strcmp(pick + 6 + digits, "]") == 0 ? pick : NULL;
}

bool ferry_names_table(const char *path) {
  return ferry_has_suffix(path, ".csv ") && !ferry_dataset_of(path);
}

bool ferry_names_vtk_image(const char *path) {
  return ferry_has_suffix(path, ".vti ");
}

/* A colon may also belong to the name of a folder or of a .npy file. */
const char *ferry_dataset_of(const char *path) {
  for (const char *colon = strchr(path, ':'); colon; colon = strchr(colon + 1, ':')) {
    char file[PATH_MAX];
    struct stat status;
    snprintf(file, sizeof file, "%.*s", (int)(colon - path), path);
    if (ferry_has_suffix(file, ".h5 .hdf5 "))
      return colon + 1;
    if (access(path, F_OK) == 0)
      continue;
    bool is_plain_file = stat(file, &status) == 0 && S_ISREG(status.st_mode);
    bool has_members = ferry_has_suffix(file, written_as_hdf5) || ferry_names_netcdf(file) ||
                       ferry_has_suffix(file, read_as_hdf5) || ferry_has_suffix(file, ".npz ") ||
                       ferry_format_at(file)->is_hdf5 ||
                       ferry_format_at(file)->reading == FERRY_AS_NETCDF;
    if ((is_plain_file && colon[1] == '/') || (has_members && !ferry_has_suffix(path, ".npy ")))
      return colon + 1;
  }
  return NULL;
}

ferry_name ferry_disk_path(const char *path) {
  ferry_name disk;
  const char *dataset = ferry_dataset_of(path);
  snprintf(disk.text, sizeof disk.text, "%.*s", dataset ? (int)(dataset - 1 - path) : INT_MAX,
           path);
  return disk;
}

/* A dataset goes into a file of its own, and that must be known as HDF5 before it exists. */
ferry_name ferry_name_beside(const char *path, int number) {
  ferry_name disk = ferry_disk_path(path), beside;
  const char *dataset = path + strlen(disk.text), *base = basename(disk.text);
  const char *dot = strrchr(base, '.');
  bool keeps_suffix =
      dot && dot != base &&
      (!*dataset || ferry_has_suffix(base, written_as_hdf5) || ferry_names_netcdf(base));
  int stem = (int)(keeps_suffix ? dot - disk.text : dataset - path);
  char word[32] = "";
  if (number > 0)
    snprintf(word, sizeof word, number > 1 ? ".unfinished-%d" : ".unfinished", number);
  snprintf(beside.text, sizeof beside.text, "%.*s%s%s%s", stem, path, word,
           number > 0 && *dataset && !keeps_suffix ? ".h5" : "", path + stem);
  return beside;
}

bool ferry_names_hdf5_output(const char *path) {
  return ferry_dataset_of(path) || ferry_has_suffix(path, written_as_hdf5) ||
         ferry_names_netcdf(path);
}

bool ferry_check_output_name(const ferry_array_file *file, ferry_error *error) {
  const char *path = file->disk_path, *name = file->dataset_name;
  if (ferry_has_suffix(path, read_as_hdf5) || ferry_has_suffix(path, other_formats))
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "cannot write %s: arrays are written as .npy, HDF5 or .nc, and fields as "
                      ".vti too, not %s. Name a .npy file, or for a picture a .png.",
                      file->path, strrchr(path, '.'));
  if (ferry_names_vtk_image(path) && (name || !file->is_field))
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "cannot write %s: a .vti file holds fields of a grid, and nothing else.",
                      file->path);
  if (name ? !*name : ferry_has_suffix(path, written_as_hdf5))
    return ferry_fail(error, FERRY_BAD_INPUT, "cannot write %s: name a dataset too, as in %s:/u.",
                      file->path, path);
  return true;
}
