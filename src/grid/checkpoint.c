/* A checkpoint is a .npy file of the fields, and then a trailer; docs/checkpoint-format.md
 * specifies it. */
#include "ferry/checkpoint.h"

#include "base/hash.h"
#include "files/files.h"
#include "grid.h"

#include <endian.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FORMAT_VERSION = 3, FIRST_WITH_RECORDS = 3, WORD = sizeof(uint64_t) };
static const uint64_t magic = 0x504b435952524546; /* "FERRYCKP" */

/* The trailer's little-endian words. The state follows these, and then the two checksums. */
enum { MAGIC, VERSION, FIELDS, SINGLES, NX, NY, NZ, STATE_BYTES, HEAD_WORDS };
enum { MOST_WORDS = HEAD_WORDS + FERRY_MOST_STATE_BYTES / WORD + 2 + FERRY_MOST_RECORD_WORDS + 2 };

/* Version 1 held one field of two axes, and the state of ferry-poisson straight after its version.
 */
enum { OLD_NX = 2, OLD_NY, OLD_VALUE_BYTES };
enum { OLD_STATE_BYTES = 96 };

typedef struct {
  ferry_array_file *file;
  uint64_t head[HEAD_WORDS]; /* in this machine's order, and as of the present version */
  uint64_t *words;           /* as stored */
  int64_t count;
  const void *state;
} trailer;

static uint64_t sum_of(const uint64_t *stored, int64_t count) {
  uint64_t sum = 0;
  for (int64_t k = 0; k < count; k++)
    sum += ferry_hash_at(k, le64toh(stored[k]));
  return sum;
}

static ferry_shape shape_of(const uint64_t *head) {
  ferry_shape shape = {0};
  if (head[FIELDS] > 1)
    shape.size[shape.axes++] = (int64_t)head[FIELDS];
  for (int word = NZ; word >= NX; word--)
    if (head[word])
      shape.size[shape.axes++] = (int64_t)head[word];
  return shape;
}

static bool check_state(const void *state, int64_t bytes, ferry_error *error) {
  return (bytes >= 0 && bytes <= FERRY_MOST_STATE_BYTES && (state || !bytes)) ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "a checkpoint's state is NULL, or its %" PRId64 " bytes are not from 0 to %d.",
                    bytes, FERRY_MOST_STATE_BYTES);
}

static bool describe(const ferry_checkpoint *c, uint64_t *head, ferry_error *error) {
  if (c->field_count < 1 || c->field_count > FERRY_MOST_FIELDS)
    return ferry_fail(error, FERRY_BAD_INPUT, "a checkpoint takes 1 to %d fields, not %d.",
                      FERRY_MOST_FIELDS, c->field_count);
  for (int k = 0; k < c->field_count; k++) {
    if (!c->fields[k] || c->fields[k]->grid != c->fields[0]->grid)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "field %d of a checkpoint is NULL, or on another grid than field 0.", k);
    head[SINGLES] |= (uint64_t)(c->fields[k]->type == FERRY_F32) << k;
  }
  head[MAGIC] = magic;
  head[VERSION] = FORMAT_VERSION;
  head[FIELDS] = (uint64_t)c->field_count;
  for (int a = 0; a < AXES; a++)
    head[NX + a] = (uint64_t)c->fields[0]->grid->options.size[a];
  head[STATE_BYTES] = (uint64_t)c->state_bytes;
  return true;
}

typedef struct {
  const ferry_checkpoint *checkpoint;
  ferry_array_file *file;
  bool writing;
  ferry_type type;
  int field;
  uint64_t sum;
} field_stream;

static uint64_t band_sum(const field_stream *s, ferry_box band, const void *values) {
  const ferry_grid *grid = s->checkpoint->fields[0]->grid;
  const grid_axis *axes = grid->decomposition.axes;
  int64_t width = box_size(band, 0), height = box_size(band, 1);
  uint64_t sum = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(ferry_job_node(grid->job)->threads)
  for (int64_t row = 0; row < height * box_size(band, 2); row++) {
    int64_t plane = s->field * axes[2].points + band.low[2] + row / height;
    int64_t first =
        (plane * axes[1].points + band.low[1] + row % height) * axes[0].points + band.low[0];
    for (int64_t x = 0; x < width; x++)
      sum += ferry_hash_at(first + x, ferry_bits_of(value_at(values, s->type, row * width + x)));
  }
  return sum;
}

static void move_band(void *context, ferry_box band, void *values, ferry_error *error) {
  field_stream *s = context;
  ferry_range ranges[1 + AXES] = {{s->field, 1}};
  ferry_box_ranges(band, s->checkpoint->fields[0]->grid->axes,
                   ranges + (s->checkpoint->field_count > 1));
  if (s->writing ? ferry_array_write_box(s->file, ranges, values, error)
                 : ferry_array_read_box(s->file, ranges, s->type, values, error))
    s->sum += band_sum(s, band, values);
}

static ferry_type stored_type(const ferry_checkpoint *c) {
  for (int k = 0; k < c->field_count; k++)
    if (c->fields[k]->type == FERRY_F64)
      return FERRY_F64;
  return FERRY_F32;
}

