/* Runs a loop over n elements on every device of every rank, a slice at a time, with copies in,
 * kernels and copies out all at once. The data may be larger than the devices' memory and, in
 * files, than the host's.
 *
 *   static void twice(ferry_slice *slice) {
 *     const double *x = slice->arrays[0];
 *     double *y = slice->arrays[1];
 *     int64_t size = slice->size;
 *   #pragma omp target teams distribute parallel for map(to : x[0:size]) map(from : y[0:size])
 *     for (int64_t i = 0; i < size; i++)
 *       y[i] = 2 * x[i];
 *   }
 *
 *   ferry_pipeline loop = {.kernel = twice, .n = n,
 *                          .arrays = {{.name = "x", .use = FERRY_IN, .data = x},
 *                                     {.name = "y", .use = FERRY_OUT, .data = y}}};
 *   ferry_pipeline_run(job, &loop, NULL, &error);
 *
 * The pipeline has already put the slice on the device, so the map clauses copy nothing. They
 * make the same function work when it is called directly.
 */
#ifndef FERRY_PIPELINE_H
#define FERRY_PIPELINE_H

#include "array_file.h"
#include "report.h"

#ifdef _OPENMP
#include <omp.h>
#endif

FERRY_API_BEGIN

enum { FERRY_MOST_ARRAYS = 16, FERRY_MOST_TOTALS = 8, FERRY_MOST_DEPTH = 32 };

typedef enum {
  FERRY_IN = 1,
  FERRY_OUT, /* the kernel must write every element */
  FERRY_IN_OUT,
  FERRY_TABLE, /* read whole by every slice */
  FERRY_TOTAL  /* every slice adds to it, and every rank gets the whole; see ferry_own_copy */
} ferry_use;

typedef enum { FERRY_SUM = 1, FERRY_MIN, FERRY_MAX } ferry_combination;

typedef struct {
  const char *name;
  ferry_use use;
  ferry_type type;      /* of its values, for files and checks; FERRY_U8 suits a mixed struct */
  int64_t element_size; /* bytes, for an element that is a row or a struct; 0: one value */

  /* In memory: this rank's share of the elements (see ferry_job_share), or the whole of a table or
   * total. It may come from malloc. */
  void *data;
  /* In place of `data`: files of all n elements or a table, whose values count in C order. */
  const ferry_array_file *input, *output;

  int64_t neighbours; /* FERRY_IN only: further elements on each side; zeros beyond the ends */
  int64_t table_size; /* the elements of a table or total; 0: as many as a table's file has */

  bool periodic;         /* the neighbours beyond one end are the elements at the other */
  ferry_combination how; /* FERRY_TOTAL only; 0: FERRY_SUM */

  /* Stays on the devices after the call, if it fits, for any pipeline of this job that names the
   * same `data` or `input`. Call ferry_pipeline_fetch before the host reads what a loop wrote, and
   * ferry_pipeline_release before it changes or frees `data`. The kernel can reach such an array
   * only in target regions. */
  bool resident;
} ferry_pipeline_array;

typedef struct {
  const char *name;
  ferry_combination how;
} ferry_pipeline_total;

typedef struct {
  int64_t begin, size; /* within all ranks' n elements; size is at least 1 */
  int64_t n;
  void *arrays[FERRY_MOST_ARRAYS];  /* each at the slice's first element; a table at its own */
  double totals[FERRY_MOST_TOTALS]; /* for the kernel to set to this slice's part */
  void *context;
  ferry_error *error; /* for the kernel to set if it fails */
  bool checking;      /* a repeat on the CPU: skip any effect beyond the arrays and totals */

  int64_t table_sizes[FERRY_MOST_ARRAYS]; /* the elements of each table and FERRY_TOTAL */
  int64_t copies[FERRY_MOST_ARRAYS];      /* of each FERRY_TOTAL, one after another */
} ferry_slice;

