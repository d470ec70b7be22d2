/* Feeds the .npy reader damaged files. It must refuse or read each one; the sanitizers watch how.
 */
#include "ferry/array_file.h"
#include "tap.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ROOM = 1024, TRIALS = 20000 };

static int valid_file(char *bytes) {
  static const char *const types[] = {"<f8", ">f4", "<f2", "|b1", ">i8", "<u2", "<f16"};
  static const char *const shapes[] = {"(4, 6)", "(24,)", "()", "(2, 3, 4)", "(0, 5)"};
  for (int k = 0; k < ROOM; k++)
    bytes[k] = (char)random_below(256);
  memcpy(bytes, (char[]){'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, 118, 0}, 10);
  char dict[118];
  snprintf(dict, sizeof dict, "{'descr': '%s', 'fortran_order': %s, 'shape': %s, }",
           types[random_below(7)], random_below(2) ? "True" : "False", shapes[random_below(5)]);
  sprintf(bytes + 10, "%-117s\n", dict);
  return 128 + 24 * 16;
}

static int damage(char *bytes, int length) {
  static const char *const scraps[] = {"9",
                                       "-",
                                       "0",
                                       ",",
                                       "(",
                                       ")",
                                       "'",
                                       "[",
                                       "L",
                                       "}",
                                       "\xff\xff",
                                       "4294967296,",
                                       "9223372036854775807,",
                                       "99999999999999999999"};
  int at = (int)random_below(80);
  const char *scrap = scraps[random_below(sizeof scraps / sizeof *scraps)];
  switch (random_below(8)) {
  case 0:
    return (int)random_below(length + 1);
  case 1:
  case 2:
    bytes[at] = (char)random_below(256);
    return length;
  default:
    memmove(bytes + at + strlen(scrap), bytes + at + random_below(2), 100);
    for (size_t k = 0; scrap[k]; k++)
      bytes[at + k] = scrap[k];
    return length;
  }
}

int main(void) {
  char path[] = "npy-fuzz-XXXXXX", bytes[ROOM];
  int descriptor = mkstemp(path), read = 0, refused = 0;
  for (int trial = 0; descriptor >= 0 && trial < TRIALS; trial++) {
    int length = valid_file(bytes);
    for (int64_t k = random_below(3); k >= 0; k--)
      length = damage(bytes, length);
    if (pwrite(descriptor, bytes, (size_t)length, 0) != length ||
        ftruncate(descriptor, length) != 0)
      break;

    ferry_error error = {0};
    ferry_array_file *file = ferry_array_open(path, &error);
    if (file) {
      ferry_block all = {{0, ferry_array_rows(file)}, {0, ferry_array_columns(file)}};
      double *values = malloc((size_t)(all.rows.size * all.columns.size) * sizeof *values + 1);
      read += values && ferry_array_read(file, all, (ferry_type)random_below(4), values, &error);
      free(values);
    }
    refused += error.status == FERRY_BAD_INPUT && strstr(error.message, path);
    ferry_array_close(file);
  }
  unlink(path);
  check(read + refused == TRIALS, "every damaged file is read, or refused by name");
  check(read > TRIALS / 200 && refused > TRIALS / 2,
        "and the damage is neither too mild nor too wild");
  return finish();
}
