/* A program's start and finish: its options, MPI and the process, round a job of all ranks. */
#include "program.h"

#include "base/config.h"
#include "ferry/timer.h"
#include "files/files.h"
#include "job/job.h"

#include <errno.h>
#include <limits.h>
#include <omp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
  ferry_command command;
  ferry_job_setup setup;
  int devices[FERRY_MOST_DEVICES];
  int wanted_threads, granted_threads; /* MPI_THREAD_..., if MPI was started here */
  bool help, version;
} startup;

static void print_notice(void *name, const char *text) {
  fprintf(stderr, "%s: %s\n", (const char *)name, text);
}

static void parse_devices(const char *text, startup *s, ferry_error *error) {
  ferry_job_options *options = &s->setup.options;
  options->on_host = strcmp(text, "host") == 0;
  if (options->on_host || strcmp(text, "auto") == 0)
    return;
  int64_t ids[FERRY_MOST_DEVICES];
  options->devices = s->devices;
  options->device_count = ferry_parse_list(text, ',', 0, ids, FERRY_MOST_DEVICES);
  for (int k = 0; k < options->device_count; k++)
    s->devices[k] = (int)lesser(ids[k], INT_MAX);
  if (options->device_count == 0)
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "--device '%s' is not auto, host or a list such as 0,2.", text);
}

/* Also answers --help and --version, if this process `speaks`. */
static void parse(const ferry_program *program, int argc, char **argv, bool speaks, startup *s,
                  ferry_error *error) {
  const char *devices = "auto";
  int placement = 0;
  const ferry_option none[] = {{0}};
  const ferry_option common[] = {
      {"--device", "auto|host|LIST",
       "the devices to divide among each node's ranks, such as 0,2; host runs on the CPU",
       .text = &devices, .preset = "auto"},
      {"--placement", "nearest|round-robin",
       "give a rank the GPU nearest to its cores, or its rank modulo the devices",
       .choice = &placement, .preset = "nearest"},
      {"--json", NULL, "print the results as one JSON object", .flag = &s->command.json},
      {"--csv", NULL, "print the results as CSV", .flag = &s->command.csv},
      {"--help", NULL, "show this help", .flag = &s->help, .alias = "-h"},
      {"--version", NULL, "show the version and the back end", .flag = &s->version},
      {0}};
  const ferry_option *const tables[] = {program->options ? program->options : none, common, NULL};
  if (ferry_options_parse(tables, argc, argv, error) && s->command.json && s->command.csv)
    ferry_error_set(error, FERRY_BAD_INPUT, "give --json or --csv, not both.");
  parse_devices(devices, s, error);
  s->setup.options.round_robin = placement == 1;

  if (s->help || s->version)
    *error = (ferry_error){0};
  if (s->help && speaks)
    ferry_options_print_help(stdout, program->name, program->summary, tables, program->examples);
  else if (s->version && speaks)
    printf("%s (Ferry) %s\nback end: %s\n", program->name, PACKAGE_VERSION, FERRY_BACKEND);
}