#ifdef _OPENMP
/* In a target loop: the copy of a FERRY_TOTAL that this thread should add to. Threads that shared
 * one copy would queue for it. A copy may already hold other slices' parts.
 *
 *   #pragma omp target teams distribute parallel for map(tofrom : counts[0:copies * bins]) ...
 *   for (int64_t i = 0; i < size; i++) {
 *     double *mine = counts + ferry_own_copy(copies) * bins;
 *   #pragma omp atomic
 *     mine[bin[i]] += 1;
 *   }
 */
static inline int64_t ferry_own_copy(int64_t copies) {
  unsigned before = (unsigned)omp_get_team_num() * (unsigned)omp_get_num_threads();
  return (before + (unsigned)omp_get_thread_num()) % (unsigned)copies;
}
#endif

/* Called from several threads at once, each with its own default device. It must finish its
 * target regions before it returns, and change the slice's arrays only inside them. */
typedef void ferry_kernel(ferry_slice *slice);

typedef struct {
  ferry_kernel *kernel;
  int64_t n;
  ferry_pipeline_array arrays[FERRY_MOST_ARRAYS]; /* up to the first without a name */
  ferry_pipeline_total totals[FERRY_MOST_TOTALS]; /* likewise */
  void *context;

  int64_t slice_size;    /* elements; 0: chosen for the device */
  int64_t depth;         /* slices under way on each device; 0: chosen */
  int64_t device_budget; /* bytes per device and rank, in all; 0: 1 GiB for the slices */
  const char *trace;     /* a file for a timeline that Perfetto opens */
  bool on_host;          /* run on the CPU instead, for comparison */

  /* Runs every slice on the CPU too, cut in two, and fails at the first value that differs.
   * Integers must be equal. Floats may differ by absolute_tolerance + tolerance * (their size + the
   * slice's mean size); a tolerance of 0 means the square root of the type's epsilon. NaN never
   * passes. The kernel is thus called again for the same elements; see ferry_slice.checking. */
  bool check;
  double tolerance, absolute_tolerance;
} ferry_pipeline;

/* Reading and writing cover files, and copies between pageable and pinned memory. */
typedef enum {
  FERRY_READ,
  FERRY_COPY_IN,
  FERRY_KERNEL,
  FERRY_COPY_OUT,
  FERRY_WRITE,
  FERRY_STAGES
} ferry_stage;

/* The same on all ranks. */
typedef struct {
  double totals[FERRY_MOST_TOTALS]; /* combined in slice order */
  double seconds;                   /* the whole call */
  double busy[FERRY_STAGES];        /* seconds with a slice in that stage, on the busiest device */
  ferry_stage limit;                /* where slices spent the most time */
  int64_t slices, slice_size, depth;
  int64_t device_bytes; /* the most that a rank took on a device */

  /* Of the resident arrays, on all ranks: what is on the devices now, what this call had to load of
   * that, and what did not fit and was streamed. On the host, all are 0. */
  int64_t resident_bytes, loaded_bytes, streamed_bytes;
} ferry_pipeline_result;

/* Collective. `result` may be NULL. After a failure, arrays that are written hold a mixture.
 * Up to 256 MiB stay allocated on each device, for the next call. */
bool ferry_pipeline_run(const ferry_job *job, const ferry_pipeline *pipeline,
                        ferry_pipeline_result *result, ferry_error *error);

/* Brings the host's copy of a resident array up to date. `array` is its `data` or `input`, or NULL
 * for all of them. Not collective; it does nothing for an array that is not on the devices. */
bool ferry_pipeline_fetch(const ferry_job *job, const void *array, ferry_error *error);

/* The same, and frees it on the devices, even after an error. The next call loads it afresh. */
bool ferry_pipeline_release(const ferry_job *job, const void *array, ferry_error *error);

/* Adds a row with the stages' times, and remarks on which of them limits the run, and on whether
 * the resident arrays stayed. */
void ferry_pipeline_report(ferry_report *report, const ferry_pipeline_result *result);

/* The bytes in one element. */
int64_t ferry_pipeline_element_size(const ferry_pipeline_array *array);

FERRY_API_END

#endif
