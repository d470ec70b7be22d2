/* What do the links carry? Copies between the host and devices, among devices, and among ranks.
 *
 *   mpiexec -n 2 ferry-bandwidth --json > links.json
 */
#include "bandwidth.h"

#include "base/base.h"
#include "ferry/pipeline.h"
#include "program/program.h"

static const char summary[] =
    "Measures copies between the host and devices, and messages between ranks.\n"
    "Sizes go from small to large. Every copy is verified.";

static const char examples[] = "  ferry-bandwidth\n"
                               "  ferry-bandwidth --link host --memory pinned --size 1GiB\n"
                               "  ferry-bandwidth --streams 1,2,4,8\n"
                               "  mpiexec -n 2 ferry-bandwidth --link rank\n";

enum { HOST, DEVICE, RANK, LINKS };
enum { SIZE_STEP = 4 };

typedef struct {
  const char *links, *memories, *streams;
  int64_t size, least, most;
} typed_options;

static bool choose_sizes(const ferry_job *job, typed_options typed, settings *given,
                         ferry_error *error) {
  if (typed.size && (typed.least || typed.most))
    return ferry_fail(error, FERRY_BAD_INPUT, "give --size, or --min-size and --max-size.");
  int64_t least = typed.size ? typed.size : typed.least,
          most = typed.size ? typed.size : typed.most;
  int64_t usual = (int64_t)(ferry_job_device(job, 0)->kind == FERRY_GPU ? 256 : 16) << 20;
  most = most ? most : least > usual ? least : usual;
  least = least ? least : most < 4096 ? most : 4096;
  if (least > most)
    return ferry_fail(error, FERRY_BAD_INPUT, "--min-size %s is above --max-size %s.",
                      ferry_bytes_text((double)least).text, ferry_bytes_text((double)most).text);
  for (int64_t size = least; size < most; size *= SIZE_STEP)
    given->sizes[given->size_count++] = size;
  given->sizes[given->size_count++] = most;
  return true;
}

static bool choose_streams(const char *list, settings *given, ferry_error *error) {
  given->stream_count = ferry_parse_list(list, ',', 1, given->streams, MOST_STREAM_COUNTS);
  bool valid = given->stream_count > 0;
  for (int k = 0; k < given->stream_count; k++)
    valid &= given->streams[k] <= FERRY_MOST_DEPTH;
  return valid || ferry_fail(error, FERRY_BAD_INPUT,
                             "--streams '%s' is not a list such as 1,2,4,8, of up to %d counts "
                             "from 1 to %d.",
                             list, MOST_STREAM_COUNTS, FERRY_MOST_DEPTH);
}

static void run(const ferry_job *job, typed_options typed, ferry_error *error) {
  settings given = {0};
  bool links[LINKS] = {false};
  if (typed.links || !typed.streams)
    ferry_parse_words("--link", typed.links ? typed.links : "all", "host|device|rank", links,
                      error);
  ferry_parse_words("--memory", typed.memories, "pinned|pageable", given.memories, error);
  if (typed.streams)
    choose_streams(typed.streams, &given, error);
  if (!choose_sizes(job, typed, &given, error) || error->status)
    return;

  survey s;
  survey_start(&s, job);
  if (links[HOST])
    survey_devices(&s, measure_host_link, &given, error);
  if (links[DEVICE] && !error->status)
    survey_devices(&s, measure_device_links, &given, error);
  if (links[RANK] && !error->status)
    measure_rank_links(&s, &given, error);
  if (typed.streams && !error->status)
    survey_devices(&s, measure_streams, &given, error);
  survey_finish(&s, error);
}

int main(int argc, char **argv) {
  const int64_t most_bytes = INT64_C(1) << 50;
  typed_options typed = {0};
  const ferry_option options[] = {
      {"--link", "LIST", "any of host, device and rank (default: all, or none with --streams)",
       .text = &typed.links},
      {"--memory", "LIST", "any of pinned and pageable, for the host's link",
       .text = &typed.memories, .preset = "all"},
      {"--size", "BYTES", "one size, in place of the sweep", .bytes = &typed.size, .least = 1,
       .most = most_bytes},
      {"--min-size", "BYTES", "where the sweep starts; it goes up by fours (default: 4KiB)",
       .bytes = &typed.least, .least = 1, .most = most_bytes},
      {"--max-size", "BYTES", "where it ends (default: 256MiB on a GPU, else 16MiB)",
       .bytes = &typed.most, .least = 1, .most = most_bytes},
      {"--streams", "LIST", "time a round trip of the largest size on so many streams",
       .text = &typed.streams},
      {0}};
  ferry_program program = {
      .name = "ferry-bandwidth", .summary = summary, .examples = examples, .options = options};
  ferry_job *job;
  ferry_error error = {0};
  if (ferry_job_start(&job, &program, argc, argv, &error))
    run(job, typed, &error);
  return ferry_job_finish(job, &error);
}
