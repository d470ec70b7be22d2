/* A checkpoint is all fields, and a state that says which run it is and how far that has come.
 * docs/formats.md specifies it. */
#include "program.h"

#include <ferry/checkpoint.h>

#include <endian.h>
#include <string.h>

/* The state's little-endian words. The spare ones are zero. */
enum { MAGIC, VERSION, STENCIL, NX, NY, NZ, SIDES, STEP, SOURCES, PROBES, TRACES };
enum { PARAMETERS = 16, WORDS = 32, STATE_VERSION = 1 };
static const uint64_t magic = 0x4c49434e45545346; /* "FSTENCIL" */

typedef union {
  uint64_t bits;
  double real;
} word;

static uint64_t hash_word(uint64_t hash, uint64_t bits) {
  uint64_t x = hash + bits + 1;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
  x = (x ^ x >> 27) * 0x94d049bb133111ebU;
  return x ^ x >> 31;
}

static uint64_t hash_name(uint64_t hash, const char *name) {
  for (size_t k = 0; k <= strlen(name); k++)
    hash = hash_word(hash, (unsigned char)name[k]);
  return hash;
}

static uint64_t hash_stencil(void) {
  const int numbers[] = {stencil.axes, stencil.radius, stencil.stages, stencil.type == FERRY_F32};
  uint64_t hash = 0;
  for (int k = 0; k < 4; k++)
    hash = hash_word(hash, (uint64_t)numbers[k]);
  for (int k = 0; k < stencil.field_count; k++)
    hash = hash_word(hash_name(hash, stencil.fields[k].name), stencil.fields[k].role);
  for (int k = 0; k < stencil.parameter_count; k++)
    hash = hash_name(hash, stencil.parameters[k].name);
  return hash;
}

static uint64_t hash_places(const point_series *s) {
  uint64_t hash = 0;
  for (int k = 0; k < s->count; k++) {
    hash = hash_word(hash, (uint64_t)s->places[k].field);
    for (int a = 0; a < 3; a++)
      hash = hash_word(hash, (uint64_t)s->places[k].at[a]);
  }
  return hash;
}

static uint64_t hash_values(uint64_t hash, const point_series *s, int64_t steps) {
  for (int64_t i = 0; s->values && i < steps * s->count; i++)
    hash = hash_word(hash, (word){.real = s->values[i]}.bits);
  return hash;
}

static uint64_t pack_sides(const ferry_side *sides) {
  uint64_t bits = 0;
  for (int side = 0; side < 2 * stencil.axes; side++)
    bits |= (uint64_t)sides[side] << 8 * side;
  return bits;
}

/* To the file's order of bytes, or back. */
static void reorder(word *words) {
  for (int k = 0; k < WORDS; k++)
    words[k].bits = htole64(words[k].bits);
}

/* For ferry_checkpoint_read or ferry_checkpoint_write. */
static bool transfer(const run_state *run, const char *path, word *words,
                     bool (*move)(const char *, const ferry_checkpoint *, ferry_error *),
                     ferry_error *error) {
  ferry_field *fields[FERRY_MOST_STENCIL_FIELDS];
  for (int k = 0; k < stencil.field_count; k++)
    fields[k] = ferry_stepper_field(run->stepper, k);
  ferry_checkpoint contents = {.fields = fields,
                               .field_count = stencil.field_count,
                               .state = words,
                               .state_bytes = WORDS * sizeof *words};
  reorder(words);
  move(path, &contents, error);
  reorder(words);
  return !error->status;
}

bool checkpoint_write(const run_state *run, ferry_error *error) {
  int64_t step = run->facts->step;
  word words[WORDS] = {[MAGIC] = {magic},
                       [VERSION] = {STATE_VERSION},
                       [STENCIL] = {hash_stencil()},
                       [SIDES] = {pack_sides(run->options.grid.sides)},
                       [STEP] = {(uint64_t)step},
                       [SOURCES] = {hash_values(hash_places(&run->sources), &run->sources, step)},
                       [PROBES] = {hash_places(&run->probes)},
                       [TRACES] = {hash_values(0, &run->probes, step)}};
  for (int a = 0; a < stencil.axes; a++)
    words[NX + a].bits = (uint64_t)run->options.grid.size[a];
  for (int k = 0; k < stencil.parameter_count; k++)
    words[PARAMETERS + k].real = run->parameters[k];
  return transfer(run, run->checkpoint, words, ferry_checkpoint_write, error);
}

