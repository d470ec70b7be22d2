/* The report. */
#include "program.h"

#include <ferry/report.h>
#include <math.h>
#include <stdio.h>

static const char *const endings[] = {[FERRY_SIMULATION_AT_LAST_STEP] = "steps",
                                      [FERRY_SIMULATION_FINISHED] = "finished",
                                      [FERRY_SIMULATION_INTERRUPTED] = "interrupted",
                                      [FERRY_SIMULATION_AT_UNTIL] = "until"};

typedef struct {
  const ferry_job *job;
  const stencil_settings *settings;
  const ferry_simulation_facts *facts;
  const ferry_stepper_facts *stepper;
} outcome;

static void add_sides(ferry_report *report, const ferry_grid_options *grid) {
  static const char *const kinds[] = {[FERRY_FIXED] = "dirichlet",
                                      [FERRY_MIRRORED] = "neumann",
                                      [FERRY_PERIODIC] = "periodic",
                                      [FERRY_MIRRORED_AT_FACE] = "symmetric"};
  char list[64];
  int alike = 1, sides = 2 * stencil.axes;
  while (alike < sides && grid->sides[alike] == grid->sides[0])
    alike++;
  for (int side = 0, used = 0; side < (alike == sides ? 1 : sides); side++)
    used += snprintf(list + used, sizeof list - (size_t)used, "%s%s", side ? "," : "",
                     kinds[grid->sides[side]]);
  ferry_report_text(report, "bc", list);
}

static void add_set_up(ferry_report *report, const outcome *run) {
  static const char *const sizes[] = {"nx", "ny", "nz"};
  const ferry_grid_options *grid = ferry_grid_describe(run->stepper->grid);
  char ranks[48];
  for (int a = 0, used = 0; a < stencil.axes; a++) {
    ferry_report_count(report, sizes[a], grid->size[a]);
    used += snprintf(ranks + used, 16, "%s%d", a ? "x" : "", grid->ranks[a]);
  }
  ferry_report_text(report, "precision", stencil.type == FERRY_F32 ? "f32" : "f64");
  ferry_report_text(report, "grid", ranks);
  add_sides(report, grid);
  ferry_report_text(report, "kernel", run->stepper->kernel);
  ferry_report_count(report, "fuse", run->stepper->fused);
  ferry_report_count(report, "stored_values", run->stepper->stored_values);
  ferry_report_count(report, "moved_values", run->stepper->moved_values);
  ferry_report_text(report, "halo", ferry_halo_path_name(grid->path));
  if (run->stepper->fused < run->settings->fuse)
    ferry_report_remark(report, "--fuse %" PRId64 " was lowered to %d. The result is the same.",
                        run->settings->fuse, run->stepper->fused);
}

/* A step on its own must at least read every field, and write those that change. */
static double bytes_per_point(void) {
  int bytes = 0;
  for (const ferry_stencil_field *f = stencil.fields; f < stencil.fields + stencil.field_count;
       f++) {
    int moves =
        f->role == FERRY_CHANGING ? 2 : f->role == FERRY_HISTORY || f->role == FERRY_CONSTANT;
    bytes += moves * (f->is_mask ? 1 : stencil.type == FERRY_F32 ? 4 : 8);
  }
  return bytes;
}

static void add_speed(ferry_report *report, const outcome *run, double updates) {
  double seconds = ferry_job_max(run->job, run->stepper->seconds);
  double speed = 1e-9 * updates / seconds, roof = 1e-9 * run->facts->bandwidth / bytes_per_point();
  ferry_report_real(report, "seconds", seconds);
  ferry_report_real(report, "halo_seconds", ferry_job_max(run->job, run->stepper->halo_seconds));
  ferry_report_real(report, "check_seconds", ferry_job_max(run->job, run->stepper->check_seconds));
  ferry_report_real(report, "io_seconds", ferry_job_max(run->job, run->facts->file_seconds));
  ferry_report_real(report, "gpoints_per_s", speed);
  ferry_report_real(report, "bandwidth_gb_per_s", 1e-9 * run->facts->bandwidth);
  ferry_report_real(report, "roofline_gpoints_per_s", roof);
  if (updates > 0)
    ferry_report_remark(report,
                        "Roofline: the %.4g GB/s measured here allow %.4g Gpoint/s at one step per "
                        "pass over memory.\nThis run, at %d per pass, made %.3g times that.",
                        1e-9 * run->facts->bandwidth, roof, run->stepper->fused, speed / roof);
}

static void add_check(ferry_report *report, const outcome *run, double updates) {
  double checked = ferry_job_sum(run->job, run->stepper->checked_points);
  ferry_report_flag(report, "verified", checked > 0);
  ferry_report_real(report, "checked_fraction", checked / updates);
  if (checked == 0)
    ferry_report_remark(report,
                        updates > 0 ? "The result was not checked." : "This run took no step.");
  if (ferry_job_max(run->job, run->stepper->inexact) > 0)
    ferry_report_remark(report, "The CPU's values differ, but only as a maths library's may.");
}

bool ferry_stencil_print_report(const ferry_job *job, const stencil_settings *settings,
                                const ferry_simulation_facts *facts, ferry_error *error) {
  const outcome *run = &(outcome){job, settings, facts, facts->stepper};
  double updates = (double)(run->stepper->step - facts->first_step);
  for (int a = 0; a < stencil.axes; a++)
    updates *= (double)ferry_grid_describe(facts->stepper->grid)->size[a];
  ferry_report *report = ferry_report_create(job);
  ferry_report_row(report, "stencil");
  ferry_report_count(report, "steps", run->stepper->step);
  ferry_report_count(report, "first_step", facts->first_step);
  if (stencil.time)
    ferry_report_real(report, "time", run->stepper->time);
  ferry_report_text(report, "ending", endings[facts->ending]);
  add_check(report, run, updates);
  add_set_up(report, run);
  add_speed(report, run, updates);
  for (int k = 0; k < stencil.total_count; k++) {
    ferry_report_row(report, stencil.totals[k]);
    ferry_report_real(report, "total", facts->totals[k]);
    if (!isfinite(facts->totals[k]))
      ferry_report_remark(report, "The total %s is %g. Does measure() give it a finite value?",
                          stencil.totals[k], facts->totals[k]);
  }
  if (facts->picture.path)
    ferry_report_remark(report, "The picture of %s runs from %.4g (dark blue) to %.4g (yellow).",
                        stencil.fields[settings->simulation.image_field].name, facts->picture.least,
                        facts->picture.most);
  return ferry_report_finish(report, error);
}
