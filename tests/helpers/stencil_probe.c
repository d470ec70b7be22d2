/* Advances one of the stencils in stencils/, for tests/test_stencil_kernels.py. Each field NAME is
 * read from NAME.npy if that exists, and written to NAME-out.npy. Sources, probes, signals and
 * traces are raw tables in files of those names. */
#include "stencil/stencil.h"

#include <ferry/report.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

extern const ferry_stencil line, box, wide, staged, star, cube, slab, pores, ample;

typedef struct {
  const ferry_stencil *stencil;
  ferry_stepper_options options;
  int64_t steps, per_call;
} settings;

enum { TABLE_BYTES = 1 << 22 };

static void *read_table(const char *name, size_t size, int *count) {
  void *table = calloc(1, TABLE_BYTES);
  FILE *file = fopen(name, "rb");
  *count = table && file ? (int)fread(table, size, TABLE_BYTES / size, file) : 0;
  if (file)
    fclose(file);
  return table;
}

static void move_fields(const settings *s, ferry_stepper *stepper, bool out, ferry_error *error) {
  for (int f = 0; f < s->stencil->field_count; f++) {
    char name[64];
    snprintf(name, sizeof name, "%s%s.npy", s->stencil->fields[f].name, out ? "-out" : "");
    if (out)
      ferry_field_write(ferry_stepper_field(stepper, f), name, NULL, error);
    else if (access(name, R_OK) == 0)
      ferry_field_read(ferry_stepper_field(stepper, f), name, error);
  }
}

static void report_on(const ferry_job *job, ferry_stepper *stepper, ferry_error *error) {
  double totals[3];
  bool finished = ferry_stepper_totals(stepper, totals, error);
  double bandwidth = ferry_measure_copy_speed(stepper, error);
  if (error->status)
    return;
  const ferry_stepper_facts *facts = ferry_stepper_describe(stepper);
  ferry_report *report = ferry_report_create(job);
  ferry_report_row(report, "stepper");
  ferry_report_text(report, "kernel", facts->kernel);
  ferry_report_count(report, "fused", facts->fused);
  ferry_report_count(report, "step", facts->step);
  ferry_report_real(report, "checked", ferry_job_sum(job, facts->checked_points));
  ferry_report_flag(report, "inexact", ferry_job_max(job, facts->inexact) > 0);
  ferry_report_flag(report, "finished", finished);
  ferry_report_real(report, "bandwidth", bandwidth);
  for (int k = 0; k < 3; k++)
    ferry_report_real(report, (const char *[]){"sum", "least", "steepest"}[k], totals[k]);
  ferry_report_finish(report, error);
}

static void run(const ferry_job *job, settings *s, ferry_error *error) {
  ferry_stepper_options *o = &s->options;
  int count;
  ferry_place *sources = read_table("sources", sizeof *sources, &o->source_count);
  ferry_place *probes = read_table("probes", sizeof *probes, &o->probe_count);
  double *signals = read_table("signals", sizeof *signals, &count),
         *traces = calloc(1, TABLE_BYTES);
  o->sources = sources;
  o->probes = probes;
  ferry_stepper *stepper = ferry_stepper_create(job, s->stencil, o, error);
  move_fields(s, stepper, false, error);
  for (int64_t done = 0; done < s->steps; done += s->per_call)
    ferry_stepper_advance(stepper, s->steps - done < s->per_call ? s->steps - done : s->per_call,
                          count ? signals + done * o->source_count : NULL,
                          traces + done * o->probe_count, error);
  report_on(job, stepper, error);
  move_fields(s, stepper, true, error);
  FILE *file = ferry_job_rank(job) == ferry_job_ranks(job) - 1 ? fopen("traces", "wb") : NULL;
  if (file) {
    fwrite(traces, sizeof *traces, (size_t)(s->steps * o->probe_count), file);
    fclose(file);
  }
  ferry_stepper_destroy(stepper);
  free(sources);
  free(probes);
  free(signals);
  free(traces);
}

int main(int argc, char **argv) {
  settings s = {0};
  ferry_stepper_options *o = &s.options;
  int which = 0, kernel = 0;
  int64_t fused = 0;
  double gain = 0;
  const char *sides = NULL, *ranks = NULL;
  const ferry_option options[] = {
      {"STENCIL", "line|box|wide|staged|star|cube|slab|pores|ample", "", .choice = &which},
      {"--nx", "N", "", .count = &o->grid.size[0]},
      {"--ny", "N", "", .count = &o->grid.size[1]},
      {"--nz", "N", "", .count = &o->grid.size[2]},
      {"--bc", "SIDES", "", .text = &sides},
      {"--grid", "RANKS", "", .text = &ranks},
      {"--first-step", "K", "", .count = &o->first_step},
      {"--steps", "K", "", .count = &s.steps},
      {"--per-call", "K", "", .count = &s.per_call, .preset = "1e9"},
      {"--fuse", "K", "", .count = &fused},
      {"--kernel", "auto|portable|plain", "", .choice = &kernel},
      {"--gain", "X", "", .real = &gain},
      {"--check", NULL, "", .flag = &o->check},
      {0}};
  ferry_program program = {program_invocation_short_name, "Advances a test's stencil.",
                           .options = options};
  program.one_device_per_rank = getenv("PROBE_ONE_DEVICE") != NULL;
  ferry_job *job;
  ferry_error error = {0};
  if (ferry_job_start(&job, &program, argc, argv, &error)) {
    s.stencil = (const ferry_stencil *[]){&line, &box,  &wide,  &staged, &star,
                                          &cube, &slab, &pores, &ample}[which];
    o->fused = (int)fused;
    o->kernel = (ferry_stencil_kernel)kernel;
    o->parameters = gain ? &gain : NULL;
    if (ferry_grid_parse(&o->grid, s.stencil->axes, sides, ranks, &error))
      run(job, &s, &error);
  }
  return ferry_job_finish(job, &error);
}
