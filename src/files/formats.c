/* Tells a file's format from its first bytes, whatever its name. */
#include "state.h"

#include "base/base.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { SAMPLE_BYTES = 4096, SMALLEST_USER_BLOCK = 512 };

static const ferry_format npy = {"a .npy file", .is_npy = true, .is_replaceable = true};
static const ferry_format hdf5 = {"an HDF5 file", .recipe = ferry_hdf5_recipe, .is_hdf5 = true};
static const ferry_format matlab = {"a MATLAB 7.3 file", "h5py.File(FILE)[NAME][()].T",
                                    .is_hdf5 = true, .is_matlab = true};
static const ferry_format raw = {"raw data", "numpy.fromfile(FILE, DTYPE).reshape(SHAPE)",
                                 .is_replaceable = true};
static const ferry_format text = {"text", "numpy.loadtxt(FILE)", .is_replaceable = true};
static const ferry_format csv = {"text with commas", "numpy.loadtxt(FILE, delimiter=',')",
                                 .is_replaceable = true};

/* Grey levels of any depth stay as they are, and north is up. */
static const char picture_loader[] = "numpy.array(PIL.Image.open(FILE).convert('F'))[::-1]";
static const struct {
  const char *start;
  ferry_format format;
  size_t length; /* if `start` holds a zero */
} signatures[] = {
    {"PK\3\4", {"an .npz or zip archive", "numpy.load(FILE)[NAME]"}},
    {"MATLAB 7.3", {"a MATLAB 7.3 file that was cut short"}},
    {"MATLAB", {"a MATLAB file from before version 7.3", "scipy.io.loadmat(FILE)[NAME]"}},
    {"CDF", {"a classic netCDF file", .recipe = ferry_netcdf_recipe}},
    {"\x1f\x8b", {"a gzip file", "numpy.load(gzip.open(FILE))"}},
    {"\x89PNG", {"a picture", picture_loader}},
    {"\xff\xd8\xff", {"a picture", picture_loader}},
    {"GIF8", {"a picture", picture_loader}},
    {"II*\0", {"a TIFF file", picture_loader}, 4},
    {"MM\0*", {"a TIFF file", picture_loader}, 4},
    {"\x0e\x03\x13\x01", {"an HDF4 file"}},
    {"SIMPLE  =", {"a FITS file"}},
    {"GRIB", {"a GRIB file"}},
    {"# vtk", {"a VTK file"}},
    {"<VTKFile", {"a VTK file", .is_vtk = true}},
    {"%PDF", {"a PDF file"}},
    {"\177ELF", {"a program"}}};

/* HDF5 lets other bytes come first: 512 of them, or twice as many, and so on. */
static bool has_hdf5_signature(int descriptor, int64_t file_bytes) {
  char found[8];
  for (int64_t at = 0; at < file_bytes; at = greater(2 * at, SMALLEST_USER_BLOCK))
    if (ferry_read_at(descriptor, found, sizeof found, at) &&
        memcmp(found, "\x89HDF\r\n\x1a\n", sizeof found) == 0)
      return true;
  return false;
}

static bool begins_with(const char *sample, const char *start, size_t length) {
  return memcmp(sample, start, length ? length : strlen(start)) == 0;
}

const ferry_format *ferry_format_of(int descriptor, int64_t file_bytes) {
  char sample[SAMPLE_BYTES + 1] = "";
  int64_t bytes = lesser(file_bytes, SAMPLE_BYTES);
  if (!ferry_read_at(descriptor, sample, bytes, 0) ||
      memcmp(sample, "\x93NUMPY", (size_t)lesser(bytes, 6)) == 0)
    return &npy; /* whose reader says what is wrong with one that is short or unreadable */
  if (has_hdf5_signature(descriptor, file_bytes))
    return begins_with(sample, "MATLAB", 0) ? &matlab : &hdf5;
  for (size_t k = 0; k < sizeof signatures / sizeof *signatures; k++)
    if (begins_with(sample, signatures[k].start, signatures[k].length))
      return &signatures[k].format;
  for (int64_t k = 0; k < bytes; k++)
    if (iscntrl((unsigned char)sample[k]) && !isspace((unsigned char)sample[k]))
      return &raw;
  return strchr(sample, ',') ? &csv : &text;
}

const ferry_format *ferry_format_at(const char *path) {
  struct stat status;
  int descriptor = stat(path, &status) == 0 && S_ISREG(status.st_mode)
                       ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                       : -1;
  if (descriptor < 0)
    return &npy;
  const ferry_format *format = ferry_format_of(descriptor, status.st_size);
  close(descriptor);
  return format;
}

ferry_recipe ferry_advice_for(const ferry_format *format) {
  ferry_recipe advice = {" Have the program that wrote it save one of those."};
  if (format->recipe)
    snprintf(advice.text, sizeof advice.text, "\nConvert it in Python:%s", format->recipe);
  else if (format->loader)
    snprintf(advice.text, sizeof advice.text, "\nConvert it in Python: numpy.save('new.npy', %s)",
             format->loader);
  return advice;
}

bool ferry_refuse_format(const ferry_array_file *file, ferry_error *error) {
  const ferry_format *format = file->format;
  if (format->is_npy)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "cannot open %s: that is not an HDF5 file. Name a .npy file alone, as %s.",
                      file->path, file->disk_path);
  return ferry_fail(error, FERRY_BAD_INPUT,
                    "cannot open %s: it is not a .npy or HDF5 file; it looks like %s.%s",
                    file->path, format->name, ferry_advice_for(format).text);
}
