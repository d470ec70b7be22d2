/* How a grid's halos travel. Its exchanges try the way that is chosen here, and then slower ones.
 */
#include "grid.h"

#include "base/config.h"

/* GPU-aware MPIs are made for one device in each process. */
static bool messages_are_direct(const ferry_job *job, ferry_halo_path wish, bool has_several,
                                ferry_error *error) {
  bool asked = wish == FERRY_HALOS_DIRECT;
  if (wish == FERRY_HALOS_STAGED || (!asked && has_several))
    return false;
  return ferry_mpi_reads_device_memory(job, asked) ||
         (asked &&
          ferry_fail(error, FERRY_CANNOT_RUN,
                     "direct halos need a GPU-aware MPI, and this one does not say that it is. Use "
                     "staged halos, or turn its support on (Cray: MPICH_GPU_SUPPORT_ENABLED=1; "
                     "Open MPI: --mca opal_cuda_support 1). If it is GPU-aware all the same, set "
                     "FERRY_MESSAGES=direct."));
}

/* Between CPUs, MPI's own shared memory is as quick as a mailbox. */
halo_paths ferry_choose_paths(const ferry_job *job, const grid_decomposition *decomposition,
                              bool loopback, ferry_halo_path wish, ferry_error *error) {
  enum { SEVERAL_DEVICES, SEVERAL_RANKS, ON_HOST };
  double has[] = {ferry_job_device_count(job) > 1, ferry_job_node(job)->ranks > 1,
                  ferry_job_device(job, 0)->kind == FERRY_HOST};
  ferry_job_reduce(job, (ferry_reduction){">>>"}, has);
  bool has_neighbours = has[SEVERAL_RANKS] || (loopback && !decomposition->link.byte_seconds);
  halo_paths paths = {.insists = wish == FERRY_HALOS_IPC || wish == FERRY_HALOS_SHARED};
  paths.direct = (loopback && wish == FERRY_HALOS_DIRECT) ||
                 messages_are_direct(job, wish, has[SEVERAL_DEVICES] > 0, error);
  paths.by_node = paths.insists || (wish == FERRY_HALOS_AUTO && has_neighbours && !has[ON_HOST] &&
                                    !ferry_messages_are_chosen(job));
  bool lacks_ipc = paths.by_node && has[SEVERAL_RANKS] && !FERRY_NVPTX && wish != FERRY_HALOS_IPC;
  if (paths.by_node || has[SEVERAL_DEVICES])
    paths.mailboxes =
        wish == FERRY_HALOS_SHARED || lacks_ipc ? FERRY_MAILBOX_ON_HOST : FERRY_MAILBOX_ON_DEVICE;
  return paths;
}

void ferry_grid_set_paths(ferry_grid *grid, halo_paths paths) {
  grid->paths = paths;
  if (paths.by_node && paths.mailboxes)
    grid->options.path =
        paths.mailboxes == FERRY_MAILBOX_ON_DEVICE ? FERRY_HALOS_IPC : FERRY_HALOS_SHARED;
  else
    grid->options.path = paths.direct ? FERRY_HALOS_DIRECT : FERRY_HALOS_STAGED;
}

const char *ferry_halo_path_name(ferry_halo_path path) {
  static const char *const names[] = {"auto", "staged", "direct", "ipc", "shared"};
  return (unsigned)path <= FERRY_HALOS_SHARED ? names[path] : "";
}
