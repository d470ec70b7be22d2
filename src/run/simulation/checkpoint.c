/* A simulation's checkpoint is all fields, and its description as the state.
 * docs/checkpoint-format.md has the rest of the file, and the hashes.
 *
 * The fields are those that change, regional ones with zeros round them, histories and constants.
 * Each component of an array is a field, named as f[3]. Words that are not listed are zero.
 *
 *   0, 1      the bytes FSTENCIL, and the version
 *   2         the hash of the axes, radius, stages, and 1 for f32 or 0; of each field's name and
 *             role (0 changing, 1 history, 2 constant, 3 temporary, 4 regional; in the order 0, 4,
 *             3, 1, 2); and of each parameter's name
 *   3-5       nx, ny, nz; 0 for an axis that the grid lacks
 *   6         the sides, a byte each from west to top: 0 dirichlet, 1 neumann, 2 periodic,
 *             3 symmetric
 *   7         the steps so far
 *   8         the hash of each source's field, x, y and z, and then of the rows of --signals so far
 *   9, 10     the hashes of each probe's field, x, y and z; and of the traces so far
 *   11        the hash of the axes, 1 for f32 or 0, and each field's name and role
 *   12        the checksum of the code, from source-sum; 0 if the build took none
 *   13        the sides of STENCIL_SIDES, as in word 6
 *   16-47     16 parameters, and then their defaults, as f64; integer ones come last
 *   48-63     the checksum of each field's input, in the stencil's precision; 0 without one, and 1
 *             if it is unknown. An array's is with its first component
 *   64-69     the origin and the spacing, as f64
 *   70-129    the inputs' x, y and z, in 20 words each. The first has the role (X, Y, Z or 0) in
 *             byte 0, and the place among a file's axes, from the last, in byte 1. Its bits 16 to
 *             19 say that there are coordinates, and that they run against the grid, count down,
 *             and are f32. Then come their origin, spacing and greatest unevenness as f64, and 64
 *             bytes each of name and units
 *   130       1 if words 70 to 129 hold axes
 *   131-133   t0 and dt as f64, and k0: step k begins at t0 + (k - k0) dt
 *   134, 135  the rows of --totals so far, without a last one that was not due; and their hash
 *   138-185   as words 48 to 63, for further fields
 *
 * A signal, a trace or a total is its bits as f64, in C order. For a source or a probe between
 * points, x, y and z are rounded down, and followed by the three fractions as f64. */
#include "state.h"

#include <endian.h>
#include <stdio.h>
#include <string.h>

/* The state's little-endian words. Version 1 ends before PRESETS, and has zeros after TRACES. */
enum { MAGIC, VERSION, DECLARATIONS, SIZE };
enum { SIDES = SIZE + 3, STEP, SOURCES, PROBES, TRACES, FIELD_LIST, SOURCE_SUM, PRESET_SIDES };
enum { PARAMETERS = 16, PRESETS = 32, INPUTS = 48, ORIGIN = 64, SPACING = 67, AXIS_LIST = 70 };

/* Version 2 ends before the list of the inputs' axes, and is written if they have none. */
enum { FLAGS, FIRST, STRIDE, SLACK, NAME };
enum { UNITS = NAME + 8, AXIS_WORDS = UNITS + 8 };

/* Version 3 ends after it, and is written unless something of the rest is needed. */
enum {
  HAS_AXES = AXIS_LIST + 3 * AXIS_WORDS,
  TIME_ORIGIN,
  TIME_STEP,
  TIME_FIRST,
  TOTAL_ROWS,
  TOTALS
};
enum { LATER_INPUTS = HAS_AXES + 8, EARLY_FIELDS = 16 };
enum { WORDS = LATER_INPUTS + FIELDS - EARLY_FIELDS, STATE_VERSION = 4 };
_Static_assert(FERRY_AXIS_ROOM == 8 * sizeof(uint64_t), "a name has eight words");
static const uint64_t magic = 0x4c49434e45545346; /* "FSTENCIL" */

typedef union {
  uint64_t bits;
  double real;
} word;

static uint64_t hash_fields(uint64_t hash, const ferry_stencil *stencil) {
  for (int k = 0; k < stencil->field_count; k++)
    hash = ferry_hash_next(ferry_hash_text(hash, stencil->fields[k].name), stencil->fields[k].role);
  return hash;
}

run_description ferry_describe_stencil(const ferry_stencil *stencil) {
  run_description d = {.source_sum = stencil->source_sum};
  const int numbers[] = {stencil->axes, stencil->radius, stencil->stages,
                         stencil->type == FERRY_F32};
  for (int k = 0; k < 4; k++)
    d.declarations = ferry_hash_next(d.declarations, (uint64_t)numbers[k]);
  d.declarations = hash_fields(d.declarations, stencil);
  d.fields = hash_fields(
      ferry_hash_next(ferry_hash_next(0, (uint64_t)numbers[0]), (uint64_t)numbers[3]), stencil);
  for (int k = 0; k < stencil->parameter_count; k++) {
    d.declarations = ferry_hash_text(d.declarations, stencil->parameters[k].name);
    d.presets[k] = stencil->parameters[k].preset;
  }
  return d;
}

