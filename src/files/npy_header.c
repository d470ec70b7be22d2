/* The header of NumPy's .npy format, versions 1.0 to 3.0: a magic string, a length, and a Python
 * dict with the keys descr, fortran_order and shape. */
#include "state.h"

#include "base/config.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char magic[6] = {'\x93', 'N', 'U', 'M', 'P', 'Y'};
static const bool little_endian = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;
enum { LONGEST_HEADER = 1 << 16, ALIGNMENT = 64, WORD_ROOM = 32 };

static bool take(const char **at, const char *expected) {
  *at += strspn(*at, " \t\r\n");
  bool found = strncmp(*at, expected, strlen(expected)) == 0;
  *at += found ? strlen(expected) : 0;
  return found;
}

static bool take_string(const char **at, char *word) {
  const char *quote = take(at, "'") ? "'" : take(at, "\"") ? "\"" : NULL;
  size_t length = quote ? strcspn(*at, quote) : WORD_ROOM;
  if (length >= WORD_ROOM)
    return false;
  memcpy(word, *at, length);
  word[length] = '\0';
  *at += length;
  return take(at, quote);
}

static bool take_shape(const char **at, ferry_shape *shape) {
  if (!take(at, "("))
    return false;
  for (shape->axes = 0; !take(at, ")"); shape->axes++) {
    if (shape->axes == FERRY_MOST_AXES || !isdigit((unsigned char)**at))
      return false;
    char *end;
    errno = 0;
    shape->size[shape->axes] = strtoll(*at, &end, 10);
    *at = end + (*end == 'L'); /* Python 2 */
    if (errno || (!take(at, ",") && **at != ')'))
      return false;
  }
  return true;
}

/* A list in place of the type's name describes records; parsing ends there. */
static bool parse(const char *at, ferry_layout *header, char *type_name) {
  bool has_type = false, has_order = false, has_shape = false;
  if (!take(&at, "{"))
    return false;
  while (!take(&at, "}")) {
    char key[WORD_ROOM];
    bool understood = false;
    if (!take_string(&at, key) || !take(&at, ":"))
      return false;
    if (strcmp(key, "descr") == 0 && take(&at, "["))
      return snprintf(type_name, WORD_ROOM, "records") > 0;
    if (strcmp(key, "descr") == 0) {
      understood = has_type = take_string(&at, type_name);
    } else if (strcmp(key, "shape") == 0) {
      understood = has_shape = take_shape(&at, &header->shape);
    } else if (strcmp(key, "fortran_order") == 0) {
      header->fortran_order = take(&at, "True");
      understood = has_order = header->fortran_order || take(&at, "False");
    }
    if (!understood || (!take(&at, ",") && *at != '}'))
      return false;
  }
  return has_type && has_order && has_shape;
}

static bool parse_element(const char *name, const char *path, ferry_element *element,
                          ferry_error *error) {
  const char *code = name + (*name && strchr("<>|=", *name));
  char *end = NULL;
  long size = *code ? strtol(code + 1, &end, 10) : 0;
  *element = (ferry_element){*code, size > 0 && size < 64 && !*end ? (int)size : 0,
                             size > 1 && *name == (little_endian ? '>' : '<')};
  return ferry_element_is_readable(*element) ||
         ferry_fail(error, FERRY_BAD_INPUT, "%s holds %s'%s', not real numbers. Save %s.", path,
                    *code == 'c' ? "complex values of type " : "values of type ", name,
                    *code == 'c'   ? "a.real or abs(a)"
                    : *code == 'r' ? "one field, a[NAME], or for a struct, the bytes: "
                                     "a.view('u1').reshape(len(a), -1)"
                                   : "a plain array, such as a.astype(float)");
}

