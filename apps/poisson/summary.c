#include "poisson.h"

#include <ferry/report.h>

#include <math.h>
#include <stdio.h>

static const char *const endings[] = {[FERRY_POISSON_AT_TOLERANCE] = "tolerance",
                                      [FERRY_POISSON_AT_FLOOR] = "floor",
                                      [FERRY_POISSON_SPOILT] = "floor",
                                      [FERRY_POISSON_OSCILLATING] = "oscillating",
                                      [FERRY_POISSON_AT_LIMIT] = "iterations",
                                      [FERRY_POISSON_INTERRUPTED] = "interrupted",
                                      [FERRY_POISSON_NO_SOLUTION] = "no_solution",
                                      [FERRY_POISSON_OVERFLOWED] = "overflow",
                                      [FERRY_POISSON_STALLED] = "stalled"};

static void add_set_up(ferry_report *report, const run_state *run) {
  const ferry_grid_options *grid = ferry_grid_describe(run->facts->grid);
  char process_grid[48];
  int length = snprintf(process_grid, sizeof process_grid, "%dx%d", grid->ranks[0], grid->ranks[1]);
  if (axes_of(&run->options) == 3)
    snprintf(process_grid + length, sizeof process_grid - (size_t)length, "x%d", grid->ranks[2]);
  ferry_report_count(report, "nx", grid->size[0]);
  ferry_report_count(report, "ny", grid->size[1]);
  ferry_report_text(report, "precision", run->options.type == FERRY_F32 ? "f32" : "f64");
  ferry_report_text(report, "grid", process_grid);
  ferry_report_text(report, "kernel", run->facts->kernel);
  ferry_report_count(report, "fuse", run->facts->fuse);
  ferry_report_text(report, "halo", ferry_halo_path_name(grid->path));
}

/* A pass reads u and the source and writes u, however many sweeps it holds. */
static double passed_points_per_second(const run_state *run) {
  return run->bandwidth / (run->options.type == FERRY_F32 ? 3 * 4 : 3 * 8);
}

static void add_multigrid_roofline(ferry_report *report, const run_state *run, double seconds) {
  double sweeps = seconds * passed_points_per_second(run) / run->facts->unknowns;
  ferry_report_count(report, "levels", run->facts->levels);
  ferry_report_real(report, "bandwidth_gb_per_s", 1e-9 * run->bandwidth);
  ferry_report_real(report, "roofline_sweeps", sweeps);
  if (isfinite(sweeps))
    ferry_report_remark(
        report,
        "Roofline: at the %.4g GB/s measured here, this solve took the time of %.0f plain sweeps.",
        1e-9 * run->bandwidth, sweeps);
}

static void add_jacobi_roofline(ferry_report *report, const run_state *run, double seconds) {
  double sweeps = (double)(run->result.iterations - run->first_iteration);
  double glups = 1e-9 * sweeps * run->facts->unknowns / seconds;
  double unfused = 1e-9 * passed_points_per_second(run);
  int depth = run->facts->fuse;
  ferry_report_real(report, "glups", glups);
  ferry_report_real(report, "bandwidth_gb_per_s", 1e-9 * run->bandwidth);
  ferry_report_real(report, "roofline_glups", unfused * depth);
  ferry_report_remark(report,
                      "Roofline: the %.4g GB/s measured here allow %.4g GLUP/s at one sweep per "
                      "pass over memory.\nThis run, at %d per pass, made %.4g GLUP/s: %.2f times "
                      "that, and %.0f%% of its own roof.",
                      1e-9 * run->bandwidth, unfused, depth, glups, glups / unfused,
                      100 * glups / (unfused * depth));
}

/* These come last, for scripts that count the columns of --csv. */
static void add_last_columns(ferry_report *report, const run_state *run) {
  static const char *const fluxes[] = {"flux_west",  "flux_east",   "flux_south",
                                       "flux_north", "flux_bottom", "flux_top"};
  ferry_report_real(report, "set_up_seconds", ferry_job_max(run->job, run->facts->set_up_seconds));
  ferry_report_real(report, "solve_seconds", ferry_job_max(run->job, run->facts->solve_seconds));
  ferry_report_count(report, "nz", run->options.size[2]);
  for (int side = 0; side < 2 * axes_of(&run->options); side++)
    ferry_report_real(report, fluxes[side], run->fluxes[side]);
  ferry_report_real(report, "flux_seconds", ferry_job_max(run->job, run->facts->flux_seconds));
  ferry_report_text(report, "method", run->facts->method);
  ferry_report_text(report, "method_reason", run->facts->method_reason);
  if (run->settings->inputs[FIXED].option) {
    ferry_report_real(report, "flux_fixed", run->fixed_net);
    ferry_report_real(report, "flux_fixed_out", run->fixed_outward);
  }
  if (!isnan(run->effective_k)) {
    ferry_report_real(report, "effective_k", run->effective_k);
    ferry_report_real(report, "tortuosity", run->tortuosity);
    ferry_report_real(report, "porosity", run->porosity);
  }
}

void summary_print(const run_state *run, ferry_error *error) {
  const ferry_job *job = run->job;
  const settings *s = run->settings;
  const ferry_poisson_facts *facts = run->facts;
  const ferry_poisson_result *result = &run->result;
  double seconds = ferry_job_max(job, facts->set_up_seconds + facts->solve_seconds);
  double ranks = ferry_job_ranks(job);
  ferry_report *report = ferry_report_create(job);
  ferry_report_row(report, facts->method);
  ferry_report_count(report, "iterations", result->iterations);
  ferry_report_real(report, "residual", result->residual);
  ferry_report_flag(report, "converged", result->converged);
  ferry_report_text(report, "ending", endings[result->ending]);
  ferry_report_flag(report, "verified", error->status != FERRY_WRONG_RESULT);
  if (is_built_in(s))
    ferry_report_real(report, "error", run->error);
  add_set_up(report, run);
  ferry_report_real(report, "seconds", seconds);
  ferry_report_real(report, "compute_seconds", ferry_job_sum(job, facts->compute_seconds) / ranks);
  ferry_report_real(report, "halo_seconds", ferry_job_sum(job, facts->halo_seconds) / ranks);
  ferry_report_real(report, "io_seconds",
                    ferry_job_max(job, facts->load_seconds + run->file_seconds));
  if (run->options.jacobi)
    add_jacobi_roofline(report, run, seconds);
  else
    add_multigrid_roofline(report, run, seconds);
  add_last_columns(report, run);

  if (run->written && s->output)
    ferry_report_remark(report, "The field is in %s.",
                        ferry_run_path(run->rules, &run->outputs[OUTPUT]));
  if (run->written && s->output_flux)
    ferry_report_remark(report, "The fluxes are in %s, and beside it.",
                        ferry_run_path(run->rules, &run->outputs[FLUX]));
  if (run->written && s->image)
    ferry_report_remark(report, "Its picture is in %s, from %.4g (dark blue) to %.4g (yellow).",
                        run->picture.path, run->picture.least, run->picture.most);
  ferry_report_finish(report, error);
}
