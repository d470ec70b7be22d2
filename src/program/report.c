#include "program.h"

#include "base/config.h"
#include "job/job.h"
#include "report_formats.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

struct ferry_report {
  const ferry_job *job;
  json_t *document, *row;
  size_t collected; /* rows that ferry_report_collect has dealt with */
  bool incomplete, prints_here;
};

/* The length of the valid UTF-8 character at `text`, or 0. */
static size_t character_length(const char *text) {
  for (size_t length = 1; length <= 4 && text[length - 1]; length++) {
    json_t *valid = json_stringn(text, length);
    json_decref(valid);
    if (valid)
      return length;
  }
  return 0;
}

json_t *ferry_json_text(const char *text) {
  json_t *string = json_string(text);
  char *repaired = string ? NULL : malloc(3 * strlen(text) + 1), *end = repaired;
  if (!repaired)
    return string;
  while (*text) {
    size_t length = character_length(text);
    end = length ? mempcpy(end, text, length) : mempcpy(end, "\xef\xbf\xbd", 3);
    text += length ? length : 1;
  }
  string = json_stringn(repaired, (size_t)(end - repaired));
  free(repaired);
  return string;
}

static json_t *text_or_null(const char *text) {
  return *text ? ferry_json_text(text) : json_null();
}

static json_t *describe_device(const ferry_device *device) {
  static const char *const kinds[] = {"host", "emulated", "gpu"};
  return json_pack("{si so si ss so so so so so si}", "rank", device->rank, "host",
                   ferry_json_text(device->host), "id", device->id, "kind", kinds[device->kind],
                   "name", ferry_json_text(device->name), "uuid", text_or_null(device->uuid), "pci",
                   text_or_null(device->pci), "numa_node",
                   device->numa_node < 0 ? json_null() : json_integer(device->numa_node), "near",
                   device->nearness ? json_boolean(device->nearness == FERRY_NEAR) : json_null(),
                   "sharers", device->sharers);
}

ferry_report *ferry_report_create(const ferry_job *job) {
  ferry_report *report = calloc(1, sizeof *report);
  if (!report)
    return NULL;
  report->job = job;
  report->prints_here =
      ferry_job_setup_of(job)->is_program ? ferry_job_speaks(job) : ferry_job_rank(job) == 0;
  report->document = json_pack("{so ss ss si s[] s[] s[]}", "program",
                               ferry_json_text(ferry_job_command(job)->name), "version",
                               PACKAGE_VERSION, "backend", ferry_job_backend(job), "ranks",
                               ferry_job_ranks(job), "devices", "results", "remarks");
  report->incomplete = !report->document;
  int count;
  const ferry_device *devices = ferry_job_all_devices(job, &count);
  for (int k = 0; k < count; k++)
    report->incomplete |= json_array_append_new(json_object_get(report->document, "devices"),
                                                describe_device(&devices[k])) != 0;
  return report;
}

static void add_cell(ferry_report *report, const char *key, json_t *value) {
  if (report)
    report->incomplete |= json_object_set_new(report->row, key, value) != 0;
  else
    json_decref(value);
}

void ferry_report_row(ferry_report *report, const char *name) {
  if (!report)
    return;
  report->row = json_object();
  if (json_array_append_new(json_object_get(report->document, "results"), report->row) != 0)
    report->row = NULL;
  ferry_report_text(report, "name", name);
}

void ferry_report_count(ferry_report *report, const char *key, int64_t value) {
  add_cell(report, key, json_integer(value));
}

void ferry_report_real(ferry_report *report, const char *key, double value) {
  add_cell(report, key, isfinite(value) ? json_real(value) : json_null());
}

void ferry_report_flag(ferry_report *report, const char *key, bool value) {
  add_cell(report, key, json_boolean(value));
}

void ferry_report_text(ferry_report *report, const char *key, const char *value) {
  add_cell(report, key, value ? ferry_json_text(value) : json_null());
}

void ferry_report_count_if(bool known, ferry_report *report, const char *key, int64_t value) {
  add_cell(report, key, known ? json_integer(value) : json_null());
}

void ferry_report_flag_if(bool known, ferry_report *report, const char *key, bool value) {
  add_cell(report, key, known ? json_boolean(value) : json_null());
}

void ferry_report_device(ferry_report *report, const char *key, const ferry_device *device) {
  ferry_report_count_if(device && device->kind != FERRY_HOST, report, key, device ? device->id : 0);
}

void ferry_report_remark(ferry_report *report, const char *format, ...) {
  if (!report)
    return;
  char *text = NULL;
  va_list arguments;
  va_start(arguments, format);
  bool made = vasprintf(&text, format, arguments) >= 0;
  va_end(arguments);
  report->incomplete |= !made || json_array_append_new(json_object_get(report->document, "remarks"),
                                                       ferry_json_text(text)) != 0;
  if (made)
    free(text);
}

static void replace_new_rows(ferry_report *report, const char *texts, int length) {
  json_t *rows = json_object_get(report->document, "results");
  while (json_array_size(rows) > report->collected)
    json_array_remove(rows, json_array_size(rows) - 1);
  for (const char *text = texts; length && text < texts + length; text += strlen(text) + 1) {
    json_t *part = json_loads(text, 0, NULL);
    report->incomplete |= json_array_extend(rows, part) != 0;
    json_decref(part);
  }
  report->collected = json_array_size(rows);
  report->row = NULL;
}

void ferry_report_collect(const ferry_job *job, ferry_report *report) {
  json_t *rows = report ? json_object_get(report->document, "results") : NULL, *mine = json_array();
  bool whole = rows && !report->incomplete;
  for (size_t k = whole ? report->collected : 0; whole && k < json_array_size(rows); k++)
    whole = json_array_append(mine, json_array_get(rows, k)) == 0;
  char *text = whole ? json_dumps(mine, JSON_COMPACT) : NULL;
  json_decref(mine);

  ferry_error problem = {.status = text ? FERRY_OK : FERRY_CANNOT_RUN};
  void *texts;
  int length;
  whole = ferry_gather(job, text, text ? (int)strlen(text) + 1 : 0, 1, &texts, &length, &problem);
  if (report) {
    report->incomplete |= !whole;
    replace_new_rows(report, texts, length);
  }
  free(texts);
  free(text);
}

static bool print(const ferry_report *report) {
  const char *queue = ferry_job_queue_name(report->job);
  if (queue && json_object_set_new(report->document, "queue", json_string(queue)) != 0)
    return false;
  if (ferry_job_command(report->job)->csv)
    return ferry_print_csv(stdout, report->document);
  if (ferry_job_command(report->job)->json) {
    json_dumpf(report->document, stdout, JSON_INDENT(2));
    putchar('\n');
  } else {
    ferry_print_table(stdout, report->document);
  }
  return true;
}

void ferry_report_print_here(ferry_report *report) {
  if (report)
    report->prints_here = true;
}

void ferry_report_discard(ferry_report *report) {
  if (report)
    json_decref(report->document);
  free(report);
}

bool ferry_report_finish(ferry_report *report, ferry_error *error) {
  bool whole = report && !report->incomplete && (!report->prints_here || print(report));
  ferry_report_discard(report);
  return whole || ferry_fail(error, FERRY_CANNOT_RUN, "there was no memory for the report.");
}
