/* Resident arrays, array totals and periodic neighbours, against a serial model on every rank. */
#include "../unit/tap.h"
#include "base/base.h"
#include "ferry/pipeline.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { HISTORY, TOTALS, TRAFFIC, FILES, MISUSE };
enum { MOST = 300, ARRAYS = 3, MOST_TABLE = 6, MOST_BINS = 9, MODULUS = 10007, CALLS = 14 };
enum { FROM, TO, TABLE, BINS };

typedef struct {
  int64_t reach, failing_index;
  bool adds;
} behaviour;

/* to = (to +) the neighbours of `from`, weighted by the table; and a histogram of the result. */
static void mix(ferry_slice *slice) {
  const behaviour *how = slice->context;
  int64_t size = slice->size, reach = how->reach, weights = slice->table_sizes[TABLE];
  int64_t bins = slice->table_sizes[BINS], copies = slice->copies[BINS];
  const int64_t *from = (const int64_t *)slice->arrays[FROM] - reach, *table = slice->arrays[TABLE];
  int64_t *to = slice->arrays[TO], *counts = slice->arrays[BINS];
  bool adds = how->adds;
#pragma omp target teams distribute parallel for map(to : from[0 : size + 2 * reach],              \
                                                         table[0 : weights])                       \
    map(tofrom : to[0 : size], counts[0 : copies * bins])
  for (int64_t i = 0; i < size; i++) {
    int64_t value = adds ? to[i] : 0;
    for (int64_t k = 0; k <= 2 * reach; k++)
      value += table[k % weights] * from[i + k];
    to[i] = value % MODULUS;
#pragma omp atomic
    counts[ferry_own_copy(copies) * bins + to[i] % bins] += 1;
  }
  if (how->failing_index >= slice->begin && how->failing_index < slice->begin + size)
    ferry_error_set(slice->error, FERRY_CANNOT_RUN, "planted failure");
}

typedef struct {
  const ferry_job *job;
  int64_t n, weights;
  ferry_range share;
  int64_t *mine[ARRAYS], table[MOST_TABLE], counts[MOST_BINS];
  int64_t model[ARRAYS][MOST];
  behaviour how;
} world;

static void expect(bool holds, const char *what, ferry_error *error) {
  if (!holds)
    ferry_error_set(error, FERRY_WRONG_RESULT, "wrong: %s", what);
}

static void renew(world *w, int array, ferry_error *error) {
  ferry_pipeline_release(w->job, w->mine[array], error);
  for (int64_t i = 0; i < w->n; i++)
    w->model[array][i] = random_below(MODULUS);
  memcpy(w->mine[array], w->model[array] + w->share.begin, (size_t)w->share.size * sizeof(int64_t));
}

static void renew_table(world *w, ferry_error *error) {
  ferry_pipeline_release(w->job, w->table, error);
  for (int k = 0; k < MOST_TABLE; k++)
    w->table[k] = 1 + random_below(50);
}

static void compare(const world *w, int array, ferry_error *error) {
  ferry_pipeline_fetch(w->job, w->mine[array], error);
  expect(!memcmp(w->mine[array], w->model[array] + w->share.begin,
                 (size_t)w->share.size * sizeof(int64_t)),
         "an array", error);
}

static void create(world *w, const ferry_job *job, int64_t n, ferry_error *error) {
  static int64_t memory[ARRAYS][MOST];
  *w = (world){.job = job,
               .n = n,
               .weights = 1 + random_below(MOST_TABLE),
               .share = ferry_job_share(job, n),
               .how.failing_index = -1};
  for (int k = 0; k < ARRAYS; k++) {
    w->mine[k] = memory[k];
    renew(w, k, error);
  }
  renew_table(w, error);
}

