/* Uses every function, member, enumerator and macro of the installed headers of Ferry 0.1.0.
 * With OWN_MPI in the environment, it starts and ends MPI itself. */

/* Programs relied on what a header brings with it. */
#include <ferry/pipeline.h>
#if !defined FERRY_PIPELINE_H || !defined FERRY_ARRAY_FILE_H || !defined FERRY_REPORT_H ||         \
    !defined FERRY_JOB_H || !defined FERRY_CHUNKS_H || !defined FERRY_DEVICE_H ||                  \
    !defined FERRY_ERROR_H || !defined FERRY_OPTIONS_H || !defined MPI_VERSION ||                  \
    !defined INT64_MAX || !defined offsetof
#error "<ferry/pipeline.h> includes less than it did"
#endif

#include <ferry/array_file.h>
#include <ferry/buffer.h>
#include <ferry/chunks.h>
#include <ferry/device.h>
#include <ferry/error.h>
#include <ferry/job.h>
#include <ferry/options.h>
#include <ferry/report.h>
#include <ferry/timer.h>
#if !defined FERRY_BUFFER_H || !defined FERRY_TIMER_H || !defined ferry_fail
#error "a macro is gone"
#endif

#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(...)                                                                                 \
  ((__VA_ARGS__) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #__VA_ARGS__), exit(9)))
#define TYPE(thing, ...) _Static_assert(_Generic(&(thing), __typeof__(__VA_ARGS__) *: 1), #thing)
#define VALUE(name, value) _Static_assert(name == value, #name)
/* A member has its type, and got the value that stood at its place in the initialiser. */
#define MEMBER(member, type, value) TYPE(member, type); CHECK(member == (value))

VALUE(FERRY_OK, 0); VALUE(FERRY_WRONG_RESULT, 1); VALUE(FERRY_BAD_INPUT, 2);
VALUE(FERRY_CANNOT_RUN, 3); VALUE(FERRY_TOO_SLOW, 4); VALUE(FERRY_STOPPED, 5);
VALUE(FERRY_HOST, 0); VALUE(FERRY_EMULATED, 1); VALUE(FERRY_GPU, 2);
VALUE(FERRY_NEARNESS_UNKNOWN, 0); VALUE(FERRY_NEAR, 1); VALUE(FERRY_FAR, 2);
VALUE(FERRY_F64, 0); VALUE(FERRY_F32, 1); VALUE(FERRY_I64, 2); VALUE(FERRY_I32, 3);
VALUE(FERRY_I16, 4); VALUE(FERRY_I8, 5); VALUE(FERRY_U64, 6); VALUE(FERRY_U32, 7);
VALUE(FERRY_U16, 8); VALUE(FERRY_U8, 9);
VALUE(FERRY_IN, 1); VALUE(FERRY_OUT, 2); VALUE(FERRY_IN_OUT, 3); VALUE(FERRY_TABLE, 4);
VALUE(FERRY_SUM, 1); VALUE(FERRY_MIN, 2); VALUE(FERRY_MAX, 3);
VALUE(FERRY_READ, 0); VALUE(FERRY_COPY_IN, 1); VALUE(FERRY_KERNEL, 2); VALUE(FERRY_COPY_OUT, 3);
VALUE(FERRY_WRITE, 4); VALUE(FERRY_STAGES, 5);
VALUE(FERRY_MOST_AXES, 64); VALUE(FERRY_MOST_ARRAYS, 16); VALUE(FERRY_MOST_TOTALS, 8);
VALUE(FERRY_MOST_DEPTH, 32); VALUE(FERRY_MOST_REPEATS, 1000);

TYPE(*(ferry_job *)0, struct ferry_job);
TYPE(*(ferry_report *)0, struct ferry_report);
TYPE(*(ferry_array_file *)0, struct ferry_array_file);
TYPE(*(ferry_kernel *)0, void(ferry_slice *));

TYPE(ferry_array_open, ferry_array_file *(const char *, ferry_error *));
TYPE(ferry_array_shape, const ferry_shape *(const ferry_array_file *));
TYPE(ferry_array_rows, int64_t(const ferry_array_file *));
TYPE(ferry_array_columns, int64_t(const ferry_array_file *));
TYPE(ferry_array_read, bool(const ferry_array_file *, ferry_block, ferry_type, void *,
     ferry_error *));
TYPE(ferry_array_create, ferry_array_file *(const ferry_job *, const char *, ferry_type,
     const ferry_shape *, ferry_error *));
TYPE(ferry_array_write, bool(const ferry_array_file *, ferry_block, const void *, ferry_error *));
TYPE(ferry_array_commit, bool(ferry_array_file *, ferry_error *));
TYPE(ferry_array_close, void(ferry_array_file *));
TYPE(ferry_device_alloc, void *(const ferry_device *, int64_t, ferry_error *));
TYPE(ferry_device_free, void(const ferry_device *, void *));
TYPE(ferry_pinned_alloc, void *(const ferry_device *, int64_t, ferry_error *));
TYPE(ferry_pinned_free, void(const ferry_device *, void *));
TYPE(ferry_copy_to_device, bool(const ferry_device *, void *, const void *, int64_t,
     ferry_error *));
TYPE(ferry_copy_from_device, bool(const ferry_device *, void *, const void *, int64_t,
     ferry_error *));
TYPE(ferry_chunks_of_count, ferry_chunks(ferry_range, int64_t));
TYPE(ferry_chunks_of_size, ferry_chunks(ferry_range, int64_t));
TYPE(ferry_chunk, ferry_range(ferry_chunks, int64_t));
TYPE(ferry_error_set, void(ferry_error *, ferry_status, const char *, ...));
TYPE(ferry_job_start, bool(ferry_job **, const ferry_program *, int, char **, ferry_error *));
TYPE(ferry_job_finish, int(ferry_job *, ferry_error *));
TYPE(ferry_job_agree, bool(const ferry_job *, ferry_error *));
TYPE(ferry_job_rank, int(const ferry_job *));
TYPE(ferry_job_ranks, int(const ferry_job *));
TYPE(ferry_job_comm, MPI_Comm(const ferry_job *));
TYPE(ferry_job_share, ferry_range(const ferry_job *, int64_t));
TYPE(ferry_job_device_count, int(const ferry_job *));
TYPE(ferry_job_device, const ferry_device *(const ferry_job *, int));
TYPE(ferry_job_check_memory, bool(const ferry_job *, double, double, const char *, ferry_error *));
TYPE(ferry_job_notice, void(const ferry_job *, const char *, ...));
TYPE(ferry_pipeline_run, bool(const ferry_job *, const ferry_pipeline *, ferry_pipeline_result *,
     ferry_error *));
TYPE(ferry_pipeline_report, void(ferry_report *, const ferry_pipeline_result *));
TYPE(ferry_pipeline_element_size, int64_t(const ferry_pipeline_array *));
TYPE(ferry_report_create, ferry_report *(const ferry_job *));
TYPE(ferry_report_row, void(ferry_report *, const char *));
TYPE(ferry_report_count, void(ferry_report *, const char *, int64_t));
TYPE(ferry_report_real, void(ferry_report *, const char *, double));
TYPE(ferry_report_flag, void(ferry_report *, const char *, bool));
TYPE(ferry_report_text, void(ferry_report *, const char *, const char *));
TYPE(ferry_report_remark, void(ferry_report *, const char *, ...));
TYPE(ferry_report_finish, bool(ferry_report *, ferry_error *));
TYPE(ferry_now, double(void));
TYPE(ferry_time, ferry_timing(void (*)(void *), void *, const ferry_timing_options *));
TYPE(ferry_timing_of, ferry_timing(double *, int));

static void nothing(ferry_slice *slice) {
  (void)slice;
}

/* Initialisers without designators were legal, so members may be added only at the end. */
static void members(void) {
  static const char a[] = "a", b[] = "b", c[] = "c", d[] = "d", e[] = "e";
  bool flag, given;
  int64_t count, bytes;
  double real;
  int choice;
  const char *text;

  ferry_range range = {1, 2};
  MEMBER(range.begin, int64_t, 1); MEMBER(range.size, int64_t, 2);
  ferry_chunks chunks = {{1, 2}, 3};
  TYPE(chunks.all, ferry_range); CHECK(chunks.all.size == 2); MEMBER(chunks.count, int64_t, 3);

  ferry_error error = {FERRY_STOPPED, "m"};
  MEMBER(error.status, ferry_status, FERRY_STOPPED);
  TYPE(error.message, char[4092]); CHECK(*error.message == 'm');

  ferry_timing_options how = {1, 2};
  MEMBER(how.warmups, int, 1); MEMBER(how.repeats, int, 2);
  ferry_timing timing = {1, 2, 3, 4};
  MEMBER(timing.median, double, 1); MEMBER(timing.least, double, 2);
  MEMBER(timing.most, double, 3); MEMBER(timing.spread, double, 4);

  ferry_device device = {9, FERRY_GPU, 3, 4, 5, 6, 7, FERRY_NEAR, 8, "h", "n", "u", "p"};
  MEMBER(device.id, int, 9); MEMBER(device.kind, ferry_device_kind, FERRY_GPU);
  MEMBER(device.rank, int, 3); MEMBER(device.sharers, int, 4); MEMBER(device.sharer_index, int, 5);
  MEMBER(device.processors, int, 6); MEMBER(device.numa_node, int, 7);
  MEMBER(device.nearness, ferry_nearness, FERRY_NEAR); MEMBER(device.memory, int64_t, 8);
  TYPE(device.host, char[256]); TYPE(device.name, char[128]);
  TYPE(device.uuid, char[48]); TYPE(device.pci, char[16]);
  CHECK(*device.host == 'h' && *device.name == 'n' && *device.uuid == 'u' && *device.pci == 'p');

  ferry_option option = {a, b, c, &flag, &count, &bytes, &real, &choice, &text, d, e, 1, 2, &given};
  MEMBER(option.name, const char *, a); MEMBER(option.placeholder, const char *, b);
  MEMBER(option.help, const char *, c); MEMBER(option.flag, bool *, &flag);
  MEMBER(option.count, int64_t *, &count); MEMBER(option.bytes, int64_t *, &bytes);
  MEMBER(option.real, double *, &real); MEMBER(option.choice, int *, &choice);
  MEMBER(option.text, const char **, &text); MEMBER(option.preset, const char *, d);
  MEMBER(option.alias, const char *, e); MEMBER(option.least, int64_t, 1);
  MEMBER(option.most, int64_t, 2); MEMBER(option.given, bool *, &given);

  ferry_program program = {a, b, c, &option, true};
  MEMBER(program.name, const char *, a); MEMBER(program.summary, const char *, b);
  MEMBER(program.examples, const char *, c); MEMBER(program.options, const ferry_option *, &option);
  MEMBER(program.one_device_per_rank, bool, true);

  ferry_shape shape = {1, {2}};
  MEMBER(shape.axes, int, 1); TYPE(shape.size, int64_t[64]); CHECK(*shape.size == 2);
  ferry_block block = {{1, 2}, {3, 4}, 5};
  TYPE(block.rows, ferry_range); TYPE(block.columns, ferry_range); MEMBER(block.pitch, int64_t, 5);
  CHECK(block.rows.size == 2 && block.columns.size == 4);

  const ferry_array_file *in = (const void *)&count, *out = (const void *)&bytes;
  ferry_pipeline_array array = {a, FERRY_TABLE, FERRY_U8, 1, &real, in, out, 2, 3};
  MEMBER(array.name, const char *, a); MEMBER(array.use, ferry_use, FERRY_TABLE);
  MEMBER(array.type, ferry_type, FERRY_U8); MEMBER(array.element_size, int64_t, 1);
  MEMBER(array.data, void *, &real); MEMBER(array.input, const ferry_array_file *, in);
  MEMBER(array.output, const ferry_array_file *, out); MEMBER(array.neighbours, int64_t, 2);
  MEMBER(array.table_size, int64_t, 3);
  ferry_pipeline_total total = {a, FERRY_MAX};
  MEMBER(total.name, const char *, a); MEMBER(total.how, ferry_combination, FERRY_MAX);

  ferry_slice slice = {1, 2, 3, {&real}, {4}, &count, &error};
  MEMBER(slice.begin, int64_t, 1); MEMBER(slice.size, int64_t, 2); MEMBER(slice.n, int64_t, 3);
  TYPE(slice.arrays, void *[16]); TYPE(slice.totals, double[8]);
  CHECK(*slice.arrays == &real && *slice.totals == 4);
  MEMBER(slice.context, void *, &count); MEMBER(slice.error, ferry_error *, &error);

  for (int on = 0; on < 2; on++) {
    ferry_pipeline p = {nothing, 1, {{a}}, {{b}}, &real, 2, 3, 4, c, on, !on, 5, 6};
    MEMBER(p.kernel, ferry_kernel *, nothing); MEMBER(p.n, int64_t, 1);
    TYPE(p.arrays, ferry_pipeline_array[16]); TYPE(p.totals, ferry_pipeline_total[8]);
    CHECK(p.arrays->name == a && p.totals->name == b);
    MEMBER(p.context, void *, &real); MEMBER(p.slice_size, int64_t, 2); MEMBER(p.depth, int64_t, 3);
    MEMBER(p.device_budget, int64_t, 4); MEMBER(p.trace, const char *, c);
    MEMBER(p.on_host, bool, on); MEMBER(p.check, bool, !on);
    MEMBER(p.tolerance, double, 5); MEMBER(p.absolute_tolerance, double, 6);
  }

  ferry_pipeline_result result = {{1}, 2, {3}, FERRY_WRITE, 5, 6, 7, 8};
  TYPE(result.totals, double[8]); TYPE(result.busy, double[5]);
  CHECK(*result.totals == 1 && *result.busy == 3);
  MEMBER(result.seconds, double, 2); MEMBER(result.limit, ferry_stage, FERRY_WRITE);
  MEMBER(result.slices, int64_t, 5); MEMBER(result.slice_size, int64_t, 6);
  MEMBER(result.depth, int64_t, 7); MEMBER(result.device_bytes, int64_t, 8);
}

static void count_call(void *calls) {
  ++*(int *)calls;
}

static void without_a_job(void) {
  ferry_chunks four = ferry_chunks_of_count((ferry_range){1, 10}, 4);
  const int64_t begins[] = {1, 4, 6, 9}, sizes[] = {3, 2, 3, 2};
  for (int k = 0; k < 4; k++)
    CHECK(ferry_chunk(four, k).begin == begins[k] && ferry_chunk(four, k).size == sizes[k]);
  CHECK(ferry_chunk(four, 4).size == 0 && ferry_chunks_of_count((ferry_range){0, 2}, 4).count == 2);
  CHECK(ferry_chunks_of_size((ferry_range){0, 10}, 4).count == 3);

  int calls = 0;
  double before = ferry_now(), seconds[] = {4, 1, 2};
  ferry_time(count_call, &calls, NULL);
  CHECK(calls == 1 + 5);
  ferry_time(count_call, &calls, &(ferry_timing_options){-1, 2});
  CHECK(calls == 6 + 2 && ferry_now() >= before);
  ferry_timing t = ferry_timing_of(seconds, 3);
  CHECK(t.median == 2 && t.least == 1 && t.most == 4 && t.spread == 1.5 && *seconds == 1);

  ferry_error error = {0};
  CHECK(!ferry_fail(&error, FERRY_BAD_INPUT, "number %d", 1));
  ferry_error_set(&error, FERRY_STOPPED, "a later one");
  CHECK(error.status == FERRY_BAD_INPUT && strcmp(error.message, "number 1") == 0);
}

static void ranks_and_errors(const ferry_job *job) {
  int rank, ranks;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  CHECK(ferry_job_rank(job) == rank && ferry_job_ranks(job) == ranks);

  ferry_error error = {0};
  CHECK(ferry_job_agree(job, &error) && ferry_job_check_memory(job, 8, 8, "a little", &error));
  if (rank == ranks - 1)
    ferry_error_set(&error, FERRY_TOO_SLOW, "the last");
  CHECK(!ferry_job_agree(job, &error) && error.status == FERRY_TOO_SLOW);
  CHECK(strcmp(error.message, "the last") == 0);
  error = (ferry_error){0};
  CHECK(!ferry_job_check_memory(job, 1e18, 1e18, "too much", &error));
  CHECK(error.status == FERRY_CANNOT_RUN);
  ferry_job_notice(job, "notice %d", 1);
}

static void buffers(const ferry_job *job, ferry_error *error) {
  CHECK(ferry_job_device_count(job) >= 1);
  const ferry_device *device = ferry_job_device(job, 0);
  int id = device->id;
  CHECK(device->rank == ferry_job_rank(job) && omp_get_default_device() == id);
  int *pinned = ferry_pinned_alloc(device, 8, error), *there = ferry_device_alloc(device, 8, error);
  CHECK(pinned && there && (uintptr_t)there % 16 == 0);
  pinned[0] = 20, pinned[1] = 22;
  CHECK(ferry_copy_to_device(device, there, pinned, 8, error));
#pragma omp target device(id) is_device_ptr(there)
  there[0] += there[1];
  CHECK(ferry_copy_from_device(device, pinned, there, 8, error) && pinned[0] == 42);
  ferry_device_free(device, there), ferry_device_free(device, NULL);
  ferry_pinned_free(device, pinned), ferry_pinned_free(device, NULL);
}

enum { N = 10 };

/* Row i of pairs.npy is {i, -i}. */
static ferry_array_file *pairs(const ferry_job *job, ferry_error *error) {
  ferry_range mine = ferry_job_share(job, N);
  int32_t values[N][3];
  for (int i = 0; i < mine.size; i++)
    values[i][0] = (int32_t)mine.begin + i, values[i][1] = -values[i][0];
  ferry_array_file *file =
      ferry_array_create(job, "pairs.npy", FERRY_I32, &(ferry_shape){2, {N, 2}}, error);
  CHECK(file && ferry_array_write(file, (ferry_block){mine, {0, 2}, 3}, values, error));
  CHECK(ferry_array_commit(file, error));
  ferry_array_close(file), ferry_array_close(NULL);

  CHECK(file = ferry_array_open("pairs.npy", error));
  CHECK(ferry_array_rows(file) == N && ferry_array_columns(file) == 2);
  CHECK(ferry_array_shape(file)->axes == 2 && ferry_array_shape(file)->size[0] == N);
  float last[2];
  CHECK(ferry_array_read(file, (ferry_block){{N - 2, 2}, {1, 1}}, FERRY_F32, last, error));
  CHECK(last[0] == 2 - N && last[1] == 1 - N);
  ferry_error absent = {0};
  CHECK(!ferry_array_open("absent.npy", &absent) && absent.status == FERRY_BAD_INPUT);
  return file;
}

static void differences(ferry_slice *slice) {
  const double *pair = slice->arrays[0];
  double *y = slice->arrays[1], offset = *(double *)slice->context, sum = 0;
  int64_t size = slice->size;
#pragma omp target teams distribute parallel for map(to : pair[0 : 2 * size])                      \
    map(from : y[0 : size]) reduction(+ : sum)
  for (int64_t i = 0; i < size; i++)
    sum += y[i] = pair[2 * i] - pair[2 * i + 1] + offset;
  slice->totals[0] = sum;
  slice->totals[1] = slice->totals[2] = (double)slice->n;
}

static void pipeline_and_report(const ferry_job *job, ferry_error *error) {
  ferry_array_file *file = pairs(job, error);
  double y[N], offset = 1;
  ferry_pipeline loop = {differences, N,
                         {{"pair", FERRY_IN, FERRY_F64, 16, NULL, file},
                          {"y", FERRY_OUT, FERRY_F64, 0, y}},
                         {{"sum", FERRY_SUM}, {"least", FERRY_MIN}, {"most", FERRY_MAX}},
                         &offset, 3, 2, 1 << 20, NULL, false, true};
  CHECK(ferry_pipeline_element_size(&loop.arrays[0]) == 16);
  CHECK(ferry_pipeline_element_size(&loop.arrays[1]) == 8);
  ferry_pipeline_result result;
  CHECK(ferry_pipeline_run(job, &loop, &result, error));
  CHECK(result.totals[0] == N * N && result.totals[1] == N && result.totals[2] == N);
  ferry_range mine = ferry_job_share(job, N);
  for (int i = 0; i < mine.size; i++)
    CHECK(y[i] == 2 * (mine.begin + i) + 1);
  ferry_array_close(file);

  ferry_report *report = ferry_report_create(job);
  ferry_report_row(report, "cells");
  ferry_report_count(report, "count", 1);
  ferry_report_real(report, "real", 0.5);
  ferry_report_real(report, "nan", NAN);
  ferry_report_flag(report, "flag", true);
  ferry_report_text(report, "text", "t");
  ferry_report_remark(report, "remark %d", 1);
  ferry_pipeline_report(report, &result);
  CHECK(ferry_report_finish(report, error));
}

static int whole_job(void) {
  bool flag = false, given = false;
  int64_t count = 0, bytes = 0, preset = 0, absent = 7;
  double real = 0;
  int choice = 0;
  const char *text = NULL;
  const ferry_option options[] = {
      {"WORD", "a|b", "plain", .choice = &choice},
      {"--flag", NULL, "", .flag = &flag},
      {"--count", "N", "", .count = &count, .alias = "-c", .least = 1, .most = 9, .given = &given},
      {"--bytes", "B", "", .bytes = &bytes},
      {"--real", "X", "", .real = &real},
      {"--text", "T", "", .text = &text},
      {"--preset", "N", "", .count = &preset, .preset = "2_000"},
      {"--absent", "N", "", .count = &absent},
      {0}};
  char *argv[] = {"interface", "b", "--flag", "-c", "2^3", "--bytes=2KiB", "--real", "0.5",
                  "--text", "t", "--json", "--device", getenv("DEVICE"), NULL};
  ferry_program program = {"interface", "Uses all.", "  interface b\n", options};
  ferry_job *job;
  ferry_error error = {0};
  if (ferry_job_start(&job, &program, sizeof argv / sizeof *argv - 1, argv, &error)) {
    CHECK(choice == 1 && flag && count == 8 && given && bytes == 2048 && real == 0.5);
    CHECK(strcmp(text, "t") == 0 && preset == 2000 && absent == 7);

    /* The job's communicator is the world's, and Ferry's own messages keep off it. */
    int rank = ferry_job_rank(job), ranks = ferry_job_ranks(job), same, received = -1;
    MPI_Comm_compare(ferry_job_comm(job), MPI_COMM_WORLD, &same);
    CHECK(same == MPI_IDENT);
    MPI_Request request;
    MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    ranks_and_errors(job);
    buffers(job, &error);
    pipeline_and_report(job, &error);
    MPI_Send(&rank, 1, MPI_INT, (rank + 1) % ranks, 0, ferry_job_comm(job));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(received == (rank + ranks - 1) % ranks);
  }
  return ferry_job_finish(job, &error);
}

int main(int argc, char **argv) {
  members();
  without_a_job();

  bool own_mpi = getenv("OWN_MPI");
  if (own_mpi)
    MPI_Init(&argc, &argv);
  int status = whole_job(), ended;
  MPI_Finalized(&ended);
  CHECK(ended == !own_mpi);
  if (own_mpi) {
    /* A second job may follow, and its error is what ferry_job_finish returns. */
    ferry_job *job;
    ferry_error error = {0};
    char *words[] = {"again", "--device", getenv("DEVICE"), NULL};
    CHECK(ferry_job_start(&job, &(ferry_program){"again"}, 3, words, &error));
    ferry_error_set(&error, FERRY_STOPPED, "on purpose");
    CHECK(ferry_job_finish(job, &error) == 5);
    MPI_Finalize();
  }
  return status;
}
