/* The factors and the product, in array files. */
#ifndef MATMUL_FILES_H
#define MATMUL_FILES_H

#include "common/product.h"
#include "ferry/array_file.h"

typedef struct {
  const char *a_path, *b_path, *output_path;
  ferry_array_file *a, *b, *output;
} matrix_files;

/* Opens the factors, if there are any, and sets the product's sizes from them. A size that is
 * already set must agree. */
bool files_open(matrix_files *files, int64_t *m, int64_t *n, int64_t *k, ferry_error *error);
void files_close(matrix_files *files);

/* Refuses values that are not finite in the product's precision. */
bool files_read(const matrix_files *files, const product *p, ferry_error *error);
bool files_write(const matrix_files *files, const product *p, ferry_error *error);

#endif
