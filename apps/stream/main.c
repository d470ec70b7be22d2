/* How fast is a device's memory? The kernels are in apps/common/kernels.
 *
 *   ferry-stream --arraysize 2^28
 */
#include "common/stream.h"
#include "common/survey.h"
#include "device/vendor/gpu.h"
#include "program/program.h"

#include <math.h>

static const char summary[] =
    "Measures the bandwidth of each device's memory.\n"
    "There are five loops, each in a plain and a tuned form. All are verified.";

static const char examples[] = "  ferry-stream\n"
                               "  ferry-stream --arraysize 2^28 --float --device 1 --csv\n"
                               "  ferry-stream --kernel triad,dot --form tuned\n";

enum { PLAIN, TUNED, FORMS };

typedef struct {
  int64_t count, repeats;
  bool single, list;
  bool operations[STREAM_OPERATIONS], forms[FORMS];
} settings;

static int64_t choose_count(const survey *s, const settings *given) {
  double wanted = s->device->kind == FERRY_GPU ? 0x1p27 : 0x1p23;
  double room = survey_room(s->device, 0) / 3 / (given->single ? 4 : 8);
  if (!given->count && room < wanted)
    ferry_job_notice(s->job, "note: memory is short, so --arraysize is %.0f.", floor(room));
  return given->count ? given->count : (int64_t)fmax(fmin(wanted, room), 1);
}

static void conclude(survey *s, const stream_arrays *arrays, const double best[FORMS]) {
  ferry_gpu_facts gpu =
      s->device->kind == FERRY_GPU ? ferry_gpu_ask(s->device->id) : (ferry_gpu_facts){0};
  double most = fmax(best[PLAIN], best[TUNED]);
  if (stream_bytes(arrays, STREAM_COPY) < 4 * fmax(gpu.l2_bytes, 0x1p24)) {
    ferry_report_remark(s->report, "Arrays this small measure launches and caches, not memory.");
    return;
  }
  ferry_report_remark(s->report,
                      "The memory of %s moves %.4g GB/s: no loop that waits for it can go faster.",
                      label_of(s->device).text, 1e-9 * most);
  if (gpu.peak_bandwidth > 0)
    ferry_report_remark(s->report, "That is %.0f%% of the %.4g GB/s that its clock and bus allow.",
                        100 * most / gpu.peak_bandwidth, 1e-9 * gpu.peak_bandwidth);
  if (best[PLAIN] > 0 && best[TUNED] > 0)
    ferry_report_remark(s->report, "The best plain loop reaches %.0f%% of the best tuned one.",
                        100 * best[PLAIN] / best[TUNED]);
}

static double add_row(survey *s, const stream_arrays *arrays, stream_operation operation, int form,
                      int64_t repeats, ferry_error *error) {
  ferry_timing timing;
  bool verified = stream_measure(arrays, operation, form == TUNED, repeats, &timing, error);
  double bandwidth = stream_bytes(arrays, operation) / timing.median;
  survey_row(s, stream_name(operation));
  ferry_report_text(s->report, "form", form == TUNED ? "tuned" : "plain");
  ferry_report_text(s->report, "precision", arrays->single ? "f32" : "f64");
  ferry_report_count(s->report, "n", arrays->count);
  ferry_report_real(s->report, "gb_per_s", 1e-9 * bandwidth);
  ferry_report_real(s->report, "gflop_per_s",
                    1e-9 * stream_flops(arrays, operation) / timing.median);
  survey_timing(s, timing, verified);
  return bandwidth;
}

static void measure(survey *s, void *context, ferry_error *error) {
  const settings *given = context;
  int64_t count = choose_count(s, given);
  stream_arrays arrays = {.device = s->device, .single = given->single, .count = count};
  double best[FORMS] = {0};
  if (ferry_job_check_memory(s->alone, stream_bytes(&arrays, STREAM_TRIAD), 0, "this --arraysize",
                             error))
    stream_create(&arrays, s->device, given->single, count, error);

  for (stream_operation operation = 0; operation < STREAM_OPERATIONS; operation++)
    for (int form = 0; form < FORMS; form++)
      if (given->operations[operation] && given->forms[form] && !error->status) {
        survey_progress(s, (operation + 0.5 * form) / STREAM_OPERATIONS, stream_name(operation));
        best[form] = fmax(best[form], add_row(s, &arrays, operation, form, given->repeats, error));
      }
  if (s->is_first && !error->status)
    conclude(s, &arrays, best);
  stream_destroy(&arrays);
}

static void list(survey *s, void *context, ferry_error *error) {
  (void)context, (void)error;
  survey_row(s, s->device->name);
  ferry_report_text(s->report, "host", s->device->host);
}

int main(int argc, char **argv) {
  settings given = {0};
  const char *kernels = NULL, *forms = NULL;
  const ferry_option options[] = {
      {"--arraysize", "N", "elements in each of three arrays (default: 2^27 on a GPU, else 2^23)",
       .count = &given.count, .alias = "-s", .least = 1, .most = INT64_C(1) << 55},
      {"--numtimes", "K", "timed runs, after one warm-up (default: 20, or fewer if they are slow)",
       .count = &given.repeats, .alias = "-n", .least = 1, .most = FERRY_MOST_REPEATS},
      {"--float", NULL, "use f32, not f64", .flag = &given.single},
      {"--kernel", "LIST", "any of copy, mul, add, triad and dot", .text = &kernels,
       .preset = "all"},
      {"--form", "LIST", "any of plain and tuned", .text = &forms, .preset = "all"},
      {"--list", NULL, "list the devices, and measure nothing", .flag = &given.list},
      {0}};
  ferry_program program = {
      .name = "ferry-stream", .summary = summary, .examples = examples, .options = options};
  ferry_job *job;
  ferry_error error = {0};
  if (ferry_job_start(&job, &program, argc, argv, &error) &&
      ferry_parse_words("--kernel", kernels, "copy|mul|add|triad|dot", given.operations, &error) &&
      ferry_parse_words("--form", forms, "plain|tuned", given.forms, &error)) {
    survey s;
    survey_start(&s, job);
    survey_devices(&s, given.list ? list : measure, &given, &error);
    survey_finish(&s, &error);
  }
  return ferry_job_finish(job, &error);
}
