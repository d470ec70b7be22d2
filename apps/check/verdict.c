#include "judge.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static bool add(verdict_list *list, verdict v) {
  if (list->count == list->room) {
    verdict *larger = realloc(list->items, (size_t)(2 * list->room + 64) * sizeof v);
    list->incomplete |= !larger;
    if (!larger)
      return false;
    list->items = larger;
    list->room = 2 * list->room + 64;
  }
  list->items[list->count++] = v;
  return true;
}

void verdict_pass(verdict_list *list, verdict v) {
  add(list, v);
}

void verdict_fail(verdict_list *list, verdict v, ferry_status status, const char *format, ...) {
  char text[sizeof(ferry_error)], heading[512] = "";
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  if (v.device)
    snprintf(heading, sizeof heading, "rank %d, %s%s%s: ", v.device->rank, label_of(v.device).text,
             *v.device->uuid ? ", " : "", v.device->uuid);
  v.status = status;
  if (asprintf(&v.finding, "%s%s", heading, text) < 0)
    list->incomplete = true;
  else if (!add(list, v))
    free(v.finding);
}

const verdict *verdict_worst(const verdict_list *list) {
  const verdict *worst = NULL;
  for (int k = 0; k < list->count; k++)
    if (list->items[k].status && (!worst || list->items[k].status < worst->status))
      worst = &list->items[k];
  return worst;
}

void verdicts_free(verdict_list *list) {
  for (int k = 0; k < list->count; k++)
    free(list->items[k].finding);
  free(list->items);
}
