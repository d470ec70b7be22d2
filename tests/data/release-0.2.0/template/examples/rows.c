/* A row-wise reduction, with totals: an element is a row of floats, and gives its length as a
 * vector. Copy this file over kernel.c.
 *
 *   ./loop --input rows.npy --output lengths.npy      (rows.npy has shape (n, 96))
 */
#include "loop.h"

#include <math.h>

enum { WIDTH = 96 };

static void kernel(ferry_slice *slice) {
  const float *rows = slice->arrays[0];
  double *lengths = slice->arrays[1], sum = 0, least = INFINITY, most = 0;
  int64_t size = slice->size;

#pragma omp target teams distribute parallel for map(to : rows[0 : size * WIDTH])                  \
    map(from : lengths[0 : size]) reduction(+ : sum) reduction(min : least) reduction(max : most)
  for (int64_t i = 0; i < size; i++) {
    double squares = 0;
    for (int k = 0; k < WIDTH; k++)
      squares += (double)rows[i * WIDTH + k] * rows[i * WIDTH + k];
    lengths[i] = sqrt(squares);
    sum += lengths[i];
    least = fmin(least, lengths[i]);
    most = fmax(most, lengths[i]);
  }
  slice->totals[0] = sum;
  slice->totals[1] = least;
  slice->totals[2] = most;
}

const ferry_pipeline loop = {
    .kernel = kernel,
    .arrays = {{.name = "rows",
                .use = FERRY_IN,
                .type = FERRY_F32,
                .element_size = WIDTH * sizeof(float)},
               {.name = "lengths", .use = FERRY_OUT, .type = FERRY_F64}},
    .totals = {{"sum", FERRY_SUM}, {"shortest", FERRY_MIN}, {"longest", FERRY_MAX}}};

void make_up(int array, int64_t index, void *element) {
  for (int k = 0; k < WIDTH; k++)
    ((float *)element)[k] = (float)noise(array, index * WIDTH + k);
}
