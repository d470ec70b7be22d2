/* The steps, in batches that end wherever totals, a snapshot or a checkpoint are due. */
#include "state.h"

#include "ferry/progress.h"
#include "ferry/timer.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Long enough for the stepper to fuse and tune, and short enough to answer a signal soon. */
static const double batch_seconds = 0.3;

/* Collective: all ranks must take the same steps. */
static int64_t agreed_batch(const ferry_simulation *s, double wish) {
  int64_t least[] = {(int64_t)fmin(wish, 1e9), greater(s->facts.stepper->fused, 1)};
  ferry_job_combine(s->job, least, 2, MPI_INT64_T, MPI_MIN);
  int64_t unit = least[0] >= MULTIPLE_OF_MOST_DEPTHS ? MULTIPLE_OF_MOST_DEPTHS : least[1];
  return least[0] > unit ? least[0] - least[0] % unit : unit;
}

static bool is_due(const ferry_simulation *s, int64_t every) {
  return every && present_step(s) > 0 && present_step(s) % every == 0;
}

static int64_t steps_until_due(const ferry_simulation *s, int64_t most) {
  const ferry_simulation_options *o = &s->options;
  const int64_t periods[] = {o->totals_every, o->snapshot_every, o->checkpoint_every};
  int64_t count = lesser(most, o->steps - present_step(s));
  for (int k = 0; k < 3; k++)
    if (periods[k])
      count = lesser(count, periods[k] - present_step(s) % periods[k]);
  return s->traces.batch ? lesser(count, s->traces.batch_rows) : count;
}

static int64_t steps_left(const ferry_simulation *s, const ferry_simulation_stretch *stretch) {
  return stretch->steps.size - (present_step(s) - stretch->steps.begin);
}

/* The stretch's own time limits just these steps, and ends the stretch once they reach it. */
static void advance_stepper(ferry_simulation *s, ferry_simulation_stretch *stretch, int64_t count,
                            const double *signals, ferry_error *error) {
  double until = s->options.until;
  bool has_own_time = stretch->until && !(until && until <= stretch->until);
  if (has_own_time)
    ferry_stepper_set_until(s->stepper, stretch->until);
  ferry_stepper_advance(s->stepper, count, signals, s->traces.batch, error);
  if (has_own_time && s->facts.stepper->is_at_until)
    stretch->steps.size -= steps_left(s, stretch);
  if (has_own_time)
    ferry_stepper_set_until(s->stepper, until);
}

/* Returns the steps that the next batch should have. */
static int64_t take_batch(ferry_simulation *s, ferry_simulation_stretch *stretch, int64_t batch,
                          ferry_error *error) {
  int64_t count = steps_until_due(s, lesser(batch, steps_left(s, stretch)));
  const double *signals = ferry_signals_take(s, &count, error);
  double before = s->facts.stepper->seconds;
  int64_t first = present_step(s);
  advance_stepper(s, stretch, count, signals, error);
  count = present_step(s) - first;
  ferry_signals_note(s, signals, count);
  double in_time = batch_seconds * (double)count / (s->facts.stepper->seconds - before);
  double began = ferry_now();
  ferry_table_add(s, &s->traces, count, true, error);
  s->facts.file_seconds += ferry_now() - began;
  return agreed_batch(
      s, fmin(count ? in_time : INFINITY, 4 * (double)greater(batch, MULTIPLE_OF_MOST_DEPTHS)));
}

/* Only totals that are due can end the run, so it ends at the same step after any restart. Their
 * table begins with the first step's, and a finished run adds the last step's. */
static void find_ending(ferry_simulation *s, bool is_first, ferry_error *error) {
  ferry_simulation_facts *facts = &s->facts;
  bool has_totals = is_due(s, s->options.totals_every);
  ferry_run_should_stop(s->run); /* its answer comes a call late */
  if (has_totals && ferry_stepper_totals(s->stepper, facts->totals, error))
    facts->ending = FERRY_SIMULATION_FINISHED;
  else if (facts->stepper->is_at_until)
    facts->ending = FERRY_SIMULATION_AT_UNTIL;
  else if (present_step(s) == s->options.steps)
    facts->ending = FERRY_SIMULATION_AT_LAST_STEP;
  else if (ferry_run_should_stop(s->run))
    facts->ending = FERRY_SIMULATION_INTERRUPTED;
  bool begins_table = s->totals.batch && !s->totals.rows;
  if ((facts->ending || begins_table) && !has_totals)
    ferry_stepper_totals(s->stepper, facts->totals, error);
  if (begins_table || (has_totals && !is_first))
    ferry_totals_record(s, true, error);
  else if (!has_totals && present_step(s) > 0 && facts->ending &&
           facts->ending != FERRY_SIMULATION_INTERRUPTED)
    ferry_totals_record(s, false, error);
}

