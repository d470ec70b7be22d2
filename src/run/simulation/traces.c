/* What the two tables of a run hold: the probes' values after each step, and the totals. */
#include "state.h"

#include <stdio.h>
#include <string.h>

enum { BATCH_VALUES = 1 << 20 };

/* u_x10_y20.5 */
static ferry_name name_of_probe(const void *context, int64_t column) {
  const ferry_simulation *s = context;
  const ferry_place *place = &s->probes.places[column];
  ferry_name name;
  int used = snprintf(name.text, sizeof name.text, "%.255s", s->stencil->fields[place->field].name);
  for (int a = 0; a < s->stencil->axes; a++)
    used += snprintf(name.text + used, 32, "_%c%.15g", "xyz"[a],
                     (double)place -> at[a] + s -> probes.shifts[column][a]);
  return name;
}

bool ferry_traces_open(ferry_simulation *s, ferry_error *error) {
  trace_table *t = &s->traces;
  t->file = &s->outputs[TRACE_FILE];
  t->name_column = name_of_probe;
  t->columns = s->probes.count;
  t->rows = s->own.step;
  t->saved_hash = s->saved.traces;
  t->goes_on = s->options.restart && s->saved.probes == s->own.probes;
  t->batch_rows = rows_within(BATCH_VALUES, (int)greater(t->columns, 1), s->options.steps);
  return ferry_table_open(s, t, error);
}

/* The step, and the time if there is one. */
static int columns_before_totals(const ferry_simulation *s) {
  return s->stencil->time ? 2 : 1;
}

static ferry_name name_of_total(const void *context, int64_t column) {
  const ferry_simulation *s = context;
  int64_t total = column - columns_before_totals(s);
  ferry_name name;
  snprintf(name.text, sizeof name.text, "%s",
           total >= 0 ? s->stencil->totals[total]
           : column   ? "time"
                      : "step");
  return name;
}

/* A run without the file passes on what its checkpoint knows of it. */
bool ferry_totals_open(ferry_simulation *s, ferry_error *error) {
  trace_table *t = &s->totals;
  t->file = &s->outputs[TOTAL_FILE];
  t->name_column = name_of_total;
  t->columns = columns_before_totals(s) + s->stencil->total_count;
  t->rows = s->saved.total_rows;
  t->saved_hash = s->saved.totals;
  t->hash = t->file->path ? 0 : t->saved_hash;
  t->goes_on = t->rows > 0;
  t->batch_rows = 1024;
  return ferry_table_open(s, t, error);
}

bool ferry_totals_record(ferry_simulation *s, bool count, ferry_error *error) {
  double *row = s->totals.batch;
  if (!row)
    return !error->status;
  row[0] = (double)present_step(s);
  row[1] = s->facts.stepper->time;
  memcpy(row + columns_before_totals(s), s->facts.totals,
         (size_t)s->stencil->total_count * sizeof *row);
  return ferry_table_add(s, &s->totals, 1, count, error);
}
