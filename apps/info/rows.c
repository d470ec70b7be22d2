#include "rows.h"

#include "base/config.h"
#include "common/common.h"
#include "device/topology.h"
#include "device/vendor/gpu.h"
#include "job/job.h"
#include "program/program.h"

#include <math.h>
#include <omp.h>
#include <stdio.h>

static void add_text_if_known(ferry_report *report, const char *key, const char *text) {
  ferry_report_text(report, key, *text ? text : NULL);
}

/* "0-7,16-23", as taskset and Slurm write it. */
static void add_set(ferry_report *report, const char *key, const cpu_set_t *set) {
  char text[6 * CPU_SETSIZE] = "", *end = text;
  for (int k = 0; k < CPU_SETSIZE; k++) {
    bool follows = k > 0 && CPU_ISSET(k - 1, set);
    bool goes_on = k + 1 < CPU_SETSIZE && CPU_ISSET(k + 1, set);
    if (CPU_ISSET(k, set) && !(follows && goes_on))
      end += sprintf(end, "%s%d", follows ? "-" : end > text ? "," : "", k);
  }
  add_text_if_known(report, key, text);
}

static cpu_set_t numa_nodes_of(const cpu_set_t *cores) {
  int nodes[CPU_SETSIZE];
  ferry_topology *topology = ferry_topology_load();
  int count = ferry_topology_numa_nodes(topology, cores, nodes, CPU_SETSIZE);
  ferry_topology_free(topology);
  cpu_set_t set;
  CPU_ZERO(&set);
  for (int k = 0; k < count; k++)
    CPU_SET(nodes[k], &set);
  return set;
}

void add_placement(ferry_report *report, const ferry_job *job) {
  cpu_set_t cores = ferry_own_cores(), nodes = numa_nodes_of(&cores);
  for (int k = 0; k < ferry_job_device_count(job); k++) {
    const ferry_device *device = ferry_job_device(job, k);
    ferry_report_row(report, "rank");
    ferry_report_count(report, "rank", ferry_job_rank(job));
    ferry_report_text(report, "host", ferry_job_node(job)->host);
    add_set(report, "cores", &cores);
    add_set(report, "numa_nodes", &nodes);
    ferry_report_device(report, "device", device);
    ferry_report_text(report, "model", device->name);
    add_text_if_known(report, "uuid", device->uuid);
    add_text_if_known(report, "pci", device->pci);
    ferry_report_flag_if(device->nearness, report, "near", device->nearness == FERRY_NEAR);
    ferry_report_flag_if(device->nearness, report, "same_socket", device->nearness != FERRY_FAR);
  }
}

static void add_gpu(ferry_report *report, const ferry_device *device) {
  ferry_gpu_facts gpu = ferry_gpu_ask(device->id);
  bool known = gpu.warp_size > 0;
  cpu_set_t peers;
  CPU_ZERO(&peers);
  for (int peer = 0; peer < omp_get_num_devices(); peer++)
    if (peer != device->id && ferry_gpu_reaches_peer(device->id, peer))
      CPU_SET(peer, &peers);

  ferry_report_row(report, "gpu");
  ferry_report_count(report, "rank", device->rank);
  ferry_report_count(report, "device", device->id);
  add_text_if_known(report, "architecture", gpu.architecture);
  ferry_report_count_if(known, report, "multiprocessors", device->processors);
  ferry_report_count_if(known, report, "warp_size", gpu.warp_size);
  ferry_report_count_if(known, report, "max_teams", gpu.most_teams);
  ferry_report_count_if(known, report, "max_team_size", gpu.most_team_threads);
  ferry_report_count_if(known, report, "team_memory_bytes", gpu.team_memory);
  ferry_report_count_if(known, report, "resident_threads", gpu.resident_threads);
  ferry_report_count_if(known, report, "resident_teams", gpu.resident_teams);
  ferry_report_count_if(known, report, "registers", gpu.registers);
  ferry_report_count_if(known, report, "memory_bytes", device->memory);
  ferry_report_count_if(
      known, report, "free_bytes",
      (int64_t)fmin(ferry_gpu_memory_available(device->id), (double)device->memory));
  ferry_report_count_if(known, report, "l2_bytes", gpu.l2_bytes);
  ferry_report_real(report, "peak_gb_per_s", known ? 1e-9 * gpu.peak_bandwidth : NAN);
  ferry_report_count_if(known, report, "copy_engines", gpu.copy_engines);
  add_set(report, "peers", &peers);
}

void add_hardware(ferry_report *report, const ferry_job *job) {
  for (int k = 0; k < ferry_job_device_count(job); k++) {
    const ferry_device *device = ferry_job_device(job, k);
    if (device->kind == FERRY_GPU && device->sharer_index == 0)
      add_gpu(report, device);
  }
}

void add_software(ferry_report *report, const ferry_job *job) {
  software in_use = software_in_use();
  ferry_report_row(report, "software");
  ferry_report_text(report, "host", ferry_job_node(job)->host);
  ferry_report_text(report, "compiler", in_use.compiler);
  ferry_report_text(report, "built_for", *FERRY_GPU_ARCH ? FERRY_GPU_ARCH : FERRY_BACKEND);
  add_text_if_known(report, "runtime", in_use.runtime);
  add_text_if_known(report, "driver", in_use.driver);
  ferry_report_text(report, "mpi", in_use.mpi);
  ferry_report_flag(report, "gpu_aware_mpi", ferry_mpi_is_gpu_aware());
}
