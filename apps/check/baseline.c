#include "baseline.h"

#include "allocate.h"
#include "files/draft.h"
#include "report_formats.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char format_name[] = "ferry-baseline";
enum { FORMAT_VERSION = 1, MOST_BYTES = 1 << 28 };

static bool copy_text(char *to, size_t room, const char *text) {
  return (size_t)snprintf(to, room, "%s", text) < room;
}

/* Leaves `attempts` at 0 for a quantity that only a later Ferry knows. */
static bool unpack_figure(json_t *object, figure *f) {
  const char *name, *model, *route, *uuid, *host;
  if (json_unpack(object, "{ss sF ss ss ss ss si si}", "name", &name, "value", &f->value, "model",
                  &model, "route", &route, "uuid", &uuid, "host", &host, "rank", &f->device.rank,
                  "device", &f->device.id) != 0)
    return false;
  for (quantity q = 0; q < QUANTITIES; q++)
    if (strcmp(name, quantities[q].name) == 0) {
      f->quantity = q;
      f->attempts = 1;
    }
  return f->value > 0 && copy_text(f->device.name, sizeof f->device.name, model) &&
         copy_text(f->route, sizeof f->route, route) &&
         copy_text(f->device.uuid, sizeof f->device.uuid, uuid) &&
         copy_text(f->device.host, sizeof f->device.host, host);
}

static bool unpack(json_t *document, const char *path, figure_list *figures, ferry_error *error) {
  const char *format = "";
  int version = 0;
  json_t *items = json_object_get(document, "figures");
  json_unpack(document, "{ss si}", "format", &format, "version", &version);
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
    figure *f = &figures->items[figures->count];
    if (!unpack_figure(json_array_get(items, k), f))
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "--baseline %s is damaged: figure %zu lacks a member, or has a bad one. "
                        "Save a new baseline.",
                        path, k);
    figures->count += f->attempts;
  }
  return figures->items && figures_rank(figures, error);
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
  bool loaded = document ? unpack(document, path, figures, error)
                         : ferry_fail(error, FERRY_BAD_INPUT,
                                      "--baseline %s cannot be read as JSON: %s. Make one with "
                                      "--save-baseline.",
                                      path, problem.text);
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
