#include "picture.h"

#include "base/base.h"
#include "base/config.h"
#include "job/job.h"

#include <math.h>
#include <stdlib.h>

#if HAVE_LIBPNG
#include <png.h>
#endif

enum { LONGEST_SIDE = 1024, SHORTEST_SIDE = 32, ENLARGED_TO = 768 };

bool picture_create(picture *p, int64_t nx, int64_t ny, ferry_error *error) {
  int64_t points_per_cell = groups_of(greater(nx, ny), LONGEST_SIDE);
  *p = (picture){nx, ny, (int)greater(nx / points_per_cell, lesser(nx, SHORTEST_SIDE)),
                 (int)greater(ny / points_per_cell, lesser(ny, SHORTEST_SIDE))};
  p->means = ferry_allocate((int64_t)p->width * p->height, sizeof *p->means, error);
  return p->means != NULL;
}

void picture_destroy(picture *p) {
  free(p->means);
}

void picture_add(picture *p, const band *rows) {
  ferry_block block = rows->block;
  ferry_chunks across = ferry_chunks_of_count((ferry_range){0, p->nx}, p->width);
  ferry_chunks up = ferry_chunks_of_count((ferry_range){0, p->ny}, p->height);
  int64_t end = block.columns.begin + block.columns.size;
  for (int64_t j = 0; j < block.rows.size; j++) {
    int64_t cell_y = (block.rows.begin + j) * p->height / p->ny;
    double tall = (double)ferry_chunk(up, cell_y).size;
    for (int64_t x = block.columns.begin; x < end;) {
      int64_t cell_x = x * p->width / p->nx;
      ferry_range cell = ferry_chunk(across, cell_x);
      double sum = 0, weight = 1 / (tall * (double)cell.size);
      for (; x < lesser(cell.begin + cell.size, end); x++)
        sum += weight * rows->values[j * block.pitch + x - block.columns.begin];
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

static unsigned char *paint(const picture *p, int width, int height, ferry_error *error) {
  unsigned char *pixels = ferry_allocate((int64_t)width * height, 3, error);
  double half_range = p->most / 2 - p->least / 2;
  for (int64_t y = 0; pixels && y < height; y++)
    for (int64_t x = 0; x < width; x++) {
      double mean =
          p->means[(height - 1 - y) * p->height / height * p->width + x * p->width / width];
      colour(half_range > 0 ? (mean / 2 - p->least / 2) / half_range : 0.5,
             &pixels[3 * (y * width + x)]);
    }
  return pixels;
}

/* Returns the PNG file's contents, for free(), or NULL. */
static void *encode(const picture *p, size_t *bytes, ferry_error *error) {
  int zoom = (int)greater(ENLARGED_TO / greater(p->width, p->height), 1);
  int width = (int)greater((int64_t)zoom * p->width, SHORTEST_SIDE);
  int height = (int)greater((int64_t)zoom * p->height, SHORTEST_SIDE);
  unsigned char *pixels = paint(p, width, height, error);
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

bool picture_draw(picture *p, const ferry_job *job, const char *path, ferry_draft *draft,
                  ferry_error *error) {
  ferry_job_combine(job, p->means, p->width * p->height, MPI_DOUBLE, MPI_SUM);
  p->least = p->most = p->means[0];
  for (int k = 0; k < p->width * p->height; k++) {
    p->least = fmin(p->least, p->means[k]);
    p->most = fmax(p->most, p->means[k]);
  }

  size_t bytes = 0;
  void *encoded = ferry_job_rank(job) == 0 ? encode(p, &bytes, error) : NULL;
  if (encoded && !error->status)
    ferry_draft_write(draft, path, encoded, (int64_t)bytes, error);
  free(encoded);
  return ferry_job_agree(job, error);
}
