/* What does tuning buy? One matrix product, five ways. The kernels are in apps/common/kernels.
 *
 *   ferry-matmul --n 4096 --precision f32
 */
#include "common/survey.h"
#include "files.h"
#include "program/program.h"

#include <stdio.h>
#include <string.h>

static const char summary[] =
    "Multiplies two matrices in five ways, to show what tuning buys.\n"
    "They are the CPU, one team, many teams, tiles, and cuBLAS where it is installed.\n"
    "Every product is verified.";

static const char examples[] = "  ferry-matmul --precision f32\n"
                               "  ferry-matmul --m 16 --n 48 --k 1000\n"
                               "  ferry-matmul --a a.npy --b b.npy --output c.npy --kernel tiled\n";

enum { F64, F32 };

typedef struct {
  int64_t m, n, k, repeats;
  int precision;
  const char *kernel_list;
  bool kernels[PRODUCT_KERNELS];
  matrix_files files;
} settings;

/* "all" passes over a kernel that cannot run; naming one is an error. */
static bool is_wanted(survey *s, const settings *given, product *p, product_kernel kernel,
                      ferry_error *error) {
  if (!given->kernels[kernel] || (kernel == PRODUCT_CPU && s->device_index > 0))
    return false;
  if (product_can_run(p, kernel))
    return true;
  char reason[128] = "cublas needs an NVIDIA GPU, and libcublas on LD_LIBRARY_PATH or in CUDA_HOME";
  if (kernel == PRODUCT_ONE_TEAM)
    snprintf(reason, sizeof reason, "one-team needs a product of at most %d elements, as by --n 32",
             ONE_TEAM_ELEMENTS);
  if (strcmp(given->kernel_list, "all") != 0)
    ferry_error_set(error, kernel == PRODUCT_CUBLAS ? FERRY_CANNOT_RUN : FERRY_BAD_INPUT,
                    "--kernel %s.", reason);
  else if (s->is_first)
    ferry_report_remark(s->report, "Left out: %s.", reason);
  return false;
}

static double add_row(survey *s, const product *p, product_kernel kernel, int64_t repeats,
                      ferry_error *error) {
  product_result result;
  bool verified = product_measure(p, kernel, repeats, &result, error);
  survey_row(s, product_name(kernel));
  ferry_report_text(s->report, "precision", p->single ? "f32" : "f64");
  ferry_report_count(s->report, "m", p->m);
  ferry_report_count(s->report, "n", p->n);
  ferry_report_count(s->report, "k", p->k);
  ferry_report_real(s->report, "gflop_per_s", 1e-9 * result.flops);
  ferry_report_real(s->report, "error", result.error);
  survey_timing(s, result.timing, verified);
  return result.flops;
}

static void conclude(survey *s, const double flops[PRODUCT_KERNELS]) {
  double tiled = flops[PRODUCT_TILED];
  if (tiled > 0 && flops[PRODUCT_CUBLAS] > 0)
    ferry_report_remark(s->report, "The tiled kernel, in plain C, reaches %.0f%% of cuBLAS.",
                        100 * tiled / flops[PRODUCT_CUBLAS]);
  if (tiled > 0 && flops[PRODUCT_MANY_TEAMS] > 0)
    ferry_report_remark(s->report,
                        "On %s, tiles run at %.3g times the speed of the plain loop: %s.",
                        label_of(s->device).text, tiled / flops[PRODUCT_MANY_TEAMS],
                        tiled > flops[PRODUCT_MANY_TEAMS] ? "they reuse what they load"
                                                          : "they need larger matrices");
}

static void measure(survey *s, void *context, ferry_error *error) {
  const settings *given = context;
  product p = product_of_size(s->device, given->precision == F32, given->m, given->n, given->k);
  bool wanted[PRODUCT_KERNELS];
  double flops[PRODUCT_KERNELS] = {0};
  for (product_kernel kernel = 0; kernel < PRODUCT_KERNELS; kernel++)
    wanted[kernel] = is_wanted(s, given, &p, kernel, error);
  if (ferry_job_check_memory(s->alone, product_bytes(&p), product_bytes(&p), "this product",
                             error) &&
      product_allocate(&p, error)) {
    if (given->files.a)
      files_read(&given->files, &p, error);
    else
      product_randomise(&p);
  }

  for (product_kernel kernel = 0; kernel < PRODUCT_KERNELS && !error->status; kernel++)
    if (wanted[kernel]) {
      survey_progress(s, (double)kernel / PRODUCT_KERNELS, product_name(kernel));
      flops[kernel] = add_row(s, &p, kernel, given->repeats, error);
    }
  if (s->is_first && !error->status) {
    conclude(s, flops);
    if (given->files.output)
      files_write(&given->files, &p, error);
  }
  product_destroy(&p);
}

/* Collective. */
static bool prepare(const ferry_job *job, settings *given, ferry_error *error) {
  matrix_files *files = &given->files;
  if (ferry_parse_words("--kernel", given->kernel_list, "cpu|one-team|many-teams|tiled|cublas",
                        given->kernels, error))
    files_open(files, &given->m, &given->n, &given->k, error);
  if (!ferry_job_agree(job, error))
    return false;
  if (!given->n)
    given->n = ferry_job_device(job, 0)->kind == FERRY_GPU ? 4096 : 256;
  given->m = given->m ? given->m : given->n;
  given->k = given->k ? given->k : given->n;
  if (files->output_path)
    files->output =
        ferry_array_create(job, files->output_path, given->precision == F32 ? FERRY_F32 : FERRY_F64,
                           &(ferry_shape){2, {given->m, given->n}}, error);
  return !error->status;
}

int main(int argc, char **argv) {
  settings given = {0};
  const ferry_option options[] = {
      {"--n", "N", "columns of b and of the product (default: 4096 on a GPU, else 256)",
       .count = &given.n, .least = 1, .most = PRODUCT_MOST_SIZE},
      {"--m", "M", "rows of a and of the product (default: N)", .count = &given.m, .least = 1,
       .most = PRODUCT_MOST_SIZE},
      {"--k", "K", "columns of a and rows of b (default: N)", .count = &given.k, .least = 1,
       .most = PRODUCT_MOST_SIZE},
      {"--precision", "f64|f32", "of the arithmetic and the output", .choice = &given.precision,
       .preset = "f64"},
      {"--kernel", "LIST", "any of cpu, one-team, many-teams, tiled and cublas",
       .text = &given.kernel_list, .preset = "all"},
      {"--a", "FILE", "the left factor, in place of random values", .text = &given.files.a_path},
      {"--b", "FILE", "the right factor", .text = &given.files.b_path},
      {"--output", "FILE", "write the last product of the first device",
       .text = &given.files.output_path},
      {"--repeats", "K", "timed runs, after one warm-up (default: 20, or fewer if they are slow)",
       .count = &given.repeats, .least = 1, .most = FERRY_MOST_REPEATS},
      {0}};
  ferry_program program = {
      .name = "ferry-matmul", .summary = summary, .examples = examples, .options = options};
  ferry_job *job;
  ferry_error error = {0};
  if (ferry_job_start(&job, &program, argc, argv, &error) && prepare(job, &given, &error)) {
    survey s;
    survey_start(&s, job);
    if (survey_devices(&s, measure, &given, &error) && given.files.output &&
        ferry_array_commit(given.files.output, &error))
      ferry_report_remark(s.report, "The product is in %s.", given.files.output_path);
    survey_finish(&s, &error);
  }
  files_close(&given.files);
  return ferry_job_finish(job, &error);
}
