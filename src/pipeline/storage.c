#include "state.h"

#include "ferry/buffer.h"
#include "files/files.h"

#include <stdlib.h>
#include <string.h>

static ferry_range common_part(ferry_range a, ferry_range b) {
  int64_t begin = a.begin > b.begin ? a.begin : b.begin;
  int64_t end = a.begin + a.size < b.begin + b.size ? a.begin + a.size : b.begin + b.size;
  return (ferry_range){begin, end > begin ? end - begin : 0};
}

static ferry_range border_of(ferry_range share, int64_t neighbours, bool after) {
  return (ferry_range){after ? share.begin + share.size : share.begin - neighbours,
                       share.size ? neighbours : 0};
}

char *ferry_storage_address(const pipeline_plan *plan, int array, int64_t index) {
  const planned_array *a = &plan->arrays[array];
  return (char *)a->given->data + (index - plan->share.begin) * a->element_size;
}

/* Sends one stretch and receives another, in pieces that MPI can count. */
static void send_and_receive(const ferry_job *job, const char *out, int64_t out_bytes, int to,
                             char *in, int64_t in_bytes, int from) {
  ferry_chunks sent = ferry_chunks_of_size((ferry_range){0, out_bytes}, FERRY_LONGEST_MESSAGE);
  ferry_chunks received = ferry_chunks_of_size((ferry_range){0, in_bytes}, FERRY_LONGEST_MESSAGE);
  for (int64_t k = 0; k < sent.count || k < received.count; k++) {
    ferry_range give = ferry_chunk(sent, k), take = ferry_chunk(received, k);
    MPI_Request requests[2];
    int count = 0;
    if (take.size)
      MPI_Irecv(in + take.begin, (int)take.size, MPI_BYTE, from, FERRY_BORDER_TAG,
                ferry_job_private_comm(job), &requests[count++]);
    if (give.size)
      MPI_Isend(out + give.begin, (int)give.size, MPI_BYTE, to, FERRY_BORDER_TAG,
                ferry_job_private_comm(job), &requests[count++]);
    ferry_wait_all(job, count, requests);
  }
}

/* Rounds down, also below zero. */
static int64_t period_of(int64_t index, int64_t length) {
  return index >= 0 ? index / length : -groups_of(-index, length);
}

/* Beyond the ends, the ranks of a periodic array repeat, with their shares n further on. */
static ferry_range share_of(const pipeline_plan *plan, bool periodic, int64_t rank, int *owner) {
  int ranks = ferry_job_ranks(plan->job);
  int64_t period = period_of(rank, ranks);
  *owner = (int)(rank - period * ranks);
  ferry_range share =
      ferry_chunk(ferry_chunks_of_count((ferry_range){0, plan->given->n}, ranks), *owner);
  return (ferry_range){share.begin + period * plan->given->n, period && !periodic ? 0 : share.size};
}

/* Every rank fills the same side of its border, from ever more distant ranks. No share is smaller
 * than n / ranks, and only those after the last element are empty. */
static void fill_border(const pipeline_plan *plan, int array, bool after, char *border) {
  const ferry_job *job = plan->job;
  const ferry_pipeline_array *given = plan->arrays[array].given;
  int rank = ferry_job_rank(job), ranks = ferry_job_ranks(job), from, to;
  int64_t n = plan->given->n, neighbours = given->neighbours,
          size = plan->arrays[array].element_size;
  ferry_range needed = border_of(plan->share, neighbours, after);
  int64_t farthest = n >= ranks ? groups_of(neighbours, n / ranks)
                     : n        ? groups_of(neighbours, n) * ranks
                                : 0;
  for (int64_t distance = 1; distance <= farthest && (distance < ranks || given->periodic);
       distance++) {
    int64_t step = after ? distance : -distance;
    ferry_range take = common_part(needed, share_of(plan, given->periodic, rank + step, &from));
    ferry_range give =
        common_part(border_of(share_of(plan, given->periodic, rank - step, &to), neighbours, after),
                    plan->share);
    send_and_receive(
        job, give.size ? ferry_storage_address(plan, array, give.begin) : NULL, give.size * size,
        to, take.size ? border + (take.begin - needed.begin) * size : NULL, take.size * size, from);
  }
}

/* At every call, because any device of any rank may have changed them since the last. */
static void renew_neighbours(const pipeline_plan *plan, const pipeline_borders *borders, int array,
                             ferry_error *error) {
  const planned_array *a = &plan->arrays[array];
  int64_t bytes = a->given->neighbours * a->element_size;
  char *values = ferry_allocate(bytes, 1, error);
  for (int side = 0; side < 2 * plan->parts && !error->status; side++) {
    int device = side / 2;
    ferry_range range =
        border_of(part_of(plan->share, plan->parts, device), a->given->neighbours, side % 2);
    if (ferry_storage_load(plan, borders, array, range, values, error))
      ferry_copy_to_device(&plan->devices[device],
                           ferry_resident_on_device(a->resident, device, range.begin), values,
                           bytes, error);
  }
  free(values);
}

