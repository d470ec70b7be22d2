/* Whether MPI is given device memory, or messages are staged through the host. Staging always
 * works, and a direct message that MPI cannot send crashes the job. */
#include "state.h"

#include "device/vendor/gpu.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

bool ferry_job_read_messages_setting(ferry_job *job, ferry_error *error) {
  const char *text = getenv("FERRY_MESSAGES");
  int setting = FERRY_MESSAGES_AUTO;
  if (text && strcmp(text, "direct") == 0)
    setting = FERRY_MESSAGES_DIRECT;
  else if (text && strcmp(text, "staged") == 0)
    setting = FERRY_MESSAGES_STAGED;
  else if (text && *text && strcmp(text, "auto") != 0)
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "FERRY_MESSAGES is '%s' on %s, but must be auto, staged or direct.", text,
                    job->node.host);
  /* Open MPI passes the variable to other nodes only if it is told to. */
  ferry_job_combine(job, &setting, 1, MPI_INT, MPI_MAX);
  job->messages = (ferry_messages)setting;
  return ferry_job_agree(job, error);
}

bool ferry_is_on_this_node(const ferry_job *job, int rank) {
  MPI_Group all, node;
  MPI_Comm_group(job->comm, &all);
  MPI_Comm_group(job->node_comm, &node);
  int on_node;
  MPI_Group_translate_ranks(all, 1, &rank, node, &on_node);
  MPI_Group_free(&all);
  MPI_Group_free(&node);
  return on_node != MPI_UNDEFINED;
}

bool ferry_messages_are_chosen(const ferry_job *job) {
  return job->messages != FERRY_MESSAGES_AUTO;
}

static bool is_in_sight(const ferry_device *device) {
  if (device->kind != FERRY_GPU)
    return true;
  for (int id = 0; id < omp_get_num_devices(); id++)
    if (strcmp(ferry_gpu_identify(id).uuid, device->uuid) == 0)
      return device->uuid[0] != '\0';
  return false;
}

/* Collective. Within a node, MPI maps the sender's GPU memory into the receiver. That fails if the
 * scheduler keeps a rank from the other's GPU, as `srun --gpus-per-task=1` does. */
static bool sees_the_nodes_devices(const ferry_job *job) {
  ferry_error error = {0};
  ferry_device *used = ferry_gather_on_node(job, &job->devices[0], sizeof *used, &error);
  bool sees_all = used != NULL;
  for (int rank = 0; sees_all && rank < job->node.ranks; rank++)
    sees_all = rank == job->node.rank || is_in_sight(&used[rank]);
  free(used);
  return sees_all;
}

bool ferry_mpi_reads_device_memory(const ferry_job *job, bool asked) {
  if (job->messages == FERRY_MESSAGES_DIRECT)
    return true;
  if (job->messages == FERRY_MESSAGES_STAGED && !asked)
    return false;
  bool trusted = asked || (sees_the_nodes_devices(job) && ferry_mpi_knows_its_gpu_support());
  int able = job->devices[0].kind == FERRY_HOST || (trusted && ferry_mpi_is_gpu_aware());
  ferry_job_combine(job, &able, 1, MPI_INT, MPI_MIN);
  return able;
}
