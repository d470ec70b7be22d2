/* What the solver's probe shares between its steps and the values that it holds for them. */
#ifndef SOLVER_PROBE_H
#define SOLVER_PROBE_H

#include <ferry/poisson.h>

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

/* What lies behind one ferry_values. */
typedef struct holding {
  struct holding *next;
  ferry_values values;
  const json_t *wish;
  ferry_box box;
  double *whole; /* for the whole grid; along an axis of one entry, all are alike */
  int64_t extent[3], stride[3], bytes;
  char *array, *before;
  void *on_device;
  ferry_grid *grid;
  ferry_field *field;
} holding;

typedef struct {
  ferry_job *job;
  ferry_poisson *solver;
  ferry_poisson_options options;
  ferry_box share;
  holding *held;
  json_t *step, *answer;
  ferry_error error;
} probe;

static inline void require(bool condition, const char *what) {
  if (!condition) {
    fprintf(stderr, "solver-probe: cannot %s\n", what);
    MPI_Abort(MPI_COMM_WORLD, 3);
    abort();
  }
}

static inline json_t *item(const json_t *object, const char *key, int index) {
  return json_array_get(json_object_get(object, key), (size_t)index);
}

static inline int64_t number(const json_t *object, const char *key) {
  return json_integer_value(json_object_get(object, key));
}

static inline int64_t entry(const json_t *object, const char *key, int index) {
  return json_integer_value(item(object, key, index));
}

static inline const char *text(const json_t *object, const char *key) {
  return json_string_value(json_object_get(object, key));
}

static inline int64_t points_in(ferry_box box) {
  return (box.high[0] - box.low[0]) * (box.high[1] - box.low[1]) * (box.high[2] - box.low[2]);
}

/* solver_holdings.c */

/* The values that `wish` describes, on `box`. They last until release_all. */
holding *hold(probe *p, const json_t *wish, ferry_box box);

/* Rank 0 writes the values of all ranks. Changes to them are then no longer stray ones. */
void save(probe *p, holding *h, const char *path);

/* Returns how many arrays have a stray change. All are spoilt, in case the solver kept any. */
int release_all(probe *p);

#endif
