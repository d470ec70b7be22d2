/* A PNG picture of the field, north up. A large grid is averaged down; a small one is enlarged. */
#ifndef POISSON_PICTURE_H
#define POISSON_PICTURE_H

#include "field.h"
#include "files/draft.h"

typedef struct {
  int64_t nx, ny;
  int width, height; /* in cells, each the mean of a rectangle of points */
  double *means;
  double least, most; /* of the means, once drawn */
} picture;

bool picture_create(picture *p, int64_t nx, int64_t ny, ferry_error *error);
void picture_destroy(picture *p);

void picture_add(picture *p, const band *rows);

/* Collective. Joins the ranks' parts, and has rank 0 write a draft for `path`. */
bool picture_draw(picture *p, const ferry_job *job, const char *path, ferry_draft *draft,
                  ferry_error *error);

#endif
