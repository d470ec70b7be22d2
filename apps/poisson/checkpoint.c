/* A solve's checkpoint is u, and a state that says which problem it is and how far it has come.
 * docs/checkpoint-format.md has the rest of the file, and the checksums.
 *
 *   0-2     nx, ny, and the bytes of a value
 *   3       the boundaries, a byte each from west to top: 0 Dirichlet, 1 Neumann, 2 periodic,
 *           3 Robin
 *   4       hx, as f64
 *   5       the checksum of f's non-zero values, but for points of Dirichlet sides; 1 for the
 *           built-in problem
 *   6       the checksum of the non-zero values of --initial at the points of --fixed, and at
 *           points of Dirichlet sides that no side gives a value. In version 2 they are first
 *           rounded to the precision
 *   7, 8    the method, which is 0 for Jacobi and 1 for any other; and the iterations so far
 *   9, 10   the norm of r0 for g = h^2 f; and the least residual norm at any check, with Neumann
 *           edges at half weight. Both are f64, times s
 *   11      the checks in a row that gained too little
 *   12, 13  nz, or 0; and 1 for cells, or 0
 *   14, 15  hy, or 0 if it equals hx; and hz, or 0 in two dimensions; as f64
 *   16      the checksum of the Robin sides' H; the index is the side, from 0 for west
 *   17      the checksum of the entries of --coefficient, with indices from 0, or of --faces,
 *           from 3. That of position i along axis a is added, with the index 6 + 3i + a
 *   18, 19  the checksums of --shift and of --fixed, each at index 0
 *   20      the checksum of the side values; the index is the side
 *   21      the checksum of --initial, or of a file of zeros in its place, at index 0. Where it is
 *           0, it is not compared
 *
 * In words 17 to 21, only what was given counts, and the bits of a file are the checksum of its
 * non-zero values. s is 2^-floor(log2 m), kept within 2^+-1000, where m is the largest size of g at
 * an unknown or of a fixed value beside one; it is 1 if m is 0. For conjugate gradients, words 9 to
 * 11 are only a record: a restart measures r0 again. */
#include "poisson.h"

#include "common/common.h"

#include <endian.h>
#include <inttypes.h>
#include <string.h>

/* The state's little-endian words. It is short if all those after STALLS are zero. */
enum {
  NX,
  NY,
  VALUE_BYTES,
  SIDES,
  SPACING,
  SOURCE_SUM,
  HELD_SUM,
  METHOD,
  ITERATIONS,
  REFERENCE,
  BEST,
  STALLS,
  NZ,
  CELLS,
  SPACING_Y,
  SPACING_Z,
  ROBIN_SUM,
  COEFFICIENT_SUM,
  SHIFT_SUM,
  FIXED_SUM,
  SIDE_VALUES_SUM,
  INITIAL_SUM,
  WORDS
};
enum { SHORT_WORDS = NZ };

typedef union {
  uint64_t bits;
  double real;
} word;

/* Of the inputs that were given among `count` from `first` on, numbered from `number`. */
static uint64_t sum_of_inputs(const run_state *run, int first, int count, int number) {
  uint64_t sum = 0;
  for (int k = first; k < first + count; k++) {
    const argument *a = &run->settings->inputs[k];
    if (a->option)
      sum += ferry_hash_at(number + k - first,
                           a->path ? run->sums.whole[k] : ferry_bits_of(a->number));
  }
  return sum;
}

static uint64_t sum_of_positions(const ferry_poisson_options *o) {
  uint64_t sum = 0;
  for (int axis = 0; axis < 3; axis++)
    for (int64_t k = 0; k < o->coordinates[axis].count; k++)
      sum += ferry_hash_at(6 + 3 * k + axis, ferry_bits_of(o->coordinates[axis].values[k]));
  return sum;
}

static int count_words(const word *words) {
  for (int k = SHORT_WORDS; k < WORDS; k++)
    if (words[k].bits)
      return WORDS;
  return SHORT_WORDS;
}

