/* What a job can be asked, without involving another rank. */
#include "state.h"

#include "base/config.h"
#include "ferry/timer.h"

#include <stdarg.h>
#include <stdio.h>

int ferry_job_rank(const ferry_job *job) {
  return job->rank;
}

int ferry_job_ranks(const ferry_job *job) {
  return job->ranks;
}

MPI_Comm ferry_job_comm(const ferry_job *job) {
  return job->given_comm;
}

ferry_range ferry_job_share(const ferry_job *job, int64_t n) {
  return ferry_chunk(ferry_chunks_of_count((ferry_range){0, n}, job->ranks), job->rank);
}

int ferry_job_device_count(const ferry_job *job) {
  return job->device_count;
}

int ferry_job_device_count_of(const ferry_job *job, int rank) {
  return job->device_counts ? job->device_counts[rank] : job->device_count;
}

const ferry_device *ferry_job_device(const ferry_job *job, int index) {
  return index >= 0 && index < job->device_count ? &job->devices[index] : NULL;
}

const ferry_device *ferry_job_all_devices(const ferry_job *job, int *count) {
  *count = job->all_device_count;
  return job->all_devices;
}

const char *ferry_job_backend(const ferry_job *job) {
  return job->device_count > 0 && job->devices[0].kind == FERRY_HOST ? "host" : FERRY_BACKEND;
}

const ferry_node *ferry_job_node(const ferry_job *job) {
  return &job->node;
}

const ferry_job_setup *ferry_job_setup_of(const ferry_job *job) {
  return &job->setup;
}

double ferry_job_seconds(const ferry_job *job) {
  return ferry_now() - job->opened;
}

ferry_thread_pool *ferry_job_thread_pool(const ferry_job *job) {
  return job->thread_pool;
}

const ferry_error *ferry_job_absence(const ferry_job *job) {
  return &job->absence;
}

static const ferry_job *whole_job(const ferry_job *job) {
  return job->parent ? job->parent : job;
}

bool ferry_job_speaks(const ferry_job *job) {
  return whole_job(job)->rank == 0 && job->setup.options.notice;
}

void ferry_job_notice(const ferry_job *job, const char *format, ...) {
  if (!ferry_job_speaks(job))
    return;
  char text[sizeof(ferry_error)];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  job->setup.options.notice(job->setup.options.context, text);
}

void *ferry_job_attached(const ferry_job *job, const ferry_attachment_kind *kind) {
  ferry_attachment *found = whole_job(job)->attachments;
  while (found && found->kind != kind)
    found = found->next;
  return found ? found->state : NULL;
}

void *ferry_job_attach(const ferry_job *job, const ferry_attachment_kind *kind,
                       ferry_error *error) {
  void *state = ferry_job_attached(job, kind);
  ferry_attachment *added = state ? NULL : ferry_allocate(1, sizeof *added + kind->bytes, error);
  if (!added)
    return state;
  ferry_job *owner = (ferry_job *)whole_job(job); /* callers see no change in it */
  added->next = owner->attachments;
  added->kind = kind;
  owner->attachments = added;
  return added->state;
}
