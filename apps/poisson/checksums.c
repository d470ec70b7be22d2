/* What tells one problem's inputs from another's. The solver may ask for a value twice, and on two
 * ranks, so the sums have a pass of their own in which each value counts once. */
#include "poisson.h"

#include "common/common.h"

enum { BAND = 1 << 19 }; /* values */

typedef struct {
  run_state *run;
  int input;
  double *values, *fixed; /* a band of the input, and for --initial one of --fixed */
  value_taker *take;      /* unless NULL, it gets the values in place of the checksums */
  void *context;
} reader;

/* This rank's entries of an input: the last face and the sides go to the ranks that reach them. */
static ferry_box entries_of(const run_state *run, int k) {
  ferry_box box = *ferry_grid_describe(run->facts->grid)->share;
  const int64_t *size = run->options.size;
  int longer = run->inputs[k].longer;
  if (longer >= 0 && box.high[longer] == size[longer] && box_extent(box, longer) > 0)
    box.high[longer]++;
  if (k >= SIDE) {
    int axis = (k - SIDE) / 2;
    int64_t at = (k - SIDE) % 2 ? size[axis] - 1 : 0;
    bool reaches = box.low[axis] <= at && at < box.high[axis];
    box.low[axis] = at;
    box.high[axis] = at + reaches;
  }
  return box;
}

/* In the file, in C order. */
static int64_t index_of(const input *in, const int64_t *at) {
  const int64_t *size = ferry_array_shape(in->file)->size;
  int64_t index = 0;
  for (int k = 0; k < in->rank; k++)
    index = index * size[k] + at[in->axes[in->rank - 1 - k]];
  return index;
}

/* Zeros add nothing, so that a file of them equals none. */
static uint64_t term(int64_t index, double value) {
  return value != 0 ? ferry_hash_at(index, ferry_bits_of(value)) : 0;
}

static void add_value(const reader *r, const int64_t *at, int64_t offset) {
  checksums *sums = &r->run->sums;
  int64_t index = index_of(&r->run->inputs[r->input], at);
  double value = r->values[offset];
  sums->whole[r->input] += term(index, value);
  if (r->input == SOURCE && role_of(r->run, at) == INSIDE)
    sums->source += term(index, value);
  if (r->input == INITIAL && (r->fixed[offset] != 0 || role_of(r->run, at) == HELD_AT_INITIAL)) {
    sums->given_held += term(index, value);
    sums->held += term(index, r->run->options.type == FERRY_F32 ? (float)value : value);
  }
}

static void add_band(const reader *r, ferry_box band, ferry_error *error) {
  input *inputs = r->run->inputs;
  input_read(&inputs[r->input], band, r->values, error);
  if (r->input == INITIAL && inputs[FIXED].file)
    input_read(&inputs[FIXED], band, r->fixed, error);
  int64_t at[3], offset = 0;
  for (at[2] = band.low[2]; at[2] < band.high[2] && !error->status; at[2]++)
    for (at[1] = band.low[1]; at[1] < band.high[1]; at[1]++)
      for (at[0] = band.low[0]; at[0] < band.high[0]; at[0]++)
        if (r->take)
          r->take(r->context, r->values[offset++]);
        else
          add_value(r, at, offset++);
}

static int64_t lesser_of(int64_t a, int64_t b) {
  return a < b ? a : b;
}

static void add_box(const reader *r, ferry_box box, ferry_error *error) {
  int64_t step[3], room = BAND, at[3];
  if (box_values(box) == 0)
    return;
  for (int axis = 0; axis < 3; axis++) {
    step[axis] = lesser_of(room, box_extent(box, axis));
    room /= step[axis];
  }
  for (at[2] = box.low[2]; at[2] < box.high[2]; at[2] += step[2])
    for (at[1] = box.low[1]; at[1] < box.high[1]; at[1] += step[1])
      for (at[0] = box.low[0]; at[0] < box.high[0] && !error->status; at[0] += step[0]) {
        ferry_box band = {{at[0], at[1], at[2]}};
        for (int axis = 0; axis < 3; axis++)
          band.high[axis] = lesser_of(at[axis] + step[axis], box.high[axis]);
        add_band(r, band, error);
      }
}

bool checksums_take(run_state *run, ferry_error *error) {
  double *buffers = allocate(2, BAND * sizeof *buffers, error);
  for (int k = 0; buffers && k < INPUTS; k++)
    if (run->inputs[k].file)
      add_box(&(reader){run, k, buffers, buffers + BAND}, entries_of(run, k), error);
  free(buffers);
  ferry_job_combine(run->job, &run->sums, sizeof run->sums / sizeof(uint64_t), MPI_UINT64_T,
                    MPI_SUM);
  return ferry_job_agree(run->job, error);
}

void input_visit(run_state *run, int k, value_taker *take, void *context, ferry_error *error) {
  double *buffers = allocate(2, BAND * sizeof *buffers, error);
  if (buffers)
    add_box(&(reader){run, k, buffers, buffers + BAND, take, context}, entries_of(run, k), error);
  free(buffers);
}