/* A fixed side is stored as 0. */
static uint64_t pack_sides(const ferry_side *sides) {
  uint64_t bits = 0;
  for (int side = 0; side < 6; side++)
    bits |= (uint64_t)(sides[side] == FERRY_FIXED ? 0 : sides[side]) << 8 * side;
  return bits;
}

static void unpack_sides(uint64_t bits, ferry_side *sides) {
  for (int side = 0; side < 6; side++, bits >>= 8)
    sides[side] = bits & 0xff ? (ferry_side)(bits & 0xff) : FERRY_FIXED;
}

/* To the file's order of bytes, or back. */
static void reorder(word *words) {
  for (int k = 0; k < WORDS; k++)
    if (k < AXIS_LIST || k >= HAS_AXES || (k - AXIS_LIST) % AXIS_WORDS < NAME)
      words[k].bits = htole64(words[k].bits);
}

static void encode_axis(const ferry_axis *axis, int place, word *words) {
  words[FLAGS].bits =
      (uint64_t)(axis->role | place << 8 | axis->has_values << 16 | axis->is_reversed << 17 |
                 axis->points_down << 18 | axis->is_f32 << 19);
  words[FIRST].real = axis->origin;
  words[STRIDE].real = axis->spacing;
  words[SLACK].real = axis->slack;
  memcpy(words + NAME, axis->name, sizeof axis->name);
  memcpy(words + UNITS, axis->units, sizeof axis->units);
}

static void decode_axes(const word *words, ferry_simulation *s) {
  ferry_coordinates *c = s->coordinates;
  int places = 0;
  for (int a = 0; a < 3 && s->saved.size[a]; a++, words += AXIS_WORDS) {
    uint64_t flags = words[FLAGS].bits;
    c->along[a] = (ferry_axis){.role = (char)(flags & 0x7f),
                               .has_values = flags >> 16 & 1,
                               .is_reversed = flags >> 17 & 1,
                               .points_down = flags >> 18 & 1,
                               .is_f32 = flags >> 19 & 1,
                               .size = s->saved.size[a],
                               .origin = words[FIRST].real,
                               .spacing = words[STRIDE].real,
                               .slack = words[SLACK].real};
    c->place[a] = (int)(flags >> 8 & 3);
    memcpy(c->along[a].name, words + NAME, FERRY_AXIS_ROOM - 1);
    memcpy(c->along[a].units, words + UNITS, FERRY_AXIS_ROOM - 1);
    snprintf(c->source[a], sizeof c->source[a], "the first run's input");
    places |= 1 << c->place[a];
  }
  c->has_order = places == (1 << s->stencil->axes) - 1;
}

static int word_of_input(int field) {
  return field < EARLY_FIELDS ? INPUTS + field : LATER_INPUTS + field - EARLY_FIELDS;
}

static void encode(const run_description *d, const ferry_coordinates *c, word *words) {
  const word first[WORDS] = {[MAGIC] = {magic},
                             [VERSION] = {(uint64_t)d->version},
                             [DECLARATIONS] = {d->declarations},
                             [SIDES] = {pack_sides(d->sides)},
                             [STEP] = {(uint64_t)d->step},
                             [SOURCES] = {d->sources},
                             [PROBES] = {d->probes},
                             [TRACES] = {d->traces},
                             [FIELD_LIST] = {d->fields},
                             [SOURCE_SUM] = {d->source_sum},
                             [PRESET_SIDES] = {pack_sides(d->preset_sides)},
                             [HAS_AXES] = {c->has_order},
                             [TIME_ORIGIN] = {.real = d->timing.origin},
                             [TIME_STEP] = {.real = d->timing.dt},
                             [TIME_FIRST] = {(uint64_t)d->timing.first},
                             [TOTAL_ROWS] = {(uint64_t)d->total_rows},
                             [TOTALS] = {d->totals}};
  memcpy(words, first, sizeof first);
  memcpy(words + SIZE, d->size, sizeof d->size);
  memcpy(words + PARAMETERS, d->parameters, sizeof d->parameters);
  memcpy(words + PRESETS, d->presets, sizeof d->presets);
  for (int k = 0; k < FIELDS; k++)
    words[word_of_input(k)].bits = d->inputs[k];
  memcpy(words + ORIGIN, d->origin, sizeof d->origin);
  memcpy(words + SPACING, d->spacing, sizeof d->spacing);
  for (ptrdiff_t a = 0; a < 3; a++)
    encode_axis(&c->along[a], c->place[a], words + AXIS_LIST + a * AXIS_WORDS);
  reorder(words);
}

