/* How do teams and threads map to the hardware?
 *
 *   ferry-launch index --teams 3x2 --threads 4x2
 */
#include "launch.h"

#include "base/base.h"

static const char summary[] =
    "Shows how OpenMP's teams and threads map to a GPU.\n"
    "It prints what each thread knows of itself, or times teams of many sizes.";

static const char examples[] = "  ferry-launch first\n"
                               "  ferry-launch index --teams 3x2 --threads 4x2\n"
                               "  ferry-launch sweep\n"
                               "  ferry-launch latency\n";

enum { FIRST, INDEX, SWEEP, LATENCY };

static bool parse_extent(const char *option, const char *text, int most, extent *shape,
                         ferry_error *error) {
  int64_t sizes[AXES] = {1, 1, 1};
  if (!ferry_parse_list(text, 'x', 1, sizes, AXES))
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "%s '%s' is not one to three counts above zero, such as 6, 3x2 or 4x2x2.",
                      option, text);
  if ((double)sizes[0] * (double)sizes[1] * (double)sizes[2] > most)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "%s %s is too many: a team has at most %d threads, and at most %d are "
                      "listed in all.",
                      option, text, MOST_TEAM_SIZE, MOST_LISTED);
  *shape = (extent){{(int)sizes[0], (int)sizes[1], (int)sizes[2]},
                    (int)(sizes[0] * sizes[1] * sizes[2])};
  return true;
}

static void run(const ferry_job *job, int mode, launch_shape *shape, ferry_error *error) {
  survey s;
  survey_start(&s, job);
  if (mode < SWEEP)
    survey_devices(&s, mode == FIRST ? show_first : show_index, shape, error);
  else if ((mode == LATENCY || survey_devices(&s, show_sweep, NULL, error)) &&
           survey_devices(&s, show_latency, NULL, error))
    survey_devices(&s, show_chain, NULL, error);
  survey_finish(&s, error);
}

int main(int argc, char **argv) {
  int mode = FIRST;
  bool shape_given = false;
  const char *teams = NULL, *threads = NULL;
  const ferry_option options[] = {
      {"MODE", "first|index|sweep|latency",
       "a first kernel, each thread's identity, teams of many sizes, or only what a launch costs",
       .choice = &mode},
      {"--teams", "XxYxZ", "index: teams, in one to three dimensions", .text = &teams,
       .preset = "3x2", .given = &shape_given},
      {"--threads", "XxYxZ", "index: threads in a team, at most 1024", .text = &threads,
       .preset = "4x2", .given = &shape_given},
      {0}};
  ferry_program program = {
      .name = "ferry-launch", .summary = summary, .examples = examples, .options = options};
  ferry_job *job;
  ferry_error error = {0};
  launch_shape shape;
  if (ferry_job_start(&job, &program, argc, argv, &error) &&
      (mode == INDEX || !shape_given ||
       ferry_fail(&error, FERRY_BAD_INPUT,
                  "--teams and --threads are for `ferry-launch index`.")) &&
      parse_extent("--threads", threads, MOST_TEAM_SIZE, &shape.threads, &error) &&
      parse_extent("--teams", teams, MOST_LISTED / shape.threads.total, &shape.teams, &error))
    run(job, mode, &shape, &error);
  return ferry_job_finish(job, &error);
}
