#include "checkpoint.h"

#include "checksum.h"
#include "ferry/timer.h"
#include "field.h"
#include "files/state.h"
#include "job/job.h"

#include <endian.h>
#include <inttypes.h>

enum { FORMAT_VERSION = 1 };
static const uint64_t magic = 0x504b435952524546; /* "FERRYCKP" */

/* The trailer's little-endian 64-bit words. */
enum {
  MAGIC,
  VERSION,
  NX,
  NY,
  VALUE_BYTES,
  BOUNDARIES,
  SPACING,
  SOURCE_SUM,
  EDGES_SUM,
  METHOD,
  ITERATIONS,
  REFERENCE,
  BEST,
  STALLS,
  FIELD_SUM,
  TRAILER_SUM,
  WORDS
};

static uint64_t trailer_sum(const uint64_t *words) {
  uint64_t sum = 0;
  for (int k = 0; k < TRAILER_SUM; k++)
    sum += checksum_term(k, words[k]);
  return sum;
}

static double real_of(uint64_t bits) {
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static void describe(const engine *e, const problem *p, const problem_traits *traits,
                     uint64_t *words) {
  words[MAGIC] = magic;
  words[VERSION] = FORMAT_VERSION;
  words[NX] = (uint64_t)p->x.points;
  words[NY] = (uint64_t)p->y.points;
  words[VALUE_BYTES] = (uint64_t)e->kernels->size;
  words[BOUNDARIES] = p->x.low | p->x.high << 8 | p->y.low << 16 | p->y.high << 24;
  words[SPACING] = bits_of(p->spacing);
  words[SOURCE_SUM] = traits->source_sum;
  words[EDGES_SUM] = traits->edges_sum;
  words[METHOD] = p->settings->method == MULTIGRID;
}

typedef struct {
  ferry_array_file *file;
  int64_t nx;
  uint64_t sum;
} stream;

static void add_to_sum(stream *s, const band *rows) {
  ferry_block b = rows->block;
  uint64_t sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int64_t j = 0; j < b.rows.size; j++)
    for (int64_t i = 0; i < b.columns.size; i++)
      sum += checksum_term((b.rows.begin + j) * s->nx + b.columns.begin + i,
                           bits_of(rows->values[j * b.pitch + i]));
  s->sum += sum;
}

static bool write_band(void *context, const band *rows, ferry_error *error) {
  add_to_sum(context, rows);
  return ferry_array_write(((stream *)context)->file, rows->block, rows->stored, error);
}

static bool read_band(void *context, const band *rows, ferry_error *error) {
  if (!ferry_array_read(((stream *)context)->file, rows->block, FERRY_F64, rows->values, error))
    return false;
  add_to_sum(context, rows);
  return true;
}

bool checkpoint_write(solver *s, const problem *p, const history *so_far, ferry_error *error) {
  const engine *e = s->engine;
  double start = ferry_now();
  ferry_shape shape = problem_shape(p);
  stream out = {
      ferry_array_create(e->job, p->settings->checkpoint, e->kernels->type, &shape, error),
      p->x.points};
  if (!out.file)
    return false;
  field_read(e, &s->fine.grid, s->fine.u, write_band, &out, error);
  ferry_job_combine(e->job, &out.sum, 1, MPI_UINT64_T, MPI_SUM);

  uint64_t words[WORDS] = {[ITERATIONS] = (uint64_t)so_far->iterations,
                           [REFERENCE] = bits_of(so_far->reference),
                           [BEST] = bits_of(so_far->best),
                           [STALLS] = (uint64_t)so_far->stalls,
                           [FIELD_SUM] = out.sum};
  describe(e, p, &s->traits, words);
  words[TRAILER_SUM] = trailer_sum(words);
  for (int k = 0; k < WORDS; k++)
    words[k] = htole64(words[k]);
  if (ferry_job_rank(e->job) == 0)
    ferry_array_write_trailer(out.file, words, sizeof words, error);
  ferry_array_commit(out.file, error);
  ferry_array_close(out.file);
  s->seconds.io += ferry_now() - start;
  return !error->status;
}

static bool refuse_damage(const char *path, const char *sign, ferry_error *error) {
  return ferry_fail(error, FERRY_BAD_INPUT, "--restart %s is damaged: %s.", path, sign);
}