/* Collective. Returns the checksum of all values. */
static uint64_t move_fields(const ferry_checkpoint *c, ferry_array_file *file, bool writing,
                            ferry_error *error) {
  field_stream s = {.checkpoint = c, .file = file, .writing = writing, .type = stored_type(c)};
  for (; s.field < c->field_count; s.field++)
    if (writing)
      ferry_field_visit(c->fields[s.field], s.type, move_band, &s, error);
    else
      ferry_field_fill(c->fields[s.field], s.type, move_band, &s, error);
  ferry_job_combine(c->fields[0]->grid->job, &s.sum, 1, MPI_UINT64_T, MPI_SUM);
  return s.sum;
}

/* Their count, their words, and the checksum of both. Returns how many words that makes. */
static int64_t store_records(const ferry_records *records, uint64_t *stored) {
  stored[0] = htole64((uint64_t)records->count);
  for (int k = 0; k < records->count; k++)
    stored[1 + k] = htole64(records->words[k]);
  stored[1 + records->count] = htole64(sum_of(stored, 1 + records->count));
  return records->count + 2;
}

static void write_trailer(trailer *t, uint64_t field_sum, const ferry_records *records,
                          ferry_error *error) {
  t->count = HEAD_WORDS + groups_of((int64_t)t->head[STATE_BYTES], WORD) + 2;
  if (!(t->words = ferry_allocate(t->count + FERRY_MOST_RECORD_WORDS + 2, WORD, error)))
    return;
  for (int k = 0; k < HEAD_WORDS; k++)
    t->words[k] = htole64(t->head[k]);
  if (t->state)
    memcpy(t->words + HEAD_WORDS, t->state, t->head[STATE_BYTES]);
  t->words[t->count - 2] = htole64(field_sum);
  t->words[t->count - 1] = htole64(sum_of(t->words, t->count - 1));
  int64_t count = t->count + (records ? store_records(records, t->words + t->count) : 0);
  ferry_array_write_trailer(t->file, t->words, count * WORD, error);
}

static bool close_trailer(trailer *t, const ferry_error *error) {
  ferry_array_close(t->file);
  free(t->words);
  return !error->status;
}

bool ferry_checkpoint_write(const char *path, const ferry_checkpoint *checkpoint,
                            ferry_error *error) {
  return ferry_checkpoint_write_with(path, checkpoint, NULL, error);
}

bool ferry_checkpoint_write_with(const char *path, const ferry_checkpoint *checkpoint,
                                 const ferry_records *records, ferry_error *error) {
  trailer t = {.state = checkpoint->state};
  if (!describe(checkpoint, t.head, error) || !ferry_check_checkpoint_path(path, error))
    return false;
  const ferry_job *job = checkpoint->fields[0]->grid->job;
  ferry_shape shape = shape_of(t.head);
  check_state(checkpoint->state, checkpoint->state_bytes, error);
  if (!(t.file = ferry_array_create(job, path, stored_type(checkpoint), &shape, error)))
    return false;
  uint64_t sum = move_fields(checkpoint, t.file, true, error);
  if (ferry_job_rank(job) == 0 && !error->status)
    write_trailer(&t, sum, records, error);
  ferry_array_commit(t.file, error);
  return close_trailer(&t, error);
}

static bool refuse_damage(const char *path, const char *sign, ferry_error *error) {
  return ferry_fail(error, FERRY_BAD_INPUT, "the checkpoint %s is damaged: %s.", path, sign);
}

/* Returns how many words lie before the state. */
static int read_head(trailer *t) {
  for (int k = 0; k < HEAD_WORDS; k++)
    t->head[k] = le64toh(t->words[k]);
  if (t->head[VERSION] != 1)
    return HEAD_WORDS;
  uint64_t now[HEAD_WORDS] = {[MAGIC] = t->head[MAGIC],
                              [FIELDS] = 1,
                              [SINGLES] = t->head[OLD_VALUE_BYTES] == sizeof(float),
                              [NX] = t->head[OLD_NX],
                              [NY] = t->head[OLD_NY],
                              [STATE_BYTES] = OLD_STATE_BYTES};
  memcpy(t->head, now, sizeof now);
  return OLD_NX;
}

