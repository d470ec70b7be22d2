/* Your loop goes here; devices.c and main.c run it, and hide nothing.
 *
 *   make && ./loop --n 1e8
 *   ./loop --input x.npy --output y.npy
 */
#include "kernel.h"

/* One iteration, for the GPU and the CPU alike. */
static void iteration(const double *x, double *y, int64_t i) {
  y[i] = 3 * x[i] * x[i] + 1;
}

/* Here the map clauses do the copying: `to` for what is read, `from` for what is written, and
 * `tofrom` for both. */
void queue_slice(const double *x, double *y, int64_t size, char *queue) {
  (void)queue; /* only its address matters */
#pragma omp target teams distribute parallel for nowait depend(inout : queue[0])                   \
    map(to : x[0 : size]) map(from : y[0 : size])
  for (int64_t i = 0; i < size; i++)
    iteration(x, y, i);
}

void run_on_cpu(const double *x, double *y, int64_t size) {
#pragma omp parallel for
  for (int64_t i = 0; i < size; i++)
    iteration(x, y, i);
}

double make_up(int64_t index) {
  return (double)(index % 1009) / 1009;
}