static ferry_pipeline pipeline_of(world *w, int from, int to) {
  return (ferry_pipeline){
      .kernel = mix,
      .n = w->n,
      .context = &w->how,
      .arrays = {{"from", FERRY_IN, FERRY_I64, .data = w->mine[from], .neighbours = w->how.reach,
                  .resident = true},
                 {"to", w->how.adds ? FERRY_IN_OUT : FERRY_OUT, FERRY_I64, .data = w->mine[to],
                  .resident = true},
                 {"table", FERRY_TABLE, FERRY_I64, .data = w->table, .table_size = w->weights},
                 {"bins", FERRY_TOTAL, FERRY_I64, .data = w->counts, .table_size = MOST_BINS}}};
}

/* Runs the pipeline and the model, and compares their histograms. */
static ferry_pipeline_result call(world *w, const ferry_pipeline *p, int from, int to,
                                  ferry_error *error) {
  int64_t counts[MOST_BINS] = {0}, bins = p->arrays[BINS].table_size, n = w->n;
  for (int64_t i = 0; i < n; i++) {
    int64_t value = w->how.adds ? w->model[to][i] : 0;
    for (int64_t k = 0; k <= 2 * w->how.reach; k++) {
      int64_t at = i + k - w->how.reach;
      if (p->arrays[FROM].periodic || (at >= 0 && at < n))
        value += w->table[k % greater(w->weights, 1)] * w->model[from][(at % n + n) % n];
    }
    w->model[to][i] = value % MODULUS;
    counts[value % MODULUS % bins]++;
  }
  ferry_pipeline_result result = {0};
  ferry_pipeline_run(w->job, p, &result, error);
  expect(!memcmp(counts, w->counts, (size_t)bins * sizeof *counts), "the histogram", error);
  if (p->device_budget && ferry_job_ranks(w->job) == 1) /* the result has the most of any rank */
    expect(result.device_bytes <= p->device_budget, "the budget", error);
  return result;
}

static void random_call(world *w, ferry_error *error) {
  int from = (int)random_below(ARRAYS), to = (from + 1 + (int)random_below(ARRAYS - 1)) % ARRAYS;
  w->how = (behaviour){
      .reach = random_below(2) * random_below(9), .adds = random_below(2), .failing_index = -1};
  ferry_pipeline p = pipeline_of(w, from, to);
  p.arrays[FROM].periodic = random_below(2);
  p.arrays[BINS].table_size = 1 + random_below(MOST_BINS);
  for (int k = FROM; k <= TABLE; k++)
    p.arrays[k].resident = random_below(5) > 0;
  p.slice_size = random_below(3) ? 0 : 1 + random_below(w->n / 3 + 1);
  p.depth = random_below(3);
  p.check = random_below(5) == 0;
  p.on_host = random_below(10) == 0;
  int64_t budget = 5000 + 250 * random_below(16), tight_rank = random_below(6);
  if (!p.slice_size && tight_rank == ferry_job_rank(w->job))
    p.device_budget = budget;
  if (w->n > 0 && random_below(12) == 0) { /* a failure may spoil only what is written */
    w->how.failing_index = random_below(w->n);
    expect(!ferry_pipeline_run(w->job, &p, NULL, &(ferry_error){0}), "a failure", error);
    renew(w, to, error);
  } else {
    call(w, &p, from, to, error);
  }
}

/* Any order of calls, fetches and changes on the host. */
static void history(const ferry_job *job, int trial, ferry_error *error) {
  world w;
  create(&w, job, trial < 3 ? trial : random_below(trial % 2 ? 12 : MOST), error);
  for (int k = 0; k < CALLS && ferry_job_agree(job, error); k++) {
    random_call(&w, error);
    int64_t action = random_below(10);
    int array = (int)random_below(ARRAYS);
    if (action == 0)
      renew(&w, array, error);
    if (action == 1)
      renew_table(&w, error);
    if (action == 2)
      compare(&w, array, error);
    if (action == 3 && ferry_job_rank(job) == 0)
      ferry_pipeline_release(job, NULL, error);
  }
  for (int array = 0; array < ARRAYS; array++)
    compare(&w, array, error);
  ferry_pipeline_release(job, NULL, error);
}

