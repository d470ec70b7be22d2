/* Gives each rank its devices. A scheduler may show every rank different GPUs under the same
 * numbers, so the ranks of a node compare what they see by UUID. */
#include "state.h"

#include "device/topology.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What one rank sees. */
typedef struct {
  int rank, count;
  struct {
    char identity[48];
    int distance;
    int column; /* the device's number within the node */
  } seen[FERRY_MOST_DEVICES];
} view;

static const ferry_nearness nearness_at[] = {[FERRY_DISTANCE_LOCAL] = FERRY_NEAR,
                                             [FERRY_DISTANCE_UNKNOWN] = FERRY_NEARNESS_UNKNOWN,
                                             [FERRY_DISTANCE_PACKAGE] = FERRY_SAME_SOCKET,
                                             [FERRY_DISTANCE_REMOTE] = FERRY_FAR};

static void list_visible_devices(ferry_job *job, ferry_device *devices, view *mine,
                                 ferry_error *error) {
  mine->rank = job->rank;
  mine->count = ferry_discover_devices(job, devices, error);
  ferry_topology *topology = mine->count && devices[0].pci[0] ? ferry_topology_load() : NULL;
  cpu_set_t cores = ferry_own_cores();
  for (int k = 0; k < mine->count; k++) {
    ferry_device *device = &devices[k];
    ferry_locality locality = ferry_topology_locate(topology, &cores, device->pci);
    device->numa_node = locality.numa_node;
    device->nearness = nearness_at[locality.distance];
    mine->seen[k].distance = (int)locality.distance;
    if (device->uuid[0])
      memcpy(mine->seen[k].identity, device->uuid, sizeof device->uuid);
    else
      snprintf(mine->seen[k].identity, sizeof mine->seen[k].identity, "%d", device->id);
  }
  ferry_topology_free(topology);
}

static int earlier_column(const view *views, int rank, const char *identity) {
  for (int other = 0; other < rank; other++)
    for (int k = 0; k < views[other].count; k++)
      if (strcmp(views[other].seen[k].identity, identity) == 0)
        return views[other].seen[k].column;
  return -1;
}

/* Returns how many distinct devices there are. */
static int number_devices(view *views, int ranks) {
  int columns = 0;
  for (int rank = 0; rank < ranks; rank++)
    for (int k = 0; k < views[rank].count; k++) {
      int column = earlier_column(views, rank, views[rank].seen[k].identity);
      views[rank].seen[k].column = column >= 0 ? column : columns++;
    }
  return columns;
}

static bool divide(const ferry_job *job, const view *views, int columns, bool *uses,
                   ferry_error *error) {
  int ranks = job->node.ranks;
  if (job->setup.options.round_robin) {
    for (int rank = 0; rank < ranks; rank++)
      uses[rank * columns + views[rank].seen[views[rank].rank % views[rank].count].column] = true;
    return true;
  }
  int *distance = ferry_allocate((int64_t)ranks * columns, sizeof *distance, error);
  if (!distance)
    return false;
  for (int k = 0; k < ranks * columns; k++)
    distance[k] = FERRY_INVISIBLE;
  for (int rank = 0; rank < ranks; rank++)
    for (int k = 0; k < views[rank].count; k++)
      distance[rank * columns + views[rank].seen[k].column] = views[rank].seen[k].distance;
  bool solved = ferry_placement_solve(ranks, columns, distance,
                                      !job->setup.options.one_device_per_rank, uses, error);
  free(distance);
  return solved;
}

static int users_of(const bool *uses, int columns, int column, int ranks) {
  int users = 0;
  for (int rank = 0; rank < ranks; rank++)
    users += uses[rank * columns + column];
  return users;
}

static void take_devices(ferry_job *job, const ferry_device *visible, const view *mine,
                         const bool *uses, int columns) {
  for (int k = 0; k < mine->count; k++) {
    int column = mine->seen[k].column;
    if (!uses[job->node.rank * columns + column])
      continue;
    ferry_device *device = &job->devices[job->device_count++];
    *device = visible[k];
    device->sharers = users_of(uses, columns, column, job->node.ranks);
    device->sharer_index = users_of(uses, columns, column, job->node.rank);
  }
}

/* Collective. One warning covers all nodes. */
static void warn_of_waste(const ferry_job *job, const bool *uses, int columns) {
  enum { ALL, IDLE, SHARED_BESIDE_IDLE, FAR, COUNTS };
  int counts[COUNTS] = {0}, shared = 0;
  for (int column = 0; column < columns && job->node.rank == 0; column++) {
    counts[ALL]++;
    shared += users_of(uses, columns, column, job->node.ranks) > 1;
  }
  counts[IDLE] = job->node.rank == 0 ? job->node.idle_devices : 0;
  counts[SHARED_BESIDE_IDLE] = counts[IDLE] ? shared : 0;
  for (int k = 0; k < job->device_count; k++)
    counts[FAR] += job->devices[k].nearness == FERRY_FAR;
  ferry_job_combine(job, counts, COUNTS, MPI_INT, MPI_SUM);

  const char *noun = job->devices[0].kind == FERRY_GPU ? "GPU" : "emulated device";
  if (counts[SHARED_BESIDE_IDLE])
    ferry_job_notice(job,
                     "warning: ranks share one %s while another is idle. Check --placement, "
                     "and which devices the scheduler shows each rank.",
                     noun);
  else if (counts[IDLE])
    ferry_job_notice(job,
                     "warning: %d of %d %ss idle. Start one rank per %s, or choose with "
                     "--device.",
                     counts[IDLE], counts[ALL], noun, noun);
  if (counts[FAR] && job->setup.options.one_device_per_rank)
    ferry_job_notice(job,
                     "warning: %d of %d ranks far from their GPU: on another socket, which slows "
                     "copies. Bind each rank to cores of its GPU's socket.",
                     counts[FAR], job->ranks);
}

bool ferry_job_share_devices(ferry_job *job, ferry_error *error) {
  ferry_device visible[FERRY_MOST_DEVICES];
  view mine = {0};
  list_visible_devices(job, visible, &mine, error);
  view *views = ferry_gather_on_node(job, &mine, sizeof mine, error);
  if (!views)
    return false;

  int columns = number_devices(views, job->node.ranks);
  bool *uses = ferry_allocate((int64_t)job->node.ranks * columns, sizeof *uses, error);
  if (uses && divide(job, views, columns, uses, error))
    take_devices(job, visible, &views[job->node.rank], uses, columns);
  for (int k = 0; k < job->device_count; k++)
    ferry_open_device(job, &job->devices[k], error);
  if (ferry_job_agree(job, error) && uses) {
    for (int column = 0; column < columns; column++)
      job->node.idle_devices += users_of(uses, columns, column, job->node.ranks) == 0;
    warn_of_waste(job, uses, columns);
  }
  free(uses);
  free(views);
  return !error->status;
}
