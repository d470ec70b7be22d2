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

static char *with_heading(verdict_list *list, const ferry_device *device, const char *text) {
  char heading[512] = "", *whole;
  if (device)
    snprintf(heading, sizeof heading, "rank %d, %s%s%s: ", device->rank, label_of(device).text,
             *device->uuid ? ", " : "", device->uuid);
  bool made = asprintf(&whole, "%s%s", heading, text) >= 0;
  list->incomplete |= !made;
  return made ? whole : NULL;
}

void verdict_fail(verdict_list *list, verdict v, ferry_status status, const char *format, ...) {
  char text[sizeof(ferry_error)];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  v.status = status;
  v.finding = with_heading(list, v.device, text);
  if (v.finding && !add(list, v))
    free(v.finding);
}

void verdict_note(verdict_list *list, const ferry_device *device, const char *text) {
  if (list->count > 0)
    list->items[list->count - 1].note = with_heading(list, device, text);
}

const verdict *verdict_worst(const verdict_list *list) {
  const verdict *worst = NULL;
  for (int k = 0; k < list->count; k++)
    if (list->items[k].status && (!worst || list->items[k].status < worst->status))
      worst = &list->items[k];
  return worst;
}

void verdicts_free(verdict_list *list) {
  for (int k = 0; k < list->count; k++) {
    free(list->items[k].finding);
    free(list->items[k].note);
  }
  free(list->items);
}