static bool read_trailer(const ferry_array_file *file, uint64_t *words, ferry_error *error) {
  int64_t bytes = ferry_array_read_trailer(file, words, WORDS * sizeof *words);
  for (int k = 0; k < WORDS; k++)
    words[k] = le64toh(words[k]);
  if (bytes == 0)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "--restart %s is a plain array, not a checkpoint. Pass it as --initial.",
                      file->path);
  if (words[MAGIC] == magic && words[VERSION] > FORMAT_VERSION)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "--restart %s has checkpoint format version %" PRIu64
                      ", and this Ferry reads "
                      "up to %d. Use a later Ferry, unless the file is damaged.",
                      file->path, words[VERSION], FORMAT_VERSION);
  if (bytes != WORDS * sizeof *words)
    return refuse_damage(file->path, "its trailer has the wrong length", error);
  if (words[MAGIC] != magic || words[TRAILER_SUM] != trailer_sum(words) ||
      words[ITERATIONS] > INT64_MAX)
    return refuse_damage(file->path, "its trailer fails its checksum", error);
  return (ferry_array_shape(file)->axes == 2 && (uint64_t)file->rows == words[NY] &&
          (uint64_t)file->columns == words[NX]) ||
         refuse_damage(file->path, "its header and its trailer differ", error);
}

/* Without `traits`, the data is not compared. */
static bool check_same_problem(const engine *e, const problem *p, const problem_traits *traits,
                               const uint64_t *words, ferry_error *error) {
  static const char *const differences[] = {[NX] = "number of columns",
                                            [NY] = "number of rows",
                                            [VALUE_BYTES] = "--precision",
                                            [BOUNDARIES] = "--bc",
                                            [SPACING] = "--spacing",
                                            [SOURCE_SUM] = "source",
                                            [EDGES_SUM] = "set of edge values",
                                            [METHOD] = "--method"};
  uint64_t ours[WORDS];
  describe(e, p,
           traits
               ? traits
               : &(problem_traits){.source_sum = words[SOURCE_SUM], .edges_sum = words[EDGES_SUM]},
           ours);
  for (int k = NX; k <= METHOD; k++)
    if (words[k] != ours[k])
      return ferry_fail(
          error, FERRY_BAD_INPUT,
          "--restart %s is from another problem: it has another %s. Give the first "
          "run's options, or pass the file as --initial to start afresh from its field.",
          p->settings->restart, differences[k]);
  const settings *s = p->settings;
  return !s->iterations_given || (int64_t)words[ITERATIONS] <= s->iterations ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "--restart %s already has %" PRIu64 " iterations, and --iterations %" PRId64
                    " counts from the first run's start.",
                    s->restart, words[ITERATIONS], s->iterations);
}

static ferry_array_file *open_restart(const engine *e, const problem *p,
                                      const problem_traits *traits, uint64_t *words,
                                      ferry_error *error) {
  ferry_array_file *file = ferry_array_open(p->settings->restart, error);
  if (file && read_trailer(file, words, error))
    check_same_problem(e, p, traits, words, error);
  if (ferry_job_agree(e->job, error))
    return file;
  ferry_array_close(file);
  return NULL;
}

bool checkpoint_check(const engine *e, const problem *p, ferry_error *error) {
  const settings *s = p->settings;
  ferry_shape shape = problem_shape(p);
  if (s->restart)
    ferry_array_close(open_restart(e, p, NULL, (uint64_t[WORDS]){0}, error));
  return !error->status &&
         (!s->checkpoint ||
          ferry_array_check_writable(e->job, s->checkpoint, e->kernels->type, &shape, error));
}

bool checkpoint_read(solver *s, const problem *p, history *so_far, ferry_error *error) {
  const engine *e = s->engine;
  double start = ferry_now();
  uint64_t words[WORDS] = {0};
  stream in = {open_restart(e, p, &s->traits, words, error), p->x.points};
  if (!in.file)
    return false;
  field_fill(e, &s->fine.grid, s->fine.u, read_band, &in, error);
  ferry_array_close(in.file);
  ferry_job_combine(e->job, &in.sum, 1, MPI_UINT64_T, MPI_SUM);
  if (ferry_job_agree(e->job, error) && in.sum != words[FIELD_SUM])
    refuse_damage(p->settings->restart, "its field fails its checksum", error);
  *so_far = (history){(int64_t)words[ITERATIONS], real_of(words[REFERENCE]), real_of(words[BEST]),
                      (int64_t)words[STALLS]};
  s->seconds.io += ferry_now() - start;
  return ferry_job_agree(e->job, error);
}