bool ferry_borders_fetch(pipeline_borders *borders, const pipeline_plan *plan, ferry_error *error) {
  for (int k = 0; k < plan->array_count; k++) {
    const planned_array *a = &plan->arrays[k];
    if (a->given->neighbours && !a->given->input)
      borders->elements[k] =
          ferry_allocate(2 * a->given->neighbours, (size_t)a->element_size, error);
    if (a->given->neighbours && a->resident)
      ferry_resident_fetch_edges(a, error);
  }
  if (!ferry_job_agree(plan->job, error))
    return false;
  bool any = false;
  for (int k = 0; k < plan->array_count; k++) {
    const planned_array *a = &plan->arrays[k];
    if (borders->elements[k]) {
      fill_border(plan, k, false, borders->elements[k]);
      fill_border(plan, k, true, borders->elements[k] + a->given->neighbours * a->element_size);
    }
    if (a->given->neighbours && a->resident && !a->loading)
      renew_neighbours(plan, borders, k, error);
    any |= a->given->neighbours > 0;
  }
  return !any || ferry_job_agree(plan->job, error);
}

void ferry_borders_free(pipeline_borders *borders) {
  for (int k = 0; k < FERRY_MOST_ARRAYS; k++)
    free(borders->elements[k]);
}

/* A stretch of a file's values is the end of a row, whole rows, and the start of a row. */
static bool transfer_file(const planned_array *a, bool writing, ferry_range elements, char *memory,
                          ferry_error *error) {
  const ferry_array_file *file = writing ? a->given->output : a->given->input;
  int64_t value_size = ferry_element_of(a->given->type).size, columns = ferry_array_columns(file);
  int64_t at = elements.begin * (a->element_size / value_size);
  for (int64_t left = elements.size * (a->element_size / value_size); left > 0;) {
    ferry_block block = {{at / columns, left / columns}, {0, columns}};
    if (at % columns != 0 || left < columns)
      block = (ferry_block){{at / columns, 1},
                            common_part((ferry_range){at % columns, left}, block.columns)};
    if (!(writing ? ferry_array_write(file, block, memory, error)
                  : ferry_array_read(file, block, a->given->type, memory, error)))
      return false;
    int64_t done = block.rows.size * block.columns.size;
    memory += done * value_size;
    at += done;
    left -= done;
  }
  return true;
}

/* Copies what `source`, which holds the elements `held`, has of `range`. */
static void copy_common(ferry_range range, char *to, ferry_range held, const char *source,
                        int64_t size) {
  ferry_range part = common_part(range, held);
  if (part.size)
    memcpy(to + (part.begin - range.begin) * size, source + (part.begin - held.begin) * size,
           (size_t)(part.size * size));
}

static bool load_from_file(const planned_array *a, int64_t n, ferry_range range, char *to,
                           ferry_error *error) {
  for (int64_t at = range.begin; at < range.begin + range.size && !error->status;) {
    int64_t period = period_of(at, n), first = at - period * n;
    int64_t count = lesser(n - first, range.begin + range.size - at);
    char *memory = to + (at - range.begin) * a->element_size;
    if (period == 0 || a->given->periodic)
      transfer_file(a, false, (ferry_range){first, count}, memory, error);
    else
      memset(memory, 0, (size_t)(count * a->element_size));
    at += count;
  }
  return !error->status;
}

bool ferry_storage_load(const pipeline_plan *plan, const pipeline_borders *borders, int array,
                        ferry_range range, char *to, ferry_error *error) {
  const planned_array *a = &plan->arrays[array];
  int64_t size = a->element_size, neighbours = a->given->neighbours;
  if (a->given->input)
    return load_from_file(a, plan->given->n, range, to, error);
  const char *border = borders->elements[array];
  copy_common(range, to, plan->share, a->given->data, size);
  if (border) {
    copy_common(range, to, border_of(plan->share, neighbours, false), border, size);
    copy_common(range, to, border_of(plan->share, neighbours, true), border + neighbours * size,
                size);
  }
  return true;
}

bool ferry_storage_store(const pipeline_plan *plan, int array, ferry_range range, const char *from,
                         ferry_error *error) {
  const planned_array *a = &plan->arrays[array];
  if (a->given->output)
    return transfer_file(a, true, range, (char *)from, error);
  memcpy(ferry_storage_address(plan, array, range.begin), from,
         (size_t)(range.size * a->element_size));
  return true;
}