static bool refuse(const run_state *run, const char *difference, ferry_error *error) {
  return ferry_fail(error, FERRY_BAD_INPUT,
                    "--restart %s is from a run with %s. Give that run's program and options.",
                    run->restart, difference);
}

static bool check_state(const run_state *run, const word *words, ferry_error *error) {
  const ferry_grid_options *grid = &run->options.grid;
  if (words[MAGIC].bits == magic && words[VERSION].bits > STATE_VERSION)
    return refuse(run, "a later template, whose state this one cannot read", error);
  if (words[MAGIC].bits != magic || words[STENCIL].bits != hash_stencil())
    return refuse(run, "another stencil: its axes, radius, stages, type or names differ", error);
  for (int a = 0; a < stencil.axes; a++)
    if (grid->size[a] && (uint64_t)grid->size[a] != words[NX + a].bits)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "--restart %s has %" PRIu64 " points along %c. Leave --n%c out.",
                        run->restart, words[NX + a].bits, "xyz"[a], "xyz"[a]);
  if (run->bc && pack_sides(grid->sides) != words[SIDES].bits)
    return refuse(run, "another --bc", error);
  return words[STEP].bits <= (uint64_t)run->steps ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "--restart %s already has %" PRIu64 " steps, and --steps %" PRId64
                    " counts from the first run's start.",
                    run->restart, words[STEP].bits, run->steps);
}

bool checkpoint_resume(run_state *run, ferry_error *error) {
  word words[WORDS];
  if (!ferry_checkpoint_read_state(run->job, run->restart, words, sizeof words, error))
    return false;
  reorder(words);
  if (!check_state(run, words, error))
    return false;
  run->options.first_step = (int64_t)words[STEP].bits;
  for (int a = 0; a < stencil.axes; a++)
    run->options.grid.size[a] = (int64_t)words[NX + a].bits;
  for (int side = 0; side < 2 * stencil.axes; side++)
    run->options.grid.sides[side] = (ferry_side)(words[SIDES].bits >> 8 * side & 0xff);
  for (int k = 0; k < stencil.parameter_count; k++) {
    double stored = words[PARAMETERS + k].real;
    if (run->parameter_given[k] && run->parameters[k] != stored)
      ferry_job_notice(run->job, "warning: --%s stays at the checkpoint's %.15g, not %.15g.",
                       stencil.parameters[k].name, stored, run->parameters[k]);
    run->parameters[k] = stored;
  }
  for (int k = 0; k < stencil.field_count; k++)
    if (run->inputs[k])
      ferry_job_notice(run->job, "note: '%s' comes from the checkpoint, not from %s.",
                       stencil.fields[k].name, run->inputs[k]);
  return true;
}

/* The traces are written before the checkpoint, so their file may have further rows. */
bool checkpoint_load(run_state *run, ferry_error *error) {
  int64_t step = run->options.first_step;
  word words[WORDS] = {0};
  if (!transfer(run, run->restart, words, ferry_checkpoint_read, error))
    return false;
  if (words[SOURCES].bits != hash_values(hash_places(&run->sources), &run->sources, step))
    refuse(run, "other sources or signals", error);
  if (words[PROBES].bits != hash_places(&run->probes))
    refuse(run, "other probes", error);
  if (ferry_job_agree(run->job, error) && series_read_traces(run, error) &&
      words[TRACES].bits != hash_values(0, &run->probes, step))
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "--traces %s does not start with the %" PRId64
                    " steps that led to %s. Name the file that was written with it.",
                    run->probes.values_path, step, run->restart);
  return ferry_job_agree(run->job, error);
}