/* Three calls, with a row for each. */
static void traffic(const ferry_job *job, int64_t budget, ferry_error *error) {
  world w;
  create(&w, job, MOST, error);
  w.how.adds = true;
  ferry_pipeline p = pipeline_of(&w, 0, 1);
  p.device_budget = budget;
  ferry_report *report = ferry_report_create(job);
  for (int k = 0; k < 3; k++) {
    int64_t before[MOST];
    memcpy(before, w.mine[1], sizeof before);
    ferry_pipeline_result result = call(&w, &p, 0, 1, error);
    ferry_pipeline_report(report, &result);
    ferry_report_flag(report, "copied_back", memcmp(before, w.mine[1], sizeof before) != 0);
  }
  compare(&w, 1, error);
  ferry_report_finish(report, error);
}

/* from-K.npy and table-K.npy in turn, whose handles malloc may give the same address. */
static void files(const ferry_job *job, int64_t n, ferry_error *error) {
  world w;
  create(&w, job, n, error);
  w.how = (behaviour){.reach = 7, .adds = true, .failing_index = -1};
  for (int k = 0; k < 2 && ferry_job_agree(job, error); k++) {
    ferry_array_file *from = ferry_array_open(k ? "from-1.npy" : "from-0.npy", error);
    ferry_array_file *table = ferry_array_open(k ? "table-1.npy" : "table-0.npy", error);
    if (from && table) {
      w.weights = ferry_array_rows(table);
      ferry_array_read(from, (ferry_block){{0, n}, {0, 1}}, FERRY_I64, w.model[0], error);
      ferry_array_read(table, (ferry_block){{0, w.weights}, {0, 1}}, FERRY_I64, w.table, error);
      ferry_pipeline p = pipeline_of(&w, 0, 1);
      p.arrays[FROM].data = NULL;
      p.arrays[FROM].input = from;
      p.arrays[TABLE] = (ferry_pipeline_array){"table", FERRY_TABLE, FERRY_I64, .input = table};
      for (int turn = 0; turn < 8; turn++) {
        p.arrays[FROM].periodic = turn % 2;
        p.arrays[FROM].resident = p.arrays[TABLE].resident = turn < 6;
        p.check = turn == 3 || turn == 7;
        p.on_host = turn == 5;
        expect(!call(&w, &p, 0, 1, error).loaded_bytes || turn == 0 || turn == 6,
               "a file's second load", error);
      }
    }
    ferry_array_close(table);
    ferry_array_close(from);
  }
  compare(&w, 1, error);
}

/* Element i gives bin i % 2 the value i - 20; unsigned, the first 20 are huge. Bin 2 gets none. */
#define DEPOSIT(T, values, i, how)                                                                 \
  {                                                                                                \
    typedef T number;                                                                              \
    number *bin = (number *)(values) + (i) % 2, value = (number)((i) - 20);                        \
    *bin = (how) == FERRY_SUM                       ? *bin + value                                 \
           : ((how) == FERRY_MIN) == (value < *bin) ? value                                        \
                                                    : *bin;                                        \
  }

static void deposit(ferry_slice *slice) {
  const ferry_pipeline_array *total = slice->context;
  ferry_type type = total->type;
  ferry_combination how = total->how;
  int64_t begin = slice->begin, end = begin + slice->size, copies = slice->copies[0];
  int64_t bytes = 3 * ferry_pipeline_element_size(total);
  char *all = slice->arrays[0];
#pragma omp target map(tofrom : all[0 : copies * bytes])
  for (int64_t i = begin; i < end; i++) {
    void *values = all + i / 2 % copies * bytes;
    if (type == FERRY_F64)
      DEPOSIT(double, values, i, how)
    else if (type == FERRY_F32)
      DEPOSIT(float, values, i, how)
    else if (type == FERRY_I64)
      DEPOSIT(int64_t, values, i, how)
    else if (type == FERRY_I32)
      DEPOSIT(int32_t, values, i, how)
    else if (type == FERRY_U64)
      DEPOSIT(uint64_t, values, i, how)
    else
      DEPOSIT(uint32_t, values, i, how)
  }
}

