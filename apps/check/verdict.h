/* The outcome of each check. One that fails is a finding. */
#ifndef CHECK_VERDICT_H
#define CHECK_VERDICT_H

#include "ferry/device.h"
#include "ferry/error.h"

typedef struct {
  const char *name;
  const ferry_device *device; /* NULL: of the whole job */
  double value, expected;     /* NaN: none */
  const char *unit;
  const char *basis;   /* of `expected`; NULL: there was nothing to judge by */
  ferry_status status; /* the exit code that it calls for */
  char *finding;
  bool is_speed;
} verdict;

typedef struct {
  verdict *items;
  int count, room;
  bool incomplete; /* for lack of memory */
} verdict_list;

void verdict_pass(verdict_list *list, verdict v);

/* The finding gets a heading that names the host, the rank and the device. */
void verdict_fail(verdict_list *list, verdict v, ferry_status status, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* The gravest finding, or NULL: a wrong result, then what cannot run, then what is slow. */
const verdict *verdict_gravest(const verdict_list *list);

void verdicts_free(verdict_list *list);

#endif
