/* Tells a file's format from its first bytes, whatever its name. */
#include "state.h"

#include "base/base.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { SAMPLE_BYTES = 4096, SMALLEST_USER_BLOCK = 512, END_OF_DOS_FILE = 0x1a };

static const char save_another[] = "Save it as .npy, .npz, HDF5, netCDF, TIFF or CSV.";
static const char save_as_tiff[] = "Save it as a TIFF file of grey levels.";

static const ferry_format npy = {"a .npy file", FERRY_AS_NPY, .is_npy = true,
                                 .is_replaceable = true};
static const ferry_format hdf5 = {"an HDF5 file", FERRY_AS_HDF5, .is_hdf5 = true};
static const ferry_format matlab = {"a MATLAB 7.3 file", FERRY_AS_HDF5, .is_hdf5 = true,
                                    .is_matlab = true};
static const ferry_format raw = {"raw data, with no type or shape", .advice = save_another,
                                 .is_replaceable = true};
static const ferry_format text = {"text", FERRY_AS_TABLE, .is_replaceable = true};

static const struct {
  const char *start;
  ferry_format format;
  size_t length; /* if `start` holds a zero */
} signatures[] = {
    {"PK\3\4", {"an .npz or zip archive", FERRY_AS_NPZ}},
    {"PK\5\6", {"an .npz or zip archive", FERRY_AS_NPZ}},
    {"II*\0", {"a TIFF file", FERRY_AS_TIFF}, 4},
    {"MM\0*", {"a TIFF file", FERRY_AS_TIFF}, 4},
    {"II+\0", {"a TIFF file", FERRY_AS_TIFF}, 4},
    {"MM\0+", {"a TIFF file", FERRY_AS_TIFF}, 4},
    {"MATLAB 7.3", {"a MATLAB 7.3 file that was cut short", .advice = "Copy it again."}},
    {"MATLAB 5", {"a MATLAB file from before version 7.3", .advice = "Save it with -v7.3."}},
    {"CDF\1", {"a netCDF-3 file", FERRY_AS_NETCDF}},
    {"CDF\2", {"a netCDF-3 file", FERRY_AS_NETCDF}},
    {"CDF\5", {"a netCDF-3 file", FERRY_AS_NETCDF}},
    {"\x1f\x8b", {"a gzip file", .advice = "Unpack it with gunzip."}},
    {"\xd0\xcf\x11\xe0", {"an Excel or Office file", .advice = "Save it as CSV."}},
    {"\x89PNG", {"a PNG picture", .advice = save_as_tiff}},
    {"\xff\xd8\xff", {"a JPEG picture", .advice = save_as_tiff}},
    {"GIF8", {"a GIF picture", .advice = save_as_tiff}},
    {"\x0e\x03\x13\x01", {"an HDF4 file", .advice = save_another}},
    {"SIMPLE  =", {"a FITS file", .advice = save_another}},
    {"GRIB", {"a GRIB file", .advice = save_another}},
    {"# vtk", {"a VTK file", .advice = save_another}},
    {"<VTKFile", {"a VTK file", .advice = save_another, .is_vtk = true}},
    {"%PDF", {"a PDF file", .advice = "Name a file of numbers."}},
    {"\177ELF", {"a program", .advice = "Name a file of numbers."}}};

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
  bytes -= sample[bytes - 1] == END_OF_DOS_FILE;
  for (int64_t k = 0; k < bytes && !ferry_starts_as_utf16(sample); k++)
    if (iscntrl((unsigned char)sample[k]) && !isspace((unsigned char)sample[k]))
      return &raw;
  return &text;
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