static void describe_grid(const ferry_poisson_options *o, word *words) {
  words[NX].bits = (uint64_t)o->size[0];
  words[NY].bits = (uint64_t)o->size[1];
  words[NZ].bits = (uint64_t)o->size[2];
  words[VALUE_BYTES].bits = o->type == FERRY_F32 ? 4 : 8;
  words[CELLS].bits = o->cells;
  words[METHOD].bits = !o->jacobi;
  words[SPACING].real = o->spacing[0];
  words[SPACING_Y].real = o->spacing[1] == o->spacing[0] ? 0 : o->spacing[1];
  words[SPACING_Z].real = o->spacing[2];
  for (int side = 0; side < 2 * axes_of(o); side++) {
    words[SIDES].bits |= (uint64_t)o->sides[side] << 8 * side;
    if (o->sides[side] == FERRY_BC_ROBIN)
      words[ROBIN_SUM].bits += ferry_hash_at(side, ferry_bits_of(o->robin[side]));
  }
}

static void describe(const run_state *run, word *words) {
  const settings *s = run->settings;
  memset(words, 0, WORDS * sizeof *words);
  describe_grid(&run->options, words);
  words[SOURCE_SUM].bits = is_built_in(s) ? 1 : run->sums.source;
  words[HELD_SUM].bits = run->sums.held;
  words[COEFFICIENT_SUM].bits =
      sum_of_inputs(run, COEFFICIENT, 3, s->on_faces ? 3 : 0) + sum_of_positions(&run->options);
  words[SHIFT_SUM].bits = sum_of_inputs(run, SHIFT, 1, 0);
  words[FIXED_SUM].bits = sum_of_inputs(run, FIXED, 1, 0);
  words[SIDE_VALUES_SUM].bits = sum_of_inputs(run, SIDE, 6, 0);
  if (s->inputs[INITIAL].option || count_words(words) == WORDS)
    words[INITIAL_SUM].bits = ferry_hash_at(0, run->sums.whole[INITIAL]);
  words[ITERATIONS].bits = (uint64_t)run->result.iterations;
  words[REFERENCE].real = run->result.reference;
  words[BEST].real = run->result.best;
  words[STALLS].bits = (uint64_t)run->result.stalls;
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
                            .state_bytes = count_words(words) * (int64_t)sizeof *words};
}

bool checkpoint_write(run_state *run, ferry_error *error) {
  double start = ferry_now();
  word words[WORDS];
  describe(run, words);
  reorder(words);
  ferry_checkpoint checkpoint = contents(run, words);
  ferry_run_write_checkpoint(run->rules, &checkpoint, error);
  run->file_seconds += ferry_now() - start;
  return !error->status;
}

/* In the order in which they are compared, since one difference may cause later ones. */
static const struct {
  int word;
  bool needs_files;
  const char *what;
} differences[] = {{NX, false, "number of columns"},
                   {NY, false, "number of rows"},
                   {NZ, false, "number of planes"},
                   {VALUE_BYTES, false, "--precision"},
                   {CELLS, false, "--centring"},
                   {SIDES, false, "--bc"},
                   {ROBIN_SUM, false, "--bc"},
                   {SPACING, false, "--spacing"},
                   {SPACING_Y, false, "--spacing"},
                   {SPACING_Z, false, "--spacing"},
                   {METHOD, false, "--method"},
                   {COEFFICIENT_SUM, true, "--coordinates, --coefficient or --faces"},
                   {SHIFT_SUM, true, "--shift"},
                   {FIXED_SUM, true, "--fixed"},
                   {SIDE_VALUES_SUM, true, "set of side values"},
                   {SOURCE_SUM, true, "source"},
                   {HELD_SUM, true, "set of fixed or edge values"},
                   {INITIAL_SUM, true, "--initial"}};

/* What the checkpoint's problem has another of, or NULL. Collective. */
static const char *difference(const run_state *run, const word *words, bool with_files) {
  word ours[WORDS];
  describe(run, ours);
  if (words[HELD_SUM].bits == run->sums.given_held) /* as in format version 1 */
    ours[HELD_SUM] = words[HELD_SUM];
  if (ferry_run_has_replaced(run->rules, &run->input_files[INITIAL]) || !words[INITIAL_SUM].bits)
    ours[INITIAL_SUM] = words[INITIAL_SUM];
  for (size_t k = 0; k < sizeof differences / sizeof *differences; k++)
    if (words[differences[k].word].bits != ours[differences[k].word].bits &&
        (with_files || !differences[k].needs_files))
      return differences[k].what;
  return NULL;
}

