/* Writes the timeline in the Trace Event format, with a process per rank and a thread per worker.
 */
#include "state.h"

#include "files/files.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static bool add_name(json_t *events, const char *kind, const traced_slice *slice, json_t *name) {
  return json_array_append_new(events, json_pack("{ss ss si si s{so}}", "name", kind, "ph", "M",
                                                 "pid", slice->rank, "tid", slice->worker + 1,
                                                 "args", "name", name)) == 0;
}

static bool add_slice(json_t *events, const traced_slice *slice) {
  bool whole = true;
  for (int stage = 0; stage < FERRY_STAGES; stage++) {
    /* Whole microseconds, so that rounding cannot make one stage seem to overlap the next. */
    json_int_t start = (json_int_t)(1e6 * slice->times[stage]);
    json_int_t end = (json_int_t)(1e6 * slice->times[stage + 1]);
    whole &=
        json_array_append_new(events, json_pack("{ss ss si si sI sI s{si sI sI}}", "name",
                                                ferry_stage_names[stage], "ph", "X", "pid",
                                                slice->rank, "tid", slice->worker + 1, "ts", start,
                                                "dur", end - start, "args", "device", slice->device,
                                                "begin", (json_int_t)slice->elements.begin, "size",
                                                (json_int_t)slice->elements.size)) == 0;
  }
  return whole;
}

/* The slices are in rank order. Returns the file's text, for free(), or NULL. */
static char *format_trace(const traced_slice *slices, int count, const char *backend) {
  json_t *events = json_array();
  int named_by[FERRY_MOST_DEVICES * FERRY_MOST_DEPTH] = {0}; /* the last rank, plus one */
  bool whole = true;
  for (const traced_slice *slice = slices; slice < slices + count; slice++) {
    if (slice == slices || slice->rank != slice[-1].rank)
      whole &= add_name(events, "process_name", slice, json_sprintf("rank %d", slice->rank));
    if (named_by[slice->worker] != slice->rank + 1)
      whole &=
          add_name(events, "thread_name", slice,
                   json_sprintf("%s device %d, worker %d", backend, slice->device, slice->worker));
    named_by[slice->worker] = slice->rank + 1;
    whole &= add_slice(events, slice);
  }
  json_t *document = json_pack("{so ss}", "traceEvents", events, "displayTimeUnit", "ms");
  char *text = whole ? json_dumps(document, JSON_COMPACT) : NULL;
  json_decref(document);
  return text;
}

bool ferry_timeline_write(const pipeline_timeline *timeline, const pipeline_plan *plan,
                          ferry_error *error) {
  const ferry_job *job = plan->job;
  void *all;
  int count;
  if (ferry_gather(job, timeline->traced, timeline->traced_count, sizeof(traced_slice), &all,
                   &count, error) &&
      ferry_job_rank(job) == 0) {
    char *text = format_trace(all, count, plan->on_host ? "host" : ferry_job_backend(job));
    ferry_draft draft;
    if (!text)
      ferry_error_set(error, FERRY_CANNOT_RUN, "there was no memory for the trace.");
    else if (ferry_draft_write(&draft, plan->given->trace, text, (int64_t)strlen(text), error))
      ferry_draft_publish(&draft, error);
    if (plan->slices > FERRY_TRACED_SLICES)
      ferry_job_notice(job, "the trace holds each rank's first %d slices.", FERRY_TRACED_SLICES);
    free(text);
  }
  free(all);
  return ferry_job_agree(job, error);
}
