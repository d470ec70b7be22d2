/* k-means: each step gives every point to its nearest centroid, and moves each centroid to the mean
 * of its points. The points stay on the devices. Copy this file over kernel.c.
 *
 *   ./loop --input points.npy --input-centroids guess.npy --steps 100 \
 *          --output-centroids centroids.npy --output-labels labels.npy
 *
 * points.npy has shape (n, 8), and guess.npy (k, 8), for any k.
 */
#include "loop.h"

#include <ferry/random.h>

enum { POINTS, CENTROIDS, LABELS, SUMS };
enum { DIMENSIONS = 8, COUNT = DIMENSIONS };

typedef double point[DIMENSIONS];
typedef double cluster[DIMENSIONS + 1]; /* the sum of its points, and their COUNT */

static int32_t nearest(const point p, const point *centroids, int64_t k) {
  int32_t best = 0;
  double least = INFINITY;
  for (int32_t c = 0; c < k; c++) {
    double squares = 0;
    for (int d = 0; d < DIMENSIONS; d++)
      squares += (p[d] - centroids[c][d]) * (p[d] - centroids[c][d]);
    best = squares < least ? c : best;
    least = squares < least ? squares : least;
  }
  return best;
}

static void kernel(ferry_slice *slice) {
  const point *points = slice->arrays[POINTS], *centroids = slice->arrays[CENTROIDS];
  int32_t *labels = slice->arrays[LABELS];
  cluster *sums = slice->arrays[SUMS];
  int64_t size = slice->size, k = slice->table_sizes[CENTROIDS], copies = slice->copies[SUMS];

#pragma omp target teams distribute parallel for map(to : points[0 : size], centroids[0 : k])      \
    map(from : labels[0 : size]) map(tofrom : sums[0 : copies * k])
  for (int64_t i = 0; i < size; i++) {
    labels[i] = nearest(points[i], centroids, k);
    /* The threads are spread over many copies of the total, which Ferry adds up. */
    double *sum = sums[ferry_own_copy(copies) * k + labels[i]];
    for (int d = 0; d <= COUNT; d++) {
#pragma omp atomic
      sum[d] += d == COUNT ? 1 : points[i][d];
    }
  }
}

const ferry_pipeline loop = {
    .kernel = kernel,
    .n = 100000,
    .arrays = {[POINTS] = {"points", FERRY_IN, .element_size = sizeof(point), .resident = true},
               [CENTROIDS] = {"centroids", FERRY_TABLE, .element_size = sizeof(point)},
               [LABELS] = {"labels", FERRY_OUT, FERRY_I32, .resident = true},
               [SUMS] = {"sums", FERRY_TOTAL, .element_size = sizeof(cluster)}}};

static void set_sizes(ferry_pipeline *p) {
  if (p->arrays[CENTROIDS].table_size == 0) /* no file gives it */
    p->arrays[CENTROIDS].table_size = 16;
  p->arrays[SUMS].table_size = p->arrays[CENTROIDS].table_size;
}

/* The run ends when nothing moves by more than rounding. A centroid without points stays put. */
static bool move_centroids(const ferry_pipeline *p, const double *totals) {
  (void)totals;
  point *centroids = p->arrays[CENTROIDS].data;
  cluster *sums = p->arrays[SUMS].data;
  bool moved = false;
  for (int64_t c = 0; c < p->arrays[CENTROIDS].table_size; c++)
    for (int d = 0; d < DIMENSIONS && sums[c][COUNT] > 0; d++) {
      double mean = sums[c][d] / sums[c][COUNT];
      moved |= fabs(mean - centroids[c][d]) > 1e-11 * fabs(mean);
      centroids[c][d] = mean;
    }
  return moved;
}

const loop_hook_set loop_hooks = {
    .steps = 20, .set_sizes = set_sizes, .after_step = move_centroids};

/* Points in the unit cube, of which the first are also the centroids. */
void make_up(int array, int64_t index, void *element) {
  (void)array;
  for (int d = 0; d < DIMENSIONS; d++)
    ((double *)element)[d] = ferry_random_uniform(1, index, d);
}