/* The last rank writes TYPE-HOW.npy for each kind of total. */
static void totals(const ferry_job *job, int64_t n, ferry_error *error) {
  static const ferry_type types[] = {FERRY_F64, FERRY_F32, FERRY_I64,
                                     FERRY_I32, FERRY_U64, FERRY_U32};
  for (int k = 0; k < 18 && !error->status; k++) {
    uint64_t values[3] = {1, 2, 3};
    ferry_pipeline p = {.kernel = deposit,
                        .n = n,
                        .slice_size = 3,
                        .check = k % 2,
                        .arrays = {{"t", FERRY_TOTAL, types[k / 3], .data = values, .table_size = 3,
                                    .how = (ferry_combination)(FERRY_SUM + k % 3)}}};
    p.context = p.arrays;
    char path[32];
    snprintf(path, sizeof path, "%d-%d.npy", k / 3, k % 3);
    ferry_array_file *file =
        ferry_array_create(job, path, types[k / 3], &(ferry_shape){1, {3}}, error);
    if (ferry_pipeline_run(job, &p, NULL, error) && ferry_job_rank(job) == ferry_job_ranks(job) - 1)
      ferry_array_write(file, (ferry_block){{0, 3}, {0, 1}}, values, error);
    if (file)
      ferry_array_commit(file, error);
    ferry_array_close(file);
  }
}

enum { CHANGED, CHANGED_A_LITTLE, CHANGED_OUTPUT, TWICE, NARROW, NO_SIZE, RANKS, ALIASED };

static void misuse(const ferry_job *job, int which, ferry_error *error) {
  world w;
  create(&w, job, MOST, error);
  ferry_pipeline p = pipeline_of(&w, 0, 1);
  call(&w, &p, 0, 1, error);
  for (int64_t i = 0; i < w.share.size && (which == CHANGED || which == CHANGED_OUTPUT); i++)
    w.mine[which == CHANGED_OUTPUT][i] = i;
  w.mine[0][1] += which == CHANGED_A_LITTLE;
  p.check = which == CHANGED_A_LITTLE;
  if (which == TWICE)
    p.arrays[4] =
        (ferry_pipeline_array){"again", FERRY_IN, FERRY_I64, .data = w.mine[0], .resident = true};
  p.arrays[BINS].type = which == NARROW ? FERRY_I16 : FERRY_I64;
  p.arrays[BINS].table_size = which == NO_SIZE ? 0 : which == RANKS ? 1 + ferry_job_rank(job) : 1;
  p.arrays[BINS].data = which == ALIASED ? w.table : w.counts;
  if (which == CHANGED_OUTPUT)
    ferry_pipeline_fetch(job, NULL, error);
  else
    ferry_pipeline_run(job, &p, NULL, error);
}

int main(int argc, char **argv) {
  int scenario = 0, which = 0;
  int64_t n = 0, budget = 0;
  const ferry_option options[] = {
      {"SCENARIO", "history|totals|traffic|files|misuse", "what to try", .choice = &scenario},
      {"--n", "N", "elements, or random histories", .count = &n, .most = MOST},
      {"--device-budget", "BYTES", "per device", .bytes = &budget},
      {"--which", "changed|little|output|twice|narrow|no-size|ranks|aliased", "misuse",
       .choice = &which},
      {0}};
  ferry_program program = {"resident-probe", "Tests resident arrays.", .options = options};
  ferry_job *job;
  ferry_error error = {0};
  if (!ferry_job_start(&job, &program, argc, argv, &error))
    return ferry_job_finish(job, &error);
  for (int trial = 0; scenario == HISTORY && trial < n && ferry_job_agree(job, &error); trial++)
    history(job, trial, &error);
  if (scenario == TOTALS)
    totals(job, n, &error);
  if (scenario == TRAFFIC)
    traffic(job, budget, &error);
  if (scenario == FILES)
    files(job, n, &error);
  if (scenario == MISUSE)
    misuse(job, which, &error);
  return ferry_job_finish(job, &error);
}