static bool refuse_other_format(const char *start, int64_t bytes, const char *path,
                                ferry_error *error) {
  static const struct {
    const char *start, *name, *loader;
  } formats[] = {{"PK", "an .npz or zip archive", "numpy.load(FILE)[NAME]"},
                 {"\x89HDF", "an HDF5 file", "h5py.File(FILE)[DATASET]"},
                 {"MATLAB", "a MATLAB file", "scipy.io.loadmat(FILE)[NAME]"},
                 {"CDF", "a NetCDF file", "scipy.io.netcdf_file(FILE).variables[NAME][:]"},
                 {"\x1f\x8b", "a gzip file", "numpy.load(gzip.open(FILE))"},
                 {"\x89PNG", "a picture", "matplotlib.pyplot.imread(FILE)[::-1, :, 0]"},
                 {NULL, "raw data", "numpy.fromfile(FILE, DTYPE).reshape(SHAPE)"},
                 {NULL, "text", "numpy.loadtxt(FILE)"},
                 {NULL, "text with commas", "numpy.loadtxt(FILE, delimiter=',')"}};
  size_t k = 0;
  while (formats[k].start && strncmp(start, formats[k].start, strlen(formats[k].start)) != 0)
    k++;
  if (HAVE_HDF5 && strncmp(start, "\x89HDF", 4) == 0)
    return ferry_fail(
        error, FERRY_BAD_INPUT,
        "%s is an HDF5 file. Name a dataset in it, as FILE.h5:/DATASET or FILE.hdf5:/DATASET.",
        path);
  bool is_text = true;
  for (int64_t i = 0; i < bytes; i++)
    is_text &= !iscntrl((unsigned char)start[i]) || isspace((unsigned char)start[i]);
  if (!formats[k].start && is_text)
    k += strchr(start, ',') ? 2 : 1;
  return ferry_fail(error, FERRY_BAD_INPUT,
                    "%s is not a .npy file; it looks like %s.\nConvert it in Python: "
                    "numpy.save('new.npy', %s)",
                    path, formats[k].name, formats[k].loader);
}

bool ferry_npy_read_header(int descriptor, const char *path, int64_t file_bytes,
                           ferry_layout *header, ferry_error *error) {
  char text[LONGEST_HEADER + 1] = "", type_name[WORD_ROOM] = "";
  int64_t present = file_bytes < LONGEST_HEADER ? file_bytes : LONGEST_HEADER;
  if (!ferry_read_at(descriptor, text, present, 0))
    return ferry_fail(error, FERRY_BAD_INPUT, "cannot read %s: %s.", path, strerror(errno));
  if (memcmp(text, magic, present < 6 ? (size_t)present : sizeof magic) != 0)
    return refuse_other_format(text, present, path, error);

  const unsigned char *bytes = (const unsigned char *)text;
  int version = bytes[6], start = version == 1 ? 10 : 12;
  int64_t length = 0;
  for (int k = start - 1; k >= 8; k--)
    length = length << 8 | bytes[k];
  *header = (ferry_layout){.data_offset = start + length};
  if (present > 6 && (version < 1 || version > 3))
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "%s has .npy format version %d; versions 1 to 3 can be read.", path, version);
  if (header->data_offset > file_bytes)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "%s is truncated: it ends after %" PRId64 " bytes, within its header.", path,
                      file_bytes);

  text[header->data_offset < present ? header->data_offset : present] = '\0';
  if (!parse(text + start, header, type_name))
    return ferry_fail(error, FERRY_BAD_INPUT, "%s has a damaged .npy header. Save it again.", path);
  return parse_element(type_name, path, &header->element, error);
}

void ferry_npy_format_header(ferry_layout *header, char *text) {
  enum { START = 10 };
  int length = sprintf(text + START, "{'descr': '%c%c%d', 'fortran_order': False, 'shape': %s, }",
                       header->element.size == 1 ? '|'
                       : little_endian           ? '<'
                                                 : '>',
                       header->element.kind, header->element.size,
                       ferry_describe_shape(&header->shape).text);
  int total = (START + length + ALIGNMENT) / ALIGNMENT * ALIGNMENT;
  memset(text + START + length, ' ', (size_t)(total - START - length));
  text[total - 1] = '\n';
  memcpy(text, magic, sizeof magic);
  text[6] = 1;
  text[7] = 0;
  text[8] = (char)((total - START) & 0xff);
  text[9] = (char)((total - START) >> 8);
  header->data_offset = total;
}
