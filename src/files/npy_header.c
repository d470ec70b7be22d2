/* The header of NumPy's .npy format, versions 1.0 to 3.0: a magic string, a length, and a Python
 * dict with the keys descr, fortran_order and shape. */
#include "state.h"

#include "base/base.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char magic[6] = {'\x93', 'N', 'U', 'M', 'P', 'Y'};
static const bool little_endian = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;
enum { ALIGNMENT = 64, WORD_ROOM = 32 };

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

static bool read_header(char *text, const char *path, int64_t file_bytes, ferry_layout *header,
                        ferry_error *error) {
  char type_name[WORD_ROOM] = "";
  int64_t present = lesser(file_bytes, FERRY_LONGEST_NPY_HEADER);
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
  if (memcmp(text, magic, sizeof magic) != 0 || !parse(text + start, header, type_name))
    return ferry_fail(error, FERRY_BAD_INPUT, "%s has a damaged .npy header. Save it again.", path);
  return parse_element(type_name, path, &header->element, error);
}

bool ferry_npy_describe(ferry_array_file *file, char *text, int64_t bytes, ferry_error *error) {
  if (!read_header(text, file->path, bytes, &file->layout, error) ||
      !ferry_array_measure(file, error))
    return false;
  int64_t needed = file->layout.data_offset + file->data_bytes;
  return needed <= bytes ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "%s is truncated: its shape %s needs %" PRId64 " bytes, and it has %" PRId64
                    ". Was a copy cut short?",
                    file->path, ferry_describe_shape(&file->layout.shape).text, needed, bytes);
}

static bool open_npy(ferry_array_file *file, ferry_error *error) {
  char text[FERRY_LONGEST_NPY_HEADER + 1] = "";
  int64_t bytes = file->status.st_size;
  if (!ferry_read_at(file->descriptor, text, lesser(bytes, FERRY_LONGEST_NPY_HEADER), 0))
    return ferry_fail(error, FERRY_BAD_INPUT, "cannot read %s: %s.", file->path, strerror(errno));
  file->is_plain = true;
  return ferry_npy_describe(file, text, bytes, error);
}

const ferry_reader ferry_npy_reader = {open_npy};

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
