#include "files.h"

#include "files/files.h"

#include <inttypes.h>
#include <math.h>

static ferry_array_file *open_matrix(const char *option, const char *path, ferry_error *error) {
  ferry_array_file *file = ferry_array_open(path, error);
  if (!file)
    return NULL;
  const ferry_shape *shape = ferry_array_shape(file);
  if (shape->axes != 2)
    ferry_error_set(error, FERRY_BAD_INPUT, "%s %s is %d-dimensional, but a matrix has two axes.",
                    option, path, shape->axes);
  for (int axis = 0; axis < shape->axes; axis++)
    if (shape->size[axis] < 1 || shape->size[axis] > PRODUCT_MOST_SIZE)
      ferry_error_set(error, FERRY_BAD_INPUT,
                      "%s %s has a side of %" PRId64 "; it must be from 1 to %d.", option, path,
                      shape->size[axis], PRODUCT_MOST_SIZE);
  return file;
}

static bool take_size(const char *option, int64_t *size, int64_t in_file, ferry_error *error) {
  if (*size && *size != in_file)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "%s is %" PRId64 ", but the files make it %" PRId64 ". Leave it out.", option,
                      *size, in_file);
  *size = in_file;
  return true;
}

bool files_open(matrix_files *files, int64_t *m, int64_t *n, int64_t *k, ferry_error *error) {
  if (!files->a_path && !files->b_path)
    return true;
  if (!files->a_path || !files->b_path)
    return ferry_fail(error, FERRY_BAD_INPUT, "give both --a and --b, or neither.");
  if (ferry_is_same_array(files->output_path, files->a_path) ||
      ferry_is_same_array(files->output_path, files->b_path))
    return ferry_fail(error, FERRY_BAD_INPUT, "--output %s would replace a factor. Name another.",
                      files->output_path);
  const ferry_array_file *a = files->a = open_matrix("--a", files->a_path, error);
  const ferry_array_file *b = files->b = open_matrix("--b", files->b_path, error);
  if (error->status)
    return false;
  if (ferry_array_columns(a) != ferry_array_rows(b))
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "--a %s has %" PRId64 " columns, but --b %s has %" PRId64
                      " rows. Was one of them transposed?",
                      files->a_path, ferry_array_columns(a), files->b_path, ferry_array_rows(b));
  return take_size("--m", m, ferry_array_rows(a), error) &&
         take_size("--n", n, ferry_array_columns(b), error) &&
         take_size("--k", k, ferry_array_rows(b), error);
}

void files_close(matrix_files *files) {
  ferry_array_close(files->a);
  ferry_array_close(files->b);
  ferry_array_close(files->output);
}

static bool read_matrix(const ferry_array_file *file, const char *path, const product *p,
                        void *matrix, int64_t pitch, ferry_error *error) {
  ferry_block all = {{0, ferry_array_rows(file)}, {0, ferry_array_columns(file)}, pitch};
  if (!ferry_array_read(file, all, p->single ? FERRY_F32 : FERRY_F64, matrix, error))
    return false;
  for (int64_t i = 0; i < all.rows.size; i++)
    for (int64_t j = 0; j < all.columns.size; j++)
      if (!isfinite(product_value(p, matrix, i * pitch + j)))
        return ferry_fail(error, FERRY_BAD_INPUT,
                          "%s has a value at [%" PRId64 ", %" PRId64 "] that is not finite in %s.",
                          path, i, j, p->single ? "f32" : "f64");
  return true;
}

bool files_read(const matrix_files *files, const product *p, ferry_error *error) {
  return read_matrix(files->a, files->a_path, p, p->on_host.a, p->depth, error) &&
         read_matrix(files->b, files->b_path, p, p->on_host.b, p->pitch, error);
}

bool files_write(const matrix_files *files, const product *p, ferry_error *error) {
  return ferry_array_write(files->output, (ferry_block){{0, p->m}, {0, p->n}, p->pitch},
                           p->on_host.c, error);
}
