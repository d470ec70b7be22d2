#include "judge.h"

#include "base/base.h"
#include "files/files.h"
#include "program/report_formats.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char format_name[] = "ferry-baseline";
enum { FORMAT_VERSION = 1, MOST_BYTES = 1 << 28 };

/* QUANTITIES for one that only a later Ferry knows. */
static quantity quantity_named(const char *name) {
  quantity q = 0;
  while (q < QUANTITIES && strcmp(name, quantities[q].name) != 0)
    q++;
  return q;
}

static bool take_text(json_t *object, const char *key, char *to, size_t room) {
  const char *text = json_string_value(json_object_get(object, key));
  return text && (size_t)snprintf(to, room, "%s", text) < room;
}

/* JSON has one kind of number, and some programs write 1 as 1.0. */
static bool take_whole(json_t *object, const char *key, int *to) {
  json_t *member = json_object_get(object, key);
  double value = json_number_value(member);
  if (!json_is_number(member) || value < INT_MIN || value > INT_MAX)
    return false;
  *to = (int)value;
  return *to == value;
}

/* Returns the key of a member that is missing or bad, or NULL. */
static const char *unpack_figure(json_t *object, figure *f) {
  char unit[16];
  f->attempts = 1;
  f->value = json_number_value(json_object_get(object, "value"));
  if (f->value <= 0)
    return "value";
  if (!take_text(object, "unit", unit, sizeof unit) ||
      strcmp(unit, quantities[f->quantity].unit) != 0)
    return "unit";
  if (!take_text(object, "model", f->device.name, sizeof f->device.name))
    return "model";
  if (!take_text(object, "route", f->route, sizeof f->route))
    return "route";
  if (!take_text(object, "uuid", f->device.uuid, sizeof f->device.uuid))
    return "uuid";
  if (!take_text(object, "host", f->device.host, sizeof f->device.host))
    return "host";
  if (!take_whole(object, "rank", &f->device.rank))
    return "rank";
  return take_whole(object, "device", &f->device.id) ? NULL : "device";
}

static bool unpack(json_t *document, const char *path, figure_list *figures, ferry_error *error) {
  const char *format = "";
  int version = 0;
  json_t *items = json_object_get(document, "figures");
  json_unpack(document, "{ss}", "format", &format);
  version = take_whole(document, "version", &version) ? version : 0;
  if (strcmp(format, format_name) == 0 && version > FORMAT_VERSION)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "--baseline %s has format version %d, and this Ferry reads up to %d. Upgrade "
                      "it, or save a new baseline.",
                      path, version, FORMAT_VERSION);
  if (strcmp(format, format_name) != 0 || version < 1 || !json_is_array(items))
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "--baseline %s is not a baseline. Make one with --save-baseline.", path);

  figures->items = ferry_allocate((int64_t)json_array_size(items), sizeof(figure), error);
  for (size_t k = 0; figures->items && k < json_array_size(items); k++) {
    json_t *item = json_array_get(items, k);
    const char *name = json_string_value(json_object_get(item, "name"));
    figure f = {.quantity = name ? quantity_named(name) : QUANTITIES};
    if (name && f.quantity == QUANTITIES)
      continue;
    const char *bad = name ? unpack_figure(item, &f) : "name";
    if (bad)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "--baseline %s is damaged: the \"%s\" of figure %zu is missing or bad. "
                        "Save a new baseline.",
                        path, bad, k);
    figures->items[figures->count++] = f;
  }
  return figures->items && figures_sort(figures, error);
}

bool baseline_load(const char *path, figure_list *figures, ferry_error *error) {
  *figures = (figure_list){0};
  int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC); /* a pipe would wait */
  if (descriptor < 0)
    return ferry_fail(error, FERRY_BAD_INPUT, "cannot open --baseline %s: %s.", path,
                      strerror(errno));
  struct stat status;
  json_error_t problem = {.text = "not a regular file of up to 256 MiB"};
  bool plain =
      fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= MOST_BYTES;
  FILE *file = plain ? fdopen(descriptor, "r") : NULL;
  json_t *document = file ? json_loadf(file, 0, &problem) : NULL;
  if (file)
    fclose(file);
  else
    close(descriptor);
  char place[32] = "";
  if (problem.line > 0)
    snprintf(place, sizeof place, ", in line %d", problem.line);
  bool loaded = document ? unpack(document, path, figures, error)
                         : ferry_fail(error, FERRY_BAD_INPUT,
                                      "--baseline %s cannot be read as JSON: %s%s. Make one with "
                                      "--save-baseline.",
                                      path, problem.text, place);
  json_decref(document);
  return loaded;
}

static json_t *pack_figure(const figure *f) {
  return json_pack("{ss sf ss so ss ss so si si}", "name", quantities[f->quantity].name, "value",
                   f->value, "unit", quantities[f->quantity].unit, "model",
                   ferry_json_text(f->device.name), "route", f->route, "uuid", f->device.uuid,
                   "host", ferry_json_text(f->device.host), "rank", f->device.rank, "device",
                   f->device.id);
}

bool baseline_save(const char *path, figure_list figures, ferry_error *error) {
  json_t *document =
      json_pack("{ss si s[]}", "format", format_name, "version", FORMAT_VERSION, "figures");
  bool whole = document != NULL;
  for (int k = 0; whole && k < figures.count; k++)
    if (figure_has_speed(&figures.items[k]))
      whole = json_array_append_new(json_object_get(document, "figures"),
                                    pack_figure(&figures.items[k])) == 0;
  char *text = whole ? json_dumps(document, JSON_INDENT(2) | JSON_REAL_PRECISION(6)) : NULL;
  json_decref(document);
  if (!text)
    return ferry_fail(error, FERRY_CANNOT_RUN, "there was no memory for the baseline.");

  size_t length = strlen(text);
  text[length] = '\n';
  ferry_draft draft;
  bool saved = ferry_draft_write(&draft, path, text, (int64_t)length + 1, error) &&
               ferry_draft_publish(&draft, error);
  free(text);
  return saved;
}