static void show(const ferry_simulation *s, const ferry_simulation_stretch *stretch) {
  const ferry_simulation_options *o = &s->options;
  int64_t step = present_step(s), first = s->own.step;
  bool has_totals = o->totals_every && step / o->totals_every > first / o->totals_every;
  char text[1024];
  snprintf(text, sizeof text, "step %" PRId64, step);
  if (s->stencil->time)
    snprintf(text + strlen(text), 64, ", time %.*g", o->tells_totals ? 15 : 4,
             s->facts.stepper->time);
  for (int k = 0; has_totals && k < s->stencil->total_count; k++)
    snprintf(text + strlen(text), sizeof text - strlen(text), ", %s %.*g", s->stencil->totals[k],
             o->tells_totals ? 15 : 4, s->facts.totals[k]);
  double done = (double)(step - stretch->steps.begin) / (double)stretch->steps.size;
  double began = ferry_time_of(&s->saved.timing, first);
  double until = stretch->until ? stretch->until : o->until;
  if (until)
    done = fmax(done, (s->facts.stepper->time - began) / (until - began));
  if (!o->tells_totals)
    ferry_progress_update(stretch->progress, done, "%s", text);
  else if (is_due(s, o->totals_every))
    ferry_job_notice(s->job, "%s", text);
}

static bool save_tables(ferry_simulation *s, ferry_error *error) {
  return ferry_table_save(s, &s->traces, error) && ferry_table_save(s, &s->totals, error);
}

static bool save_checkpoint(ferry_simulation *s, ferry_error *error) {
  return ferry_simulation_save(s, error) && ferry_table_protect(s, &s->traces, error) &&
         ferry_table_protect(s, &s->totals, error);
}

/* A run's steps since it last wrote what was due. */
typedef struct {
  ferry_simulation *simulation;
  ferry_simulation_stretch *stretch;
  int64_t first;
  double seconds;
  ferry_error error; /* which must not cost the snapshot that is being written */
} further_steps;

static bool has_news(const further_steps *f) {
  return present_step(f->simulation) > f->first || f->simulation->facts.ending;
}

/* Returns the steps that the next batch should have. */
static int64_t take_steps(further_steps *f, int64_t batch) {
  ferry_simulation *s = f->simulation;
  int64_t before = present_step(s);
  batch = take_batch(s, f->stretch, batch, &f->error);
  if (present_step(s) > before || s->facts.stepper->is_at_until) {
    find_ending(s, false, &f->error);
    if (!f->error.status)
      show(s, f->stretch);
  }
  return batch;
}

/* While a snapshot is written, up to the next files. Short batches soon let it go on. */
static bool take_steps_meanwhile(void *context) {
  further_steps *f = context;
  ferry_simulation *s = f->simulation;
  if (f->error.status || s->facts.ending || steps_left(s, f->stretch) <= 0 ||
      (has_news(f) &&
       (is_due(s, s->options.snapshot_every) || is_due(s, s->options.checkpoint_every))))
    return false;
  double began = ferry_now();
  take_steps(f, agreed_batch(s, (double)f->stretch->batch / 8));
  f->seconds += ferry_now() - began;
  return true;
}

/* A restart does not come back to a checkpoint's step, so that step's snapshot is written first.
 * And no snapshot is ever without a checkpoint, or a killed run's sequel would be refused. */
static void write_what_is_due(ferry_simulation *s, bool is_first, further_steps *meanwhile,
                              ferry_error *error) {
  const ferry_simulation_options *o = &s->options;
  double began = ferry_now();
  bool ends = s->facts.ending, snapshot = (ends || !is_first) && is_due(s, o->snapshot_every);
  bool series_is_saved = o->snapshot_every && o->checkpoint;
  bool saves = is_first ? series_is_saved && !o->restart : is_due(s, o->checkpoint_every);
  bool goes_on = meanwhile && !ends && !saves && steps_left(s, meanwhile->stretch) > 0;
  if (snapshot)
    ferry_outputs_write(s, goes_on ? take_steps_meanwhile : NULL, meanwhile, error);
  if ((ends || saves) && save_tables(s, error) && o->checkpoint)
    save_checkpoint(s, error);
  if (ends && !snapshot && !(series_is_saved && s->facts.ending == FERRY_SIMULATION_INTERRUPTED))
    ferry_outputs_write(s, NULL, NULL, error);
  s->facts.file_seconds += ferry_now() - began - (meanwhile ? meanwhile->seconds : 0);
}

