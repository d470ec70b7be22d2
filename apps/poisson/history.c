/* The file of --history: a row for each residual. Rank 0 keeps it. */
#include "poisson.h"

#include "common/table_file.h"

#include <inttypes.h>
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
  h->last.seconds = run->facts->set_up_seconds + run->facts->solve_seconds;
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
