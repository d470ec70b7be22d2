/* An option is declared once, with its help, its default and its limits:
 *
 *   int64_t n;
 *   const ferry_option options[] = {
 *       {"--n", "N", "elements", .count = &n, .preset = "2^20", .least = 1},
 *       {0}};
 *
 * ferry_job_start parses them and answers --help. Use designators for all but the first three.
 */
#ifndef FERRY_OPTIONS_H
#define FERRY_OPTIONS_H

#include "version.h"

#include <stdbool.h>
#include <stdint.h>

FERRY_API_BEGIN

typedef enum { FERRY_POSITIVE, FERRY_NOT_NEGATIVE, FERRY_ANY_SIGN } ferry_sign;

typedef struct {
  const char *name;        /* "--n"; without dashes, such as "STEP", a required plain argument */
  const char *placeholder; /* "N" in --help; for a choice, its words: "f64|f32" */
  const char *help;

  /* Set one of these. It keeps its value if the option is absent and has no preset. A real may have
   * a flag too, which is set if no value follows. */
  bool *flag;
  int64_t *count; /* 2000000, 2_000_000, 2e6 or 2^21 */
  int64_t *bytes; /* a count, or 64MiB, 2GB */
  double *real;   /* finite, and above zero unless `sign` says otherwise */
  int *choice;    /* the index of the word within `placeholder` */
  const char **text;

  const char *preset;  /* the default, as a user would type it */
  const char *alias;   /* a second name */
  int64_t least, most; /* for counts and bytes; most = 0 means no limit */
  bool *given;         /* set if the option was typed */
  ferry_sign sign;     /* for a real */
  const char **typed;  /* gets the value as it was typed, if it was */
} ferry_option;

FERRY_API_END

#endif