/* What version 1 lacks stays as it is in `d`. */
static void decode(const word *words, run_description *d) {
  d->version = (int)words[VERSION].bits;
  d->declarations = words[DECLARATIONS].bits;
  d->fields = words[FIELD_LIST].bits;
  d->source_sum = words[SOURCE_SUM].bits;
  d->step = (int64_t)words[STEP].bits;
  d->sources = words[SOURCES].bits;
  d->probes = words[PROBES].bits;
  d->traces = words[TRACES].bits;
  d->timing = (ferry_step_times){words[TIME_ORIGIN].real, words[TIME_STEP].real,
                                 (int64_t)words[TIME_FIRST].bits};
  d->total_rows = (int64_t)words[TOTAL_ROWS].bits;
  d->totals = words[TOTALS].bits;
  unpack_sides(words[SIDES].bits, d->sides);
  memcpy(d->size, words + SIZE, sizeof d->size);
  memcpy(d->parameters, words + PARAMETERS, sizeof d->parameters);
  for (int k = 0; k < FIELDS; k++)
    d->inputs[k] = d->version == 1 ? NOT_RECORDED : words[word_of_input(k)].bits;
  if (d->version == 1)
    return;
  unpack_sides(words[PRESET_SIDES].bits, d->preset_sides);
  memcpy(d->presets, words + PRESETS, sizeof d->presets);
  memcpy(d->origin, words + ORIGIN, sizeof d->origin);
  memcpy(d->spacing, words + SPACING, sizeof d->spacing);
}

static int64_t state_bytes(int version) {
  static const int words[] = {[1] = PRESETS, AXIS_LIST, HAS_AXES, WORDS};
  return words[clamped(version, 1, STATE_VERSION)] * (int64_t)sizeof(word);
}

bool ferry_restart_describe(ferry_simulation *s, ferry_error *error) {
  const char *path = s->options.restart;
  word words[WORDS] = {0};
  if (!ferry_checkpoint_read_state(s->job, path, words, state_bytes(1), &(ferry_error){0}) &&
      !ferry_checkpoint_read_state(s->job, path, words, state_bytes(3), &(ferry_error){0}) &&
      !ferry_checkpoint_read_state(s->job, path, words, state_bytes(4), &(ferry_error){0}) &&
      !ferry_checkpoint_read_state(s->job, path, words, state_bytes(2), error))
    return false;
  reorder(words);
  if (words[MAGIC].bits != magic || words[VERSION].bits > STATE_VERSION)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "%s is the checkpoint of another program, or of a later Ferry.", path);
  s->saved = s->own;
  decode(words, &s->saved);
  if (s->saved.version == 3 || words[HAS_AXES].bits)
    decode_axes(words + AXIS_LIST, s);
  s->own.step = s->saved.step;
  return true;
}

static ferry_checkpoint contents_of(const ferry_simulation *s, ferry_field **fields, word *words,
                                    int version) {
  int count = 0;
  for (int k = 0; k < s->stencil->field_count; k++)
    if (s->stencil->fields[k].role != FERRY_TEMPORARY)
      fields[count++] = ferry_stepper_field(s->stepper, k);
  return (ferry_checkpoint){fields, count, words, state_bytes(version)};
}

bool ferry_restart_load(ferry_simulation *s, ferry_error *error) {
  ferry_field *fields[FIELDS];
  word words[WORDS] = {0};
  ferry_checkpoint contents = contents_of(s, fields, words, s->saved.version);
  return ferry_checkpoint_read(s->options.restart, &contents, error) &&
         (le64toh(words[STEP].bits) == (uint64_t)s->saved.step ||
          ferry_fail(error, FERRY_BAD_INPUT, "%s was replaced while it was being read. Try again.",
                     s->options.restart));
}

bool ferry_simulation_save(ferry_simulation *s, ferry_error *error) {
  run_description now = s->own;
  now.timing = s->facts.stepper->timing;
  now.total_rows = s->totals.rows;
  now.totals = s->totals.hash;
  bool is_long = s->stencil->field_count > EARLY_FIELDS || s->stencil->time || now.total_rows;
  now.version = is_long ? 4 : s->coordinates->has_order ? 3 : 2;
  now.step = present_step(s);
  now.sources = s->signals.hash;
  now.traces = s->traces.hash;
  ferry_field *fields[FIELDS];
  word words[WORDS];
  encode(&now, s->coordinates, words);
  ferry_checkpoint contents = contents_of(s, fields, words, now.version);
  return ferry_run_write_checkpoint(s->run, &contents, error);
}
