/* The file of --history: a row for each residual. Rank 0 keeps it. */
#include "poisson.h"

#include "common/table_file.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static bool keeps_history(const run_state *run) {
  return run->settings->history && ferry_job_rank(run->job) == 0;
}

bool history_start(run_state *run, ferry_error *error) {
  history *h = &run->history;
  if (keeps_history(run) && check_table_file("--history", run->settings->history, error) &&
      !(h->stream = open_memstream(&h->text, &h->bytes)))
    ferry_error_set(error, FERRY_CANNOT_RUN, "the host is out of memory.");
  if (h->stream)
    fputs("iteration,residual,seconds\n", h->stream);
  h->last.iteration = -1;
  return ferry_job_agree(run->job, error);
}

/* The file is the earlier runs' if it has the row at which they stopped. */
void history_resume(run_state *run) {
  history *h = &run->history;
  ferry_array_file *file =
      h->stream ? ferry_array_open_columns(run->settings->history, 3, &(ferry_error){0}) : NULL;
  int64_t rows = file && ferry_array_columns(file) == 3 ? ferry_array_rows(file) : 0, own = 0;
  double(*table)[3] = calloc((size_t)rows + 1, sizeof *table);
  if (table && rows &&
      ferry_array_read(file, (ferry_block){{0, rows}, {0, 3}}, FERRY_F64, table,
                       &(ferry_error){0})) {
    while (own < rows && table[own][0] != (double)run->result.iterations)
      own++;
    bool is_ours = own < rows && fabs(table[own][1] - run->result.residual) <= 0.01 * table[own][1];
    for (int64_t k = 0; is_ours && k < own; k++)
      fprintf(h->stream, "%.0f,%.9g,%.6g\n", table[k][0], table[k][1], table[k][2]);
    h->earlier_seconds = is_ours ? table[own][2] : 0;
  }
  free(table);
  ferry_array_close(file);
}

static void print_last(const history *h) {
  if (h->last.iteration >= 0)
    fprintf(h->stream, "%" PRId64 ",%.9g,%.6g\n", h->last.iteration, h->last.residual,
            h->last.seconds);
}

/* A row waits for the next, because the end of the solve may measure its residual again. */
void history_add(run_state *run) {
  history *h = &run->history;
  const ferry_poisson_result *result = &run->result;
  bool is_stale = run->options.jacobi && result->ending == FERRY_POISSON_GOING_ON &&
                  h->last.iteration >= 0 && result->residual == h->last.residual;
  if (!h->stream || is_stale)
    return;
  if (result->iterations != h->last.iteration)
    print_last(h);
  h->last.iteration = result->iterations;
  h->last.residual = result->residual;
  h->last.seconds = h->earlier_seconds + run->facts->set_up_seconds + run->facts->solve_seconds;
}

bool history_write(run_state *run, const char *path, ferry_error *error) {
  history *h = &run->history;
  if (h->stream) {
    print_last(h);
    if (fflush(h->stream) != 0 || ferror(h->stream))
      ferry_error_set(error, FERRY_CANNOT_RUN, "the host is out of memory.");
    else
      save_table_file(path, h->text, h->bytes, error);
  }
  return ferry_job_agree(run->job, error);
}

void history_free(run_state *run) {
  if (run->history.stream)
    fclose(run->history.stream);
  free(run->history.text);
}
