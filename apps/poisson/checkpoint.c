/* A solve's checkpoint is u, and a state that says which problem it is and how far it has come.
 * docs/formats.md specifies it. */
#include "poisson.h"

#include <ferry/checkpoint.h>
#include <ferry/timer.h>

#include <endian.h>
#include <inttypes.h>
#include <string.h>

/* The state's little-endian words. */
enum {
  NX,
  NY,
  VALUE_BYTES,
  SIDES,
  SPACING,
  SOURCE_SUM,
  EDGES_SUM,
  METHOD,
  ITERATIONS,
  REFERENCE,
  BEST,
  STALLS,
  WORDS
};

typedef union {
  uint64_t bits;
  double real;
} word;

static void describe(const run_state *run, word *words) {
  const ferry_grid_options *grid = ferry_grid_describe(run->facts->grid);
  const history *so_far = &run->convergence.so_far;
  words[NX].bits = (uint64_t)grid->size[0];
  words[NY].bits = (uint64_t)grid->size[1];
  words[VALUE_BYTES].bits = run->settings->solver.type == FERRY_F32 ? 4 : 8;
  words[SIDES].bits =
      grid->sides[0] | grid->sides[1] << 8 | grid->sides[2] << 16 | grid->sides[3] << 24;
  words[SPACING].real = run->facts->spacing;
  words[SOURCE_SUM].bits = run->facts->source_sum;
  words[EDGES_SUM].bits = run->facts->edges_sum;
  words[METHOD].bits = !is_jacobi(run->settings);
  words[ITERATIONS].bits = (uint64_t)so_far->iterations;
  words[REFERENCE].real = so_far->reference;
  words[BEST].real = so_far->best;
  words[STALLS].bits = (uint64_t)so_far->stalls;
}

/* To the file's order of bytes, or back. */
static void reorder(word *words) {
  for (int k = 0; k < WORDS; k++)
    words[k].bits = htole64(words[k].bits);
}

static ferry_checkpoint contents(const run_state *run, word *words) {
  return (ferry_checkpoint){.fields = &run->facts->solution,
                            .field_count = 1,
                            .state = words,
                            .state_bytes = WORDS * sizeof *words};
}

bool checkpoint_write(run_state *run, ferry_error *error) {
  double start = ferry_now();
  word words[WORDS];
  describe(run, words);
  reorder(words);
  ferry_checkpoint checkpoint = contents(run, words);
  ferry_checkpoint_write(run->settings->checkpoint, &checkpoint, error);
  run->file_seconds += ferry_now() - start;
  return !error->status;
}

/* The data is compared only once it has been loaded. */
static bool check_same_problem(const run_state *run, const word *words, ferry_error *error) {
  static const char *const differences[] = {[NX] = "number of columns",
                                            [NY] = "number of rows",
                                            [VALUE_BYTES] = "--precision",
                                            [SIDES] = "--bc",
                                            [SPACING] = "--spacing",
                                            [SOURCE_SUM] = "source",
                                            [EDGES_SUM] = "set of edge values",
                                            [METHOD] = "--method"};
  const settings *s = run->settings;
  word ours[WORDS];
  describe(run, ours);
  if (words[EDGES_SUM].bits == run->facts->given_edges_sum) /* as in format version 1 */
    ours[EDGES_SUM] = words[EDGES_SUM];
  for (int k = NX; k <= METHOD; k++)
    if (words[k].bits != ours[k].bits &&
        (run->facts->solution || (k != SOURCE_SUM && k != EDGES_SUM)))
      return ferry_fail(
          error, FERRY_BAD_INPUT,
          "--restart %s is from another problem: it has another %s. Give the first "
          "run's options, or pass the file as --initial to start afresh from its field.",
          s->restart, differences[k]);
  uint64_t most = s->iterations_given ? (uint64_t)s->iterations : INT64_MAX;
  return words[ITERATIONS].bits <= most ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "--restart %s already has %" PRIu64 " iterations, and --iterations %" PRIu64
                    " counts from the first run's start.",
                    s->restart, words[ITERATIONS].bits, most);
}

bool checkpoint_check(const run_state *run, ferry_error *error) {
  const char *path = run->settings->restart;
  word words[WORDS];
  if (!path)
    return true;
  if (ferry_checkpoint_read_state(run->job, path, words, sizeof words, error)) {
    reorder(words);
    check_same_problem(run, words, error);
  } else if (strstr(error->message, "plain array")) {
    *error = (ferry_error){0};
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "--restart %s is a plain array, not a checkpoint. Pass it as --initial.", path);
  }
  return ferry_job_agree(run->job, error);
}

bool checkpoint_read(run_state *run, ferry_error *error) {
  double start = ferry_now();
  word words[WORDS];
  ferry_checkpoint checkpoint = contents(run, words);
  if (!ferry_checkpoint_read(run->settings->restart, &checkpoint, error))
    return false;
  reorder(words);
  run->convergence.so_far = (history){.iterations = (int64_t)words[ITERATIONS].bits,
                                      .reference = words[REFERENCE].real,
                                      .best = words[BEST].real,
                                      .stalls = (int64_t)words[STALLS].bits};
  run->file_seconds += ferry_now() - start;
  check_same_problem(run, words, error);
  return ferry_job_agree(run->job, error);
}
