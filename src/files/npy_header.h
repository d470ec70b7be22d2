/* The header of NumPy's .npy format, versions 1.0 to 3.0: a magic string, a length, and a Python
 * dict with the keys descr, fortran_order and shape. */
#ifndef FERRY_FILES_NPY_HEADER_H
#define FERRY_FILES_NPY_HEADER_H

#include "files.h"

enum { FERRY_NPY_HEADER_ROOM = 2048 }; /* enough for any header that is written here */

typedef struct {
  ferry_element element;
  ferry_shape shape;
  bool fortran_order;
  int64_t data_offset;
} ferry_npy_header;

bool ferry_npy_read_header(int descriptor, const char *path, int64_t file_bytes,
                           ferry_npy_header *header, ferry_error *error);

/* Writes a C-order header into `text`, and sets data_offset to its length. */
void ferry_npy_format_header(ferry_npy_header *header, char *text);

#endif
