/* A program with its own MPI, signals and OpenMP settings, in which Ferry is a guest. The even and
 * the odd ranks each make a job. It prints nothing unless something is wrong.
 *
 *   mpiexec -n 4 ./loop [host]
 */
#include <ferry/grid.h>
#include <ferry/pipeline.h>
#include <ferry/progress.h>

#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define require(condition) ((condition) ? (void)0 : give_up(#condition, &error))

static ferry_error error;

static void give_up(const char *what, const ferry_error *last) {
  fprintf(stderr, "not true: %s\n%s\n", what, last->message);
  exit(1);
}

typedef struct {
  int threads, team_threads, device, blocked[NSIG];
  void (*handlers[NSIG])(int);
} settings;

static void read_settings(settings *s) {
  memset(s, 0, sizeof *s);
  s->threads = omp_get_max_threads();
  s->team_threads = omp_get_teams_thread_limit();
  s->device = omp_get_default_device();
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, NULL, &mask);
  for (int number = 1; number < NSIG; number++) {
    struct sigaction action = {0};
    sigaction(number, NULL, &action);
    s->handlers[number] = action.sa_handler;
    s->blocked[number] = sigismember(&mask, number);
  }
}

static bool are_the_same(const settings *a, const settings *b) {
  bool same =
      a->threads == b->threads && a->team_threads == b->team_threads && a->device == b->device;
  for (int number = 1; number < NSIG; number++)
    same &= a->handlers[number] == b->handlers[number] && a->blocked[number] == b->blocked[number];
  return same;
}

static void add_neighbours(ferry_slice *slice) {
  const double *x = slice->arrays[0];
  int64_t size = slice->size;
  double sum = 0;
#pragma omp target teams distribute parallel for map(to : x[-1 : size + 2]) reduction(+ : sum)
  for (int64_t i = 0; i < size; i++)
    sum += x[i - 1] + x[i + 1];
  slice->totals[0] = sum;
}

static void use_pipeline(const ferry_job *job, int n) {
  double x[64];
  ferry_range share = ferry_job_share(job, n);
  for (int64_t i = 0; i < share.size; i++)
    x[i] = 1;
  ferry_pipeline loop = {.kernel = add_neighbours,
                         .n = n,
                         .arrays = {{.name = "x", .use = FERRY_IN, .data = x, .neighbours = 1}},
                         .totals = {{"sum", FERRY_SUM}},
                         .slice_size = 3,
                         .depth = 2};
  ferry_pipeline_result result;
  require(ferry_pipeline_run(job, &loop, &result, &error) && result.totals[0] == 2 * n - 2);
}

static void fill_with_x(void *context, ferry_box box, void *values, ferry_error *problem) {
  double *next = values;
  for (int64_t y = box.low[1]; y < box.high[1]; y++)
    for (int64_t x = box.low[0]; x < box.high[0]; x++)
      *next++ = (double)x;
  (void)context, (void)problem;
}

static void use_grid(const ferry_job *job, int n) {
  ferry_grid_options options = {
      .size = {n, 5}, .halo = 2, .sides = {FERRY_PERIODIC, FERRY_PERIODIC}};
  ferry_grid *grid = ferry_grid_create(job, &options, &error);
  ferry_field *u = ferry_field_create(grid, FERRY_F32, &error);
  ferry_stop *stop = ferry_stop_create(job, 1e-9, &error);
  require(ferry_field_fill(u, FERRY_F64, fill_with_x, NULL, &error));
  int steps = 0;
  for (; steps < 5 && !ferry_stop_requested(stop); steps++) {
    ferry_halos_begin(&u, 1, &error);
    ferry_halos_end(grid, &error);
  }
  require(steps == 1 && ferry_field_totals(u, &error).sum == 2.5 * n * (n - 1));

  ferry_part part = ferry_grid_part(grid, 0);
  float *values = ferry_field_f32(u, 0), west = -1;
#pragma omp target device(part.device) is_device_ptr(values) map(from : west)
  west = values[-2];
  require(west == (float)((part.first[0] + n - 2) % n));
  ferry_stop_destroy(stop);
  ferry_field_destroy(u);
  ferry_grid_destroy(grid);
}

static void count_notice(void *count, const char *text) {
  *(int *)count += strcmp(text, "number 7") == 0;
}

/* A receive for any tag waits on the job's communicator throughout, and gets only its own. */
static void run_job(MPI_Comm comm, int n, bool on_host) {
  int rank, ranks, received = 0, notices = 0, untouched;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &ranks);
  MPI_Request request;
  MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &request);

  ferry_job_options options = {
      .on_host = on_host, .notice = n % 2 ? count_notice : NULL, .context = &notices};
  ferry_job *job = ferry_job_create(comm, &options, &error);
  require(job && ferry_job_rank(job) == rank && ferry_job_ranks(job) == ranks);
  use_pipeline(job, n);
  use_grid(job, n);
  ferry_job_notice(job, "number %d", 7);
  require(notices == (n % 2 && rank == 0));
  require(ferry_job_sum(job, n) == n * ranks);
  ferry_job_destroy(job);

  MPI_Request_get_status(request, &untouched, MPI_STATUS_IGNORE);
  require(!untouched);
  MPI_Barrier(comm);
  MPI_Send(&n, 1, MPI_INT, (rank + 1) % ranks, 2, comm);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  require(received == n);
}

static bool is_refused(MPI_Comm comm, ferry_job_options options, const char *words) {
  ferry_error refusal = {0};
  return !ferry_job_create(comm, &options, &refusal) && strstr(refusal.message, words);
}

static void run_nowait_region(void) {
  int ran = 0;
#pragma omp target nowait map(from : ran) device(omp_get_initial_device())
  ran = 1;
#pragma omp taskwait
  require(ran);
}

int main(int argc, char **argv) {
  require(is_refused(MPI_COMM_WORLD, (ferry_job_options){0}, "MPI_Init"));
  int level, rank;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm half;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
  omp_set_num_threads(3);
  omp_set_default_device(omp_get_initial_device());
  run_nowait_region();
  settings before, after;
  read_settings(&before);

  bool on_host = argc > 1 && strcmp(argv[1], "host") == 0;
  for (int round = 0; round <= rank % 2; round++) /* so the two halves are out of step */
    run_job(half, 20 + rank % 2 + 3 * round, on_host);
  require(is_refused(MPI_COMM_NULL, (ferry_job_options){0}, "MPI_COMM_NULL"));
  require(on_host || is_refused(half, (ferry_job_options){(int[]){99}, 1}, "device 99"));

  read_settings(&after);
  require(are_the_same(&before, &after));
  run_nowait_region(); /* in LLVM 19, this hangs if a thread that used OpenMP has ended */
  MPI_Comm_free(&half);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return 0;
}
