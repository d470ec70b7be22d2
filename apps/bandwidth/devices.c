/* From a device to each of its rank's devices, itself included. All sizes go to the next device,
 * and the largest to the others. */
#include "bandwidth.h"

#include "common/transfers.h"
#include "device/vendor/gpu.h"
#include "ferry/buffer.h"

#include <stdio.h>

static double measure_pair(survey *s, const settings *given, void *from, const ferry_device *peer,
                           int first_size, ferry_error *error) {
  double speed = 0;
  void *to = ferry_device_alloc(peer, largest_size(given), error);
  for (int k = first_size; k < given->size_count && !error->status; k++) {
    int64_t bytes = given->sizes[k];
    copy_request request = {{peer, to, bytes}, {s->device, from, bytes}};
    ferry_timing timing;
    bool verified = measure_copies(s->job, &request, 1, &timing, error);
    survey_row(s, "d2d");
    ferry_report_device(s->report, "to_device", peer);
    ferry_report_flag(s->report, "peer_access",
                      peer == s->device || (peer->kind == FERRY_GPU &&
                                            ferry_gpu_reaches_peer(s->device->id, peer->id)));
    speed = add_speed(s, bytes, 1, timing, verified);
  }
  ferry_device_free(peer, to);
  return speed;
}

static void add_heading(survey *s) {
  char line[16 * FERRY_MOST_DEVICES] = "", *end = line;
  for (int k = 0; k < ferry_job_device_count(s->job); k++)
    end += sprintf(end, "%9d", ferry_job_device(s->job, k)->id);
  ferry_report_remark(s->report, "GB/s between rank 0's devices (each byte counts once):\n  to %s",
                      line);
}

void measure_device_links(survey *s, void *context, ferry_error *error) {
  const settings *given = context;
  const ferry_job *job = s->job;
  if (!ferry_job_check_memory(s->alone, 2 * (double)largest_size(given), 0, "this size", error))
    return;
  void *from = ferry_device_alloc(s->device, largest_size(given), error);
  int count = ferry_job_device_count(job);
  char line[16 * FERRY_MOST_DEVICES] = "", *end = line;
  for (int k = 0; k < count && !error->status; k++) {
    const ferry_device *peer = ferry_job_device(job, k);
    survey_progress(s, (double)k / count, "device to device");
    double speed = measure_pair(s, given, from, peer,
                                peer == survey_next_device(s) ? 0 : given->size_count - 1, error);
    end += sprintf(end, "%9.4g", 1e-9 * speed);
  }
  ferry_device_free(s->device, from);

  if (error->status || s->device->kind == FERRY_HOST)
    return;
  if (s->is_first)
    add_heading(s);
  ferry_report_remark(s->report, "%4d %s", s->device->id, line);
  if (s->is_first && count == 1 && ferry_job_node(job)->ranks > 1)
    ferry_report_remark(s->report, "For all pairs of a node's devices, start one rank on it.");
}