static bool open_trailer(trailer *t, const char *path, ferry_error *error) {
  if (!(t->file = ferry_array_open(path, error)) ||
      !(t->words = ferry_allocate(MOST_WORDS, WORD, error)))
    return false;
  int64_t bytes = ferry_array_read_trailer(t->file, t->words, (int64_t)MOST_WORDS * WORD);
  int before_state = read_head(t);
  if (bytes == 0)
    return ferry_fail(error, FERRY_BAD_INPUT, "%s is a plain array, not a checkpoint.", path);
  if (t->head[MAGIC] == magic && t->head[VERSION] > FORMAT_VERSION)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "%s has checkpoint format version %" PRIu64
                      ", and this Ferry reads up to %d. "
                      "Use a later Ferry, unless the file is damaged.",
                      path, t->head[VERSION], FORMAT_VERSION);
  uint64_t stored_bytes = t->head[STATE_BYTES];
  t->state = t->words + before_state;
  if (stored_bytes <= FERRY_MOST_STATE_BYTES)
    t->count = before_state + groups_of((int64_t)stored_bytes, WORD) + 2;
  bool may_go_on = t->count && t->head[VERSION] >= FIRST_WITH_RECORDS;
  if (may_go_on ? bytes < t->count * WORD : bytes != t->count * WORD)
    return refuse_damage(path, "its trailer has the wrong length", error);
  if (t->head[MAGIC] != magic || le64toh(t->words[t->count - 1]) != sum_of(t->words, t->count - 1))
    return refuse_damage(path, "its trailer fails its checksum", error);
  ferry_shape shape = shape_of(t->head);
  return ferry_shapes_match(&shape, ferry_array_shape(t->file)) ||
         refuse_damage(path, "its header and its trailer differ", error);
}

static bool read_trailer(trailer *t, const char *path, int64_t state_bytes, ferry_error *error) {
  if (!open_trailer(t, path, error))
    return false;
  return t->head[STATE_BYTES] == (uint64_t)state_bytes ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "the checkpoint %s has %" PRIu64 " bytes of state, not %" PRId64
                    ". Did another program write it?",
                    path, t->head[STATE_BYTES], state_bytes);
}

bool ferry_checkpoint_read_state(const ferry_job *job, const char *path, void *state,
                                 int64_t state_bytes, ferry_error *error) {
  trailer t = {0};
  bool read = check_state(state, state_bytes, error) && read_trailer(&t, path, state_bytes, error);
  if (ferry_job_agree(job, error) && read && state)
    memcpy(state, t.state, (size_t)state_bytes);
  return close_trailer(&t, error);
}

static void check_same_fields(const char *path, const uint64_t *stored, const uint64_t *wanted,
                              ferry_error *error) {
  ferry_shape has = shape_of(stored), needs = shape_of(wanted);
  if (stored[FIELDS] != wanted[FIELDS] || !ferry_shapes_match(&has, &needs))
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "the checkpoint %s has %" PRIu64 " field(s) in the shape %s, and this run has "
                    "%" PRIu64 " in the shape %s.",
                    path, stored[FIELDS], ferry_describe_shape(&has).text, wanted[FIELDS],
                    ferry_describe_shape(&needs).text);
  else if (stored[SINGLES] != wanted[SINGLES])
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "field %d of the checkpoint %s has another precision than this run's.",
                    __builtin_ctzll(stored[SINGLES] ^ wanted[SINGLES]), path);
}

bool ferry_checkpoint_read(const char *path, const ferry_checkpoint *checkpoint,
                           ferry_error *error) {
  uint64_t wanted[HEAD_WORDS] = {0};
  if (!describe(checkpoint, wanted, error))
    return false;
  trailer t = {0};
  bool read = check_state(checkpoint->state, checkpoint->state_bytes, error) &&
              read_trailer(&t, path, checkpoint->state_bytes, error);
  if (read)
    check_same_fields(path, t.head, wanted, error);
  uint64_t sum = move_fields(checkpoint, t.file, false, error);
  if (read && !error->status && sum != le64toh(t.words[t.count - 2]))
    refuse_damage(path, "a field fails its checksum", error);
  if (ferry_job_agree(checkpoint->fields[0]->grid->job, error) && read && checkpoint->state)
    memcpy(checkpoint->state, t.state, (size_t)checkpoint->state_bytes);
  return close_trailer(&t, error);
}

bool ferry_is_checkpoint(const char *path) {
  trailer t = {0};
  ferry_error error = {0};
  open_trailer(&t, path, &error);
  return close_trailer(&t, &error);
}

bool ferry_checkpoint_read_records(const char *path, ferry_records *records) {
  trailer t = {0};
  ferry_error error = {0};
  const uint64_t *stored = open_trailer(&t, path, &error) ? t.words + t.count : NULL;
  int count = stored && le64toh(*stored) <= FERRY_MOST_RECORD_WORDS ? (int)le64toh(*stored) : -1;
  bool is_whole = count >= 0 && le64toh(stored[1 + count]) == sum_of(stored, 1 + count);
  records->count = is_whole ? count : 0;
  for (int k = 0; k < records->count; k++)
    records->words[k] = le64toh(stored[1 + k]);
  close_trailer(&t, &error);
  return is_whole;
}

void ferry_checkpoint_replace_records(const char *path, const ferry_records *records) {
  trailer t = {0};
  ferry_error error = {0};
  bool has_room = open_trailer(&t, path, &error) && t.head[VERSION] >= FIRST_WITH_RECORDS;
  int descriptor = has_room ? open(path, O_WRONLY | O_CLOEXEC) : -1;
  if (descriptor >= 0) {
    size_t bytes = (size_t)store_records(records, t.words) * WORD;
    (void)!pwrite(descriptor, t.words, bytes, ferry_array_end(t.file) + t.count * WORD);
    close(descriptor);
  }
  close_trailer(&t, &error);
}
