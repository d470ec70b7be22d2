/* The moment that a field's file shows. Only some runs have a time. */
#ifndef FERRY_FILES_STAMP_H
#define FERRY_FILES_STAMP_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  bool has_step, has_time;
  int64_t step;
  double time;
} ferry_stamp;

#endif
