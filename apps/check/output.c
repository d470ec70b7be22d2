#include "check.h"

#include "job/job.h"
#include "program/program.h"

#include <math.h>
#include <stdio.h>

/* A host's name must not start a line or a directive. */
static void print_tap_text(const char *text) {
  for (; *text; text++) {
    if (*text == '#' || *text == '\\')
      putchar('\\');
    putchar((unsigned char)*text < ' ' ? ' ' : *text);
  }
}

void print_bail_out(const char *reason) {
  fputs("Bail out! ", stdout);
  print_tap_text(reason);
  putchar('\n');
}

static void print_tap(const verdict_list *verdicts) {
  printf("1..%d\n", verdicts->count);
  for (int k = 0; k < verdicts->count; k++) {
    const verdict *v = &verdicts->items[k];
    printf("%sok %d - %s", v->status ? "not " : "", k + 1, v->name);
    if (v->finding) {
      fputs(": ", stdout);
      print_tap_text(v->finding);
    } else if (v->device) {
      printf(": rank %d, ", v->device->rank);
      print_tap_text(label_of(v->device).text);
    }
    if (!v->finding && !isnan(v->value))
      printf(": %.5g%s%s", v->value, v->unit ? " " : "", v->unit ? v->unit : "");
    if (v->note) {
      fputs("\n# Note: ", stdout);
      print_tap_text(v->note);
    }
    putchar('\n');
  }
}

static void add_row(const ferry_job *job, ferry_report *report, const verdict *v) {
  ferry_report_row(report, v->name);
  ferry_report_text(report, "host", v->device ? v->device->host : NULL);
  ferry_report_count_if(v->device, report, "rank", v->device ? v->device->rank : 0);
  ferry_report_device(report, "device", v->device);
  ferry_report_real(report, "value", v->value);
  ferry_report_real(report, "expected", v->expected);
  ferry_report_text(report, "unit", v->unit);
  ferry_report_text(report, "basis", v->basis);
  ferry_report_flag(report, "ok", !v->status);
  if (!ferry_job_command(job)->json && !ferry_job_command(job)->csv)
    return;
  if (v->unit)
    ferry_report_flag(report, "verified", !v->status || v->status == FERRY_TOO_SLOW);
  ferry_report_text(report, "finding", v->finding);
}

void print_verdicts(const ferry_job *job, bool tap, const verdict_list *verdicts,
                    ferry_error *error) {
  if (tap) {
    print_tap(verdicts);
    return;
  }
  ferry_report *report = ferry_report_create(job);
  ferry_report_print_here(report); /* any rank may report a hang */
  int findings = 0, unjudged = 0;
  for (const verdict *v = verdicts->items; v < verdicts->items + verdicts->count; v++) {
    add_row(job, report, v);
    unjudged += v->is_speed && !v->basis;
    if (v->finding)
      ferry_report_remark(report, "Finding %d: %s", ++findings, v->finding);
    if (v->note)
      ferry_report_remark(report, "Note: %s", v->note);
  }
  if (unjudged)
    ferry_report_remark(report,
                        "%d of the speeds had nothing to be judged by. Keep those of a healthy run "
                        "with --save-baseline.",
                        unjudged);
  if (!findings)
    ferry_report_remark(report, "Nothing was found wrong with this allocation.");
  ferry_report_finish(report, error);
}

void print_hang(const ferry_job *job, bool tap, const ferry_device *suspect, const char *finding) {
  if (tap) {
    print_bail_out(finding);
    return;
  }
  verdict v = {.name = "hang",
               .value = NAN,
               .expected = NAN,
               .basis = "option",
               .status = FERRY_CANNOT_RUN,
               .finding = (char *)finding};
  ferry_device place;
  if (suspect) {
    place = *suspect;
    place.kind = FERRY_HOST; /* the row names no device: the finding says which are meant */
    v.device = &place;
  }
  print_verdicts(job, false, &(verdict_list){.items = &v, .count = 1}, &(ferry_error){0});
}
