#include "state.h"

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

/* Every rank fills the same side of its border, from ever more distant ranks. No share between
 * two others is smaller than n / ranks, or empty. */
static void fill_border(const pipeline_plan *plan, int array, bool after, char *border) {
  const ferry_job *job = plan->job;
  int rank = ferry_job_rank(job), ranks = ferry_job_ranks(job);
  int64_t neighbours = plan->arrays[array].given->neighbours;
  int64_t size = plan->arrays[array].element_size;
  ferry_chunks shares = ferry_chunks_of_count((ferry_range){0, plan->given->n}, ranks);
  ferry_range needed = border_of(plan->share, neighbours, after);
  int64_t farthest = groups_of(neighbours, greater(plan->given->n / ranks, 1));
  for (int distance = 1; distance < ranks && distance <= farthest; distance++) {
    int from = rank + (after ? distance : -distance), to = 2 * rank - from;
    ferry_range take = common_part(needed, ferry_chunk(shares, from));
    ferry_range give =
        common_part(border_of(ferry_chunk(shares, to), neighbours, after), plan->share);
    send_and_receive(
        job, give.size ? ferry_storage_address(plan, array, give.begin) : NULL, give.size * size,
        to, take.size ? border + (take.begin - needed.begin) * size : NULL, take.size * size, from);
  }
}

bool ferry_borders_fetch(pipeline_borders *borders, const pipeline_plan *plan, ferry_error *error) {
  for (int k = 0; k < plan->array_count; k++) {
    const planned_array *a = &plan->arrays[k];
    if (a->given->neighbours && !a->given->input)
      borders->elements[k] =
          ferry_allocate(2 * a->given->neighbours, (size_t)a->element_size, error);
  }
  if (!ferry_job_agree(plan->job, error))
    return false;
  for (int k = 0; k < plan->array_count; k++)
    if (borders->elements[k]) {
      const planned_array *a = &plan->arrays[k];
      fill_border(plan, k, false, borders->elements[k]);
      fill_border(plan, k, true, borders->elements[k] + a->given->neighbours * a->element_size);
    }
  return true;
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

bool ferry_storage_load(const pipeline_plan *plan, const pipeline_borders *borders, int array,
                        ferry_range range, char *to, ferry_error *error) {
  const planned_array *a = &plan->arrays[array];
  int64_t size = a->element_size, neighbours = a->given->neighbours;
  if (a->given->input) {
    ferry_range stored = common_part(range, (ferry_range){0, plan->given->n});
    if (stored.size < range.size)
      memset(to, 0, (size_t)(range.size * size));
    return transfer_file(a, false, stored, to + (stored.begin - range.begin) * size, error);
  }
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
