/* A PNG picture of a field, north up. A large grid is averaged down; a small one is enlarged. */
#include "grid.h"

#include "base/config.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#if HAVE_LIBPNG
#include <png.h>
#endif

enum { LONGEST_SIDE = 1024, SHORTEST_SIDE = 32, ENLARGED_TO = 768 };

bool ferry_picture_check(const char *path, ferry_error *error) {
  const char *extension = strrchr(path, '.');
  if (!HAVE_LIBPNG)
    return ferry_fail(error, FERRY_CANNOT_RUN,
                      "the picture %s needs libpng, and this build has none. Install it and "
                      "configure again, or plot the array.",
                      path);
  return (extension && strcasecmp(extension, ".png") == 0) ||
         ferry_fail(error, FERRY_BAD_INPUT, "the picture %s must end in .png, its format.", path);
}

bool ferry_picture_create(grid_picture *picture, const ferry_grid *grid, ferry_error *error) {
  int64_t nx = grid->decomposition.axes[0].points, ny = grid->decomposition.axes[1].points;
  int64_t points_per_cell = groups_of(greater(nx, ny), LONGEST_SIDE);
  *picture =
      (grid_picture){.nx = nx,
                     .ny = ny,
                     .z = grid->decomposition.axes[2].points / 2,
                     .width = (int)greater(nx / points_per_cell, lesser(nx, SHORTEST_SIDE)),
                     .height = (int)greater(ny / points_per_cell, lesser(ny, SHORTEST_SIDE))};
  picture->means = ferry_allocate((int64_t)picture->width * picture->height, sizeof(double), error);
  return picture->means != NULL;
}

void ferry_picture_add(grid_picture *picture, ferry_box box, ferry_type type, const void *values) {
  const grid_picture *p = picture;
  if (p->z < box.low[2] || p->z >= box.high[2])
    return;
  ferry_chunks across = ferry_chunks_of_count((ferry_range){0, p->nx}, p->width);
  ferry_chunks up = ferry_chunks_of_count((ferry_range){0, p->ny}, p->height);
  int64_t next = (p->z - box.low[2]) * box_size(box, 0) * box_size(box, 1);
  for (int64_t y = box.low[1]; y < box.high[1]; y++) {
    int64_t cell_y = y * p->height / p->ny;
    double tall = (double)ferry_chunk(up, cell_y).size;
    for (int64_t x = box.low[0]; x < box.high[0];) {
      int64_t cell_x = x * p->width / p->nx;
      ferry_range cell = ferry_chunk(across, cell_x);
      double sum = 0, weight = 1 / (tall * (double)cell.size);
      for (; x < lesser(cell.begin + cell.size, box.high[0]); x++)
        sum += weight * value_at(values, type, next++);
      p->means[cell_y * p->width + cell_x] += sum;
    }
  }
}

/* From dark blue through teal to yellow, ever lighter, so that it reads in grey too. */
static void colour(double fraction, unsigned char *rgb) {
  static const double stops[][3] = {
      {24, 16, 72}, {44, 84, 150}, {32, 150, 144}, {120, 206, 92}, {254, 240, 96}};
  double position = 4 * fmin(fmax(fraction, 0), 1);
  int below = (int)fmin(position, 3);
  for (int k = 0; k < 3; k++)
    rgb[k] = (unsigned char)lround(stops[below][k] +
                                   (position - below) * (stops[below + 1][k] - stops[below][k]));
}

static unsigned char *paint(const grid_picture *p, const ferry_picture *range, int width,
                            int height, ferry_error *error) {
  unsigned char *pixels = ferry_allocate((int64_t)width * height, 3, error);
  double half_range = range->most / 2 - range->least / 2;
  for (int64_t y = 0; pixels && y < height; y++)
    for (int64_t x = 0; x < width; x++) {
      double mean =
          p->means[(height - 1 - y) * p->height / height * p->width + x * p->width / width];
      colour(half_range > 0 ? (mean / 2 - range->least / 2) / half_range : 0.5,
             &pixels[3 * (y * width + x)]);
    }
  return pixels;
}

/* Returns the PNG file's contents, for free(), or NULL. */
static void *encode(const grid_picture *p, const ferry_picture *range, size_t *bytes,
                    ferry_error *error) {
  int zoom = (int)greater(ENLARGED_TO / greater(p->width, p->height), 1);
  int width = (int)greater((int64_t)zoom * p->width, SHORTEST_SIDE);
  int height = (int)greater((int64_t)zoom * p->height, SHORTEST_SIDE);
  unsigned char *pixels = paint(p, range, width, height, error);
  void *encoded = NULL;
  *bytes = 0;
#if HAVE_LIBPNG
  png_image image = {.version = PNG_IMAGE_VERSION,
                     .width = (png_uint_32)width,
                     .height = (png_uint_32)height,
                     .format = PNG_FORMAT_RGB};
  *bytes = PNG_IMAGE_PNG_SIZE_MAX(image);
  encoded = pixels ? ferry_allocate((int64_t)*bytes, 1, error) : NULL;
  if (encoded && !png_image_write_to_memory(&image, encoded, bytes, 0, pixels, 0, NULL))
    ferry_error_set(error, FERRY_CANNOT_RUN, "cannot encode the picture: %s.", image.message);
#endif
  free(pixels);
  return encoded;
}

void *ferry_picture_encode(grid_picture *picture, const ferry_job *job, ferry_picture *result,
                           size_t *bytes, ferry_error *error) {
  int cells = picture->width * picture->height;
  ferry_job_combine(job, picture->means, cells, MPI_DOUBLE, MPI_SUM);
  result->least = result->most = picture->means[0];
  for (int k = 0; k < cells; k++) {
    result->least = fmin(result->least, picture->means[k]);
    result->most = fmax(result->most, picture->means[k]);
  }
  return ferry_job_rank(job) == 0 ? encode(picture, result, bytes, error) : NULL;
}