/* Returns how many ranks it has. */
static int start_mpi(startup *s, int *rank) {
  int started, ranks;
  MPI_Initialized(&started);
  if (!started)
    MPI_Init_thread(NULL, NULL, s->wanted_threads, &s->granted_threads);
  s->command.started_mpi |= !started;
  MPI_Comm_rank(MPI_COMM_WORLD, rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  return ranks;
}

/* An MPI that was asked for threads and grants none cannot be trusted to bear them. */
static void check_granted_threads(const startup *s, ferry_error *error) {
  if (!s->command.started_mpi || s->granted_threads >= MPI_THREAD_FUNNELED)
    return;
  char mpi[128];
  ferry_mpi_name(mpi, sizeof mpi);
  ferry_error_set(error, FERRY_CANNOT_RUN,
                  "\"%s\" grants only MPI_THREAD_SINGLE, but Ferry starts threads. Use an MPI that "
                  "was built for MPI_THREAD_FUNNELED or more.",
                  mpi);
}

/* MPI_Init waits for ever if another program has had this rank, which cannot always be seen. */
static void watch_start(const ferry_program *program, ferry_launcher launcher) {
  static const char advice[] =
      "the start is taking long. If a rank of another MPI job started this program, MPI waits for "
      "ever: start it without that job's variables (PMI_*, PMIX_*, OMPI_*), as with env -i.";
  bool may_be_nested = launcher.parent == FERRY_PARENT_WRAPPER && launcher.rank == 0;
  if (program->catches_signals || may_be_nested)
    ferry_begin_start_monitor(program->name, may_be_nested ? advice : NULL);
}

/* In LLVM 19, the helper threads behind `nowait` crash at random if their regions run on the CPU.
 * Without them, such regions run one after another. Their number must be 0: if they are only
 * turned off, the runtime skips their slots but counts them as free, and aborts at many threads. */
static void avoid_helper_threads(const startup *s) {
#ifdef KMP_VERSION_MAJOR
  if (!FERRY_GPU_BUILD || s->setup.options.on_host)
    kmp_set_defaults("LIBOMP_NUM_HIDDEN_HELPER_THREADS=0");
#endif
  (void)s;
}

static void set_up_process(const ferry_job *job) {
  omp_set_default_device(ferry_job_device(job, 0)->id);
  if (!getenv("OMP_NUM_THREADS"))
    omp_set_num_threads(ferry_job_node(job)->threads);
#ifdef KMP_VERSION_MAJOR /* LLVM's runtime, whose idle threads spin for 200 ms */
  if (ferry_job_node(job)->crowded && !getenv("KMP_BLOCKTIME"))
    kmp_set_blocktime(0);
#endif
  ferry_job_limit_cpu_teams(job, 1);
}

static bool start(ferry_job **job, const ferry_program *program, bool survives_absence, int threads,
                  int argc, char **argv, ferry_error *error) {
  startup s = {.command = {.name = program->name, .words = argv, .started = ferry_now()},
               .setup = {.options = {.one_device_per_rank = program->one_device_per_rank,
                                     .context = (void *)program->name},
                         .is_program = true,
                         .survives_absence = survives_absence},
               .wanted_threads = threads};
  signal(SIGXFSZ, SIG_IGN); /* a file-size limit then fails the write, with a message */
  if (program->catches_signals)
    ferry_hold_signals();
  ferry_launcher launcher = ferry_find_launcher();
  watch_start(program, launcher);

  /* Some login nodes cannot start MPI, and --help must work there. */
  int rank = 0, ranks = launcher.variable || getenv("PMIX_RANK") ? start_mpi(&s, &rank) : 0;
  bool speaks = ranks == 1 && launcher.ranks > 1 ? launcher.rank == 0 : rank == 0;
  parse(program, argc, argv, speaks, &s, error);
  if (!s.help && !s.version && !error->status)
    ranks = start_mpi(&s, &rank);
  if (!s.help && !s.version)
    check_granted_threads(&s, error);

  s.setup.options.notice = speaks ? print_notice : NULL;
  *job = ferry_job_open(ranks ? MPI_COMM_WORLD : MPI_COMM_NULL, &s.setup, error);
  if (!*job)
    return false;
  ferry_job_keep_command(*job, &s.command, error);
  if (s.help || s.version || !ferry_job_agree(*job, error) ||
      !ferry_launcher_check(launcher, ranks, error))
    return false;
  if (launcher.parent == FERRY_PARENT_MPI_RANK && s.command.started_mpi)
    ferry_job_notice(*job, "note: a rank of another MPI job started this program, which runs as a "
                           "job of its own.");

  avoid_helper_threads(&s);
  if (!ferry_job_place(*job, error))
    return false;
  set_up_process(*job);
  ferry_end_start_monitor();
  if (program->catches_signals)
    ferry_catch_signals();
  ferry_files_serve_program(*job);
  return true;
}

bool ferry_job_start(ferry_job **job, const ferry_program *program, int argc, char **argv,
                     ferry_error *error) {
  return start(job, program, false, MPI_THREAD_SERIALIZED, argc, argv, error);
}

bool ferry_job_start_anyway(ferry_job **job, const ferry_program *program, int threads, int argc,
                            char **argv, ferry_error *error) {
  return start(job, program, true, threads, argc, argv, error);
}

static void print_error(const ferry_job *job, const ferry_error *error) {
  ferry_job_notice(job, "%s", error->message);
  const char *command = ferry_long_restart_command(job);
  if (command && error->status == FERRY_STOPPED && ferry_job_speaks(job))
    fprintf(stderr, " %s\n", command);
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
    print_error(job, error);

  /* A launcher may kill the job at its first failed exit, so rank 0 must have spoken by then. */
  if (ferry_job_ranks(job) > 1)
    ferry_barrier(job);
  else if (error->status && ferry_job_setup_of(job)->is_program && !ferry_job_speaks(job))
    sleep(2);

  bool started_mpi = ferry_job_command(job)->started_mpi;
  ferry_job_destroy(job);
  if (started_mpi)
    ferry_finalize_mpi();
  ferry_end_start_monitor(); /* after a failed start, it has watched the end too */
  return (int)error->status;
}
