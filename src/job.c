#include "job_state.h"

#include "allocate.h"
#include "config.h"
#include "ferry/buffer.h"
#include "finalize.h"
#include "launcher.h"
#include "messages.h"
#include "option_parser.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void start_mpi(ferry_job *job) {
  int started, level;
  MPI_Initialized(&started);
  if (!started)
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
  job->started_mpi = !started;
  job->comm = MPI_COMM_WORLD;
  MPI_Comm_rank(job->comm, &job->rank);
  MPI_Comm_size(job->comm, &job->ranks);
  job->speaks = job->rank == 0;
  job->crowded = true; /* until the cores have been counted */
}

static void join_node(ferry_job *job) {
  MPI_Comm_dup(job->comm, &job->own_comm);
  MPI_Comm_split_type(job->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &job->node);
  MPI_Comm_rank(job->node, &job->node_rank);
  MPI_Comm_size(job->node, &job->node_ranks);
  gethostname(job->host, sizeof job->host - 1);
}

static bool start(ferry_job **result, const ferry_program *program, bool survives_absence, int argc,
                  char **argv, ferry_error *error) {
  ferry_job *job = *result = ferry_allocate(1, sizeof *job, error);
  if (!job)
    return false;
  job->program = *program;
  job->survives_absence = survives_absence;
  job->comm = job->node = MPI_COMM_NULL;
  job->speaks = true;
  signal(SIGXFSZ, SIG_IGN); /* a file-size limit then fails the write, with a message */

  bool help = false, version = false;
  const ferry_option none[] = {{0}};
  const ferry_option common[] = {
      {"--device", "auto|host|LIST",
       "the devices to divide among each node's ranks, such as 0,2; host runs on the CPU",
       .text = &job->device_option, .preset = "auto"},
      {"--placement", "nearest|round-robin",
       "give a rank the GPU nearest to its cores, or its rank modulo the devices",
       .choice = &job->placement, .preset = "nearest"},
      {"--json", NULL, "print the results as one JSON object", .flag = &job->json},
      {"--csv", NULL, "print the results as CSV", .flag = &job->csv},
      {"--help", NULL, "show this help", .flag = &help, .alias = "-h"},
      {"--version", NULL, "show the version and the back end", .flag = &version},
      {0}};
  const ferry_option *const tables[] = {program->options ? program->options : none, common, NULL};
  if (ferry_options_parse(tables, argc, argv, error) && job->json && job->csv)
    ferry_error_set(error, FERRY_BAD_INPUT, "give --json or --csv, not both.");
  if (help || version)
    *error = (ferry_error){0};

  /* Some login nodes cannot start MPI, and --help must work there. */
  ferry_launcher launcher = ferry_launcher_from_environment();
  if (launcher.variable || getenv("PMIX_RANK") || !(help || version || error->status))
    start_mpi(job);
  if (job->ranks == 1 && launcher.ranks > 1)
    job->speaks = launcher.rank == 0;
  if (help && job->speaks)
    ferry_options_print_help(stdout, program->name, program->summary, tables, program->examples);
  else if (version && job->speaks)
    printf("%s (Ferry) %s\nback end: %s\n", program->name, PACKAGE_VERSION, FERRY_BACKEND);
  if (help || version || !ferry_job_agree(job, error) ||
      !ferry_launcher_check(launcher, job->ranks, error))
    return false;

  join_node(job);
  job->spares = ferry_allocate(FERRY_MOST_DEVICES, sizeof *job->spares, error);
  return ferry_job_share_cores(job, error) && ferry_job_place(job, error);
}

bool ferry_job_start(ferry_job **job, const ferry_program *program, int argc, char **argv,
                     ferry_error *error) {
  return start(job, program, false, argc, argv, error);
}

bool ferry_job_start_anyway(ferry_job **job, const ferry_program *program, int argc, char **argv,
                            ferry_error *error) {
  return start(job, program, true, argc, argv, error);
}

void ferry_job_isolate(const ferry_job *job, const ferry_device *device, ferry_job *alone) {
  *alone = *job;
  alone->isolated = true;
  alone->comm = alone->node = alone->own_comm = MPI_COMM_SELF;
  alone->rank = alone->node_rank = 0;
  alone->ranks = alone->node_ranks = alone->device_count = 1;
  alone->devices[0] = *device;
  alone->devices[0].sharers = 1;
  alone->devices[0].sharer_index = 0;
}

bool ferry_job_agree(const ferry_job *job, ferry_error *error) {
  if (job->ranks <= 1)
    return error->status == FERRY_OK;
  int first = error->status ? job->rank : job->ranks;
  ferry_combine(job, &first, 1, MPI_INT, MPI_MIN);
  if (first < job->ranks)
    ferry_broadcast(job, error, sizeof *error, first);
  return first == job->ranks;
}

int ferry_job_finish(ferry_job *job, ferry_error *error) {
  if (!job) {
    fprintf(stderr, "%s\n", error->message);
    return (int)error->status;
  }
  if (fflush(stdout) != 0 || ferror(stdout))
    ferry_error_set(error, FERRY_CANNOT_RUN, "cannot write to standard output: %s.",
                    strerror(errno));
  if (!ferry_job_agree(job, error))
    ferry_job_notice(job, "%s", error->message);

  /* A launcher may kill the job at its first failed exit, so rank 0 must have spoken by then. */
  if (job->ranks > 1)
    ferry_barrier(job);
  else if (error->status && !job->speaks)
    sleep(2);

  if (job->node != MPI_COMM_NULL) {
    MPI_Comm_free(&job->node);
    MPI_Comm_free(&job->own_comm);
  }
  if (job->started_mpi)
    ferry_finalize_mpi();
  for (int k = 0; job->spares && k < FERRY_MOST_DEVICES; k++)
    ferry_device_free(&job->spares[k].device, job->spares[k].memory);
  free(job->spares);
  ferry_crew_destroy(job->crew);
  free(job->all_devices);
  free(job);
  return (int)error->status;
}

void ferry_job_notice(const ferry_job *job, const char *format, ...) {
  if (!job->speaks)
    return;
  char text[sizeof(ferry_error)];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  fprintf(stderr, "%s: %s\n", job->program.name, text);
}

int ferry_job_rank(const ferry_job *job) {
  return job->rank;
}

int ferry_job_ranks(const ferry_job *job) {
  return job->ranks;
}

MPI_Comm ferry_job_comm(const ferry_job *job) {
  return job->comm;
}

ferry_range ferry_job_share(const ferry_job *job, int64_t n) {
  return ferry_chunk(ferry_chunks_of_count((ferry_range){0, n}, job->ranks), job->rank);
}

int ferry_job_device_count(const ferry_job *job) {
  return job->device_count;
}

const ferry_device *ferry_job_device(const ferry_job *job, int index) {
  return index >= 0 && index < job->device_count ? &job->devices[index] : NULL;
}

const char *ferry_job_backend(const ferry_job *job) {
  return job->device_count > 0 && job->devices[0].kind == FERRY_HOST ? "host" : FERRY_BACKEND;
}
