/* Errors. A function that can fail returns false or NULL and fills in a ferry_error. */
#ifndef FERRY_ERROR_H
#define FERRY_ERROR_H

#include "version.h"

#include <stdbool.h>
#include <stddef.h>

FERRY_API_BEGIN

/* These are also the exit codes of every Ferry program. */
typedef enum {
  FERRY_OK = 0,
  FERRY_WRONG_RESULT = 1, /* a result failed verification */
  FERRY_BAD_INPUT = 2,    /* an option or an input file */
  FERRY_CANNOT_RUN = 3,   /* no GPU, wrong launcher, out of memory, a failed write */
  FERRY_TOO_SLOW = 4,
  FERRY_STOPPED = 5 /* not converged, time limit or signal */
} ferry_status;

/* Start from zero: `ferry_error error = {0};` in C, and `ferry_error error{};` in C++. */
typedef struct {
  ferry_status status;
  char message[4092];
} ferry_error;

/* Keeps an error that is already set: the first one is the cause. */
void ferry_error_set(ferry_error *error, ferry_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* For `return ferry_fail(error, FERRY_BAD_INPUT, "...")`. */
#define ferry_fail(...) (ferry_error_set(__VA_ARGS__), false)

FERRY_API_END

#endif
