#include "summary.h"

#include "ferry/report.h"
#include "job/job.h"

#include <stdio.h>

static const char *const endings[] = {
    [MET_TOLERANCE] = "tolerance", [AT_FLOOR] = "floor",          [OSCILLATING] = "oscillating",
    [AT_LIMIT] = "iterations",     [INTERRUPTED] = "interrupted", [OVERFLOWED] = "overflow"};

static void add_set_up(ferry_report *report, const solver *s) {
  const engine *e = s->engine;
  char process_grid[32];
  snprintf(process_grid, sizeof process_grid, "%dx%d", s->fine.grid.x.parts, s->fine.grid.y.parts);
  ferry_report_count(report, "nx", s->fine.grid.x.points);
  ferry_report_count(report, "ny", s->fine.grid.y.points);
  ferry_report_text(report, "precision", e->kernels->type == FERRY_F32 ? "f32" : "f64");
  ferry_report_text(report, "grid", process_grid);
  ferry_report_text(report, "kernel", engine_kernel_name(e));
  ferry_report_count(report, "fuse", s->coarse.count ? SMOOTHING : s->fine.grid.halo);
  ferry_report_text(report, "halo", e->direct_halos ? "direct" : "staged");
}

static double unknowns_of(const solver *s) {
  return (double)axis_unknowns(&s->fine.grid.x) * (double)axis_unknowns(&s->fine.grid.y);
}

static void add_multigrid_roofline(ferry_report *report, const solver *s, double seconds,
                                   double bandwidth) {
  double sweeps = seconds * bandwidth / (3.0 * s->engine->kernels->size * unknowns_of(s));
  ferry_report_count(report, "levels", s->coarse.count + 1);
  ferry_report_real(report, "bandwidth_gb_per_s", 1e-9 * bandwidth);
  ferry_report_real(report, "roofline_sweeps", sweeps);
  ferry_report_remark(
      report,
      "Roofline: at the %.4g GB/s measured here, this solve took the time of %.0f plain sweeps.",
      1e-9 * bandwidth, sweeps);
}

/* A pass reads u and the source and writes u, however many sweeps it holds. */
static void add_jacobi_roofline(ferry_report *report, const solver *s, double sweeps,
                                double seconds, double bandwidth) {
  double glups = 1e-9 * sweeps * unknowns_of(s) / seconds;
  double unfused = 1e-9 * bandwidth / (3.0 * s->engine->kernels->size);
  ferry_report_real(report, "glups", glups);
  ferry_report_real(report, "bandwidth_gb_per_s", 1e-9 * bandwidth);
  ferry_report_real(report, "roofline_glups", unfused * s->fine.grid.halo);
  ferry_report_remark(report,
                      "Roofline: the %.4g GB/s measured here allow %.4g GLUP/s at one sweep per "
                      "pass over memory.\nThis run, at %d per pass, made %.4g GLUP/s: %.2f times "
                      "that, and %.0f%% of its own roof.",
                      1e-9 * bandwidth, unfused, s->fine.grid.halo, glups, glups / unfused,
                      100 * glups / (unfused * s->fine.grid.halo));
}

void summary_print(const solver *s, const problem *p, const course *c, const output_summary *output,
                   double bandwidth, ferry_error *error) {
  const ferry_job *job = s->engine->job;
  double seconds = ferry_job_max(job, s->seconds.solve), ranks = ferry_job_ranks(job);
  ferry_report *report = ferry_report_create(job);
  ferry_report_row(report, s->coarse.count ? "multigrid" : "jacobi");
  ferry_report_count(report, "iterations", c->convergence.so_far.iterations);
  ferry_report_real(report, "residual", c->convergence.residual);
  ferry_report_flag(report, "converged", convergence_reached(&c->convergence));
  ferry_report_text(report, "ending", endings[c->convergence.ending]);
  ferry_report_flag(report, "verified", error->status != FERRY_WRONG_RESULT);
  if (problem_is_built_in(p))
    ferry_report_real(report, "error", output->error);
  add_set_up(report, s);
  ferry_report_real(report, "seconds", seconds);
  ferry_report_real(report, "compute_seconds", ferry_job_sum(job, s->seconds.compute) / ranks);
  ferry_report_real(report, "halo_seconds", ferry_job_sum(job, s->seconds.halos) / ranks);
  ferry_report_real(report, "io_seconds", ferry_job_max(job, s->seconds.io));
  if (s->coarse.count)
    add_multigrid_roofline(report, s, seconds, bandwidth);
  else
    add_jacobi_roofline(report, s, (double)(c->convergence.so_far.iterations - c->first_iteration),
                        seconds, bandwidth);

  if (output->written && p->settings->output)
    ferry_report_remark(report, "The field is in %s.", p->settings->output);
  if (output->written && p->settings->image)
    ferry_report_remark(report, "Its picture is in %s, from %.4g (dark blue) to %.4g (yellow).",
                        p->settings->image, output->darkest, output->lightest);
  ferry_report_finish(report, error);
}