static bool begin(ferry_simulation *s, ferry_error *error) {
  if (!ferry_run_begin(s->run, error))
    return false;
  ferry_table_begin(&s->traces);
  ferry_table_begin(&s->totals);
  find_ending(s, true, error);
  if (!error->status)
    write_what_is_due(s, true, NULL, error);
  return !error->status;
}

/* Collective. Traces that went to a table or a dataset have been closed. */
static bool go_on_after_finish(ferry_simulation *s, ferry_error *error) {
  if (present_step(s) == s->options.steps || s->facts.stepper->is_at_until)
    return true;
  for (const trace_table *t = &s->traces; t; t = t == &s->traces ? &s->totals : NULL)
    if (t->batch && ferry_job_max(s->job, (double)t->table.columns) == 0)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "the run has finished, and only %s in a .npy file can be continued.",
                        t->file->option + 2);
  s->facts.ending = FERRY_SIMULATION_GOING_ON;
  return true;
}

bool ferry_simulation_advance(ferry_simulation *simulation, ferry_simulation_stretch *stretch,
                              ferry_error *error) {
  ferry_simulation *s = simulation;
  int64_t left = steps_left(s, stretch), taken = stretch->steps.size - left;
  if (!stretch->batch) {
    stretch->batch = agreed_batch(s, 1); /* one pass, since only a clock knows what it costs */
    return begin(s, error);
  }
  if (left > 0 && !taken && s->facts.ending == FERRY_SIMULATION_FINISHED)
    go_on_after_finish(s, error);
  if (left <= 0 || s->facts.ending)
    return ferry_job_agree(s->job, error);
  further_steps f = {s, stretch, present_step(s), .error = *error};
  stretch->batch = take_steps(&f, stretch->batch);
  /* Steps that were taken meanwhile may have made the next files due. */
  for (bool is_new = has_news(&f); is_new && !f.error.status && !error->status;) {
    bool ends = s->facts.ending;
    f = (further_steps){s, stretch, present_step(s)};
    write_what_is_due(s, false, &f, error);
    is_new = !ends && has_news(&f);
  }
  if (error->status)
    return false;
  *error = f.error;
  if (error->status == FERRY_WRONG_RESULT) /* they show how it came to that */
    ferry_table_rescue(s, &s->totals);
  return !error->status;
}

bool ferry_simulation_run(ferry_simulation *simulation, ferry_error *error) {
  ferry_simulation *s = simulation;
  s->facts.bandwidth = ferry_measure_copy_speed(s->stepper, error);
  ferry_simulation_stretch all = {{s->own.step, s->options.steps - s->own.step},
                                  ferry_progress_start(s->job)};
  while (ferry_simulation_advance(s, &all, error) && !s->facts.ending)
    continue;
  ferry_progress_end(all.progress);
  return !error->status;
}

bool ferry_simulation_checkpoint(ferry_simulation *simulation, ferry_error *error) {
  ferry_simulation *s = simulation;
  if (!s->options.checkpoint)
    ferry_error_set(error, FERRY_BAD_INPUT, "this run has no --checkpoint to save to.");
  return ferry_job_agree(s->job, error) && (s->facts.ending || save_tables(s, error)) &&
         save_checkpoint(s, error);
}

bool ferry_simulation_end(ferry_simulation *simulation, bool is_finished, ferry_error *error) {
  ferry_simulation *s = simulation;
  if (ferry_job_agree(s->job, error) && !s->facts.ending) {
    s->facts.ending = is_finished ? FERRY_SIMULATION_AT_LAST_STEP : FERRY_SIMULATION_INTERRUPTED;
    write_what_is_due(s, false, NULL, error);
  }
  return !error->status;
}

void ferry_simulation_explain_stop(const ferry_simulation *simulation, ferry_error *error) {
  char when[64];
  snprintf(when, sizeof when, "after %" PRId64 " steps", present_step(simulation));
  if (simulation->facts.ending == FERRY_SIMULATION_INTERRUPTED)
    ferry_run_explain_stop(simulation->run, when, error);
}