static bool has_same_size(const run_state *run, const word *words) {
  const int64_t *size = run->options.size;
  return words[NX].bits == (uint64_t)size[0] && words[NY].bits == (uint64_t)size[1] &&
         words[NZ].bits == (uint64_t)size[2];
}

static bool check_same_problem(const run_state *run, const word *words, bool with_files,
                               ferry_error *error) {
  const settings *s = run->settings;
  const char *what = difference(run, words, with_files);
  if (what)
    return ferry_fail(
        error, FERRY_BAD_INPUT,
        "--restart %s is from another problem: it has another %s. Give the first "
        "run's options%s. To start afresh, leave --restart out.",
        s->restart, what,
        has_same_size(run, words) ? ", or add --force to take its field as the initial guess" : "");
  uint64_t most = s->iterations_given ? (uint64_t)s->iterations : INT64_MAX;
  return words[ITERATIONS].bits <= most ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "--restart %s already has %" PRIu64 " iterations, and --iterations %" PRIu64
                    " counts from the first run's start.",
                    s->restart, words[ITERATIONS].bits, most);
}

static void take_as_guess(run_state *run, const char *what, ferry_error *error) {
  const char *path = run->settings->restart;
  run->guess = (input){ferry_array_open(path, error), axes_of(&run->options), {0, 1, 2}, -1};
  ferry_job_notice(
      run->job, "note: %s has another %s, so its field is only the initial guess of a new solve.",
      path, what);
}

/* Of either length. */
static bool read_state(const run_state *run, word *words, ferry_error *error) {
  const char *path = run->settings->restart;
  if (!ferry_checkpoint_read_state(run->job, path, words, SHORT_WORDS * sizeof *words,
                                   &(ferry_error){0}) &&
      !ferry_checkpoint_read_state(run->job, path, words, WORDS * sizeof *words, error)) {
    if (strstr(error->message, "plain array")) {
      *error = (ferry_error){0};
      ferry_error_set(error, FERRY_BAD_INPUT,
                      "--restart %s is a plain array, not a checkpoint. Pass it as --initial.",
                      path);
    }
    return false;
  }
  reorder(words);
  return true;
}

bool checkpoint_prepare(run_state *run, ferry_error *error) {
  const settings *s = run->settings;
  double start = ferry_now();
  word words[WORDS] = {0};
  bool may_differ =
      s->restart && read_state(run, words, error) && s->force && has_same_size(run, words);
  if (s->restart && !may_differ && !error->status)
    check_same_problem(run, words, false, error);
  if (ferry_job_agree(run->job, error) && (s->restart || s->checkpoint) &&
      checksums_take(run, error) && s->restart) {
    const char *what = may_differ ? difference(run, words, true) : NULL;
    if (what)
      take_as_guess(run, what, error);
    else
      check_same_problem(run, words, true, error);
  }
  run->file_seconds += ferry_now() - start;
  return ferry_job_agree(run->job, error);
}

bool checkpoint_read(run_state *run, ferry_error *error) {
  double start = ferry_now();
  word words[WORDS] = {0};
  if (!read_state(run, words, error))
    return false;
  ferry_checkpoint checkpoint = contents(run, words);
  if (!ferry_checkpoint_read(run->settings->restart, &checkpoint, error))
    return false;
  reorder(words);
  run->file_seconds += ferry_now() - start;
  check_same_problem(run, words, true, error); /* the file may have been replaced meanwhile */
  ferry_poisson_result saved = {.iterations = (int64_t)words[ITERATIONS].bits,
                                .reference = words[REFERENCE].real,
                                .best = words[BEST].real,
                                .stalls = (int64_t)words[STALLS].bits};
  run->result = ferry_poisson_resume(run->solver, &saved, error);
  return run->result.ending != FERRY_POISSON_FAILED;
}
