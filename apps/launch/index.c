/* Every thread of a kernel writes down who it is. OpenMP numbers teams and threads from 0; the
 * three-dimensional indices of CUDA follow from those by division.
 *
 *   ferry-launch index --teams 3x2 --threads 4x2
 */
#include "launch.h"

#include "base/base.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  int team, thread, global_id, warp, lane;
  int team_index[AXES], thread_index[AXES];
  int launched; /* threads that the runtime really started */
} identity;

static inline void split(int flat, extent shape, int index[AXES]) {
  for (int axis = 0; axis < AXES; flat /= shape.size[axis++])
    index[axis] = flat % shape.size[axis];
}

static void ask_threads(const ferry_device *device, launch_shape shape, identity *all) {
  int count = shape.teams.total * shape.threads.total;
  ferry_teams teams = ferry_device_teams(device, shape.teams.total, shape.threads.total);
#pragma omp target teams num_teams(teams.count) thread_limit(teams.size)                           \
    map(tofrom : all[0 : count]) firstprivate(shape)
#pragma omp parallel
  for (int team = omp_get_team_num(); team < shape.teams.total; team += omp_get_num_teams())
    for (int thread = omp_get_thread_num(); thread < shape.threads.total;
         thread += omp_get_num_threads()) {
      int global_id = team * shape.threads.total + thread;
      identity *me = &all[global_id];
      *me = (identity){.team = team,
                       .thread = thread,
                       .global_id = global_id,
                       .warp = thread / warp_size(),
                       .lane = thread % warp_size()};
      split(team, shape.teams, me->team_index);
      split(thread, shape.threads, me->thread_index);
      me->launched = omp_get_num_teams() * omp_get_num_threads();
    }
}

static int joined(const int index[AXES], extent shape) {
  return (index[2] * shape.size[1] + index[1]) * shape.size[0] + index[0];
}

static bool is_right(const identity *who, int global_id, launch_shape shape) {
  return who->global_id == global_id &&
         who->team * shape.threads.total + who->thread == global_id &&
         joined(who->team_index, shape.teams) == who->team &&
         joined(who->thread_index, shape.threads) == who->thread;
}

static void add_row(ferry_report *report, const identity *who) {
  static const char *const team_keys[] = {"team_x", "team_y", "team_z"};
  static const char *const thread_keys[] = {"thread_x", "thread_y", "thread_z"};
  ferry_report_row(report, "thread");
  ferry_report_count(report, "team", who->team);
  for (int axis = 0; axis < AXES; axis++)
    ferry_report_count(report, team_keys[axis], who->team_index[axis]);
  ferry_report_count(report, "thread", who->thread);
  for (int axis = 0; axis < AXES; axis++)
    ferry_report_count(report, thread_keys[axis], who->thread_index[axis]);
  ferry_report_count(report, "global_id", who->global_id);
  ferry_report_count(report, "warp", who->warp);
  ferry_report_count(report, "lane", who->lane);
}

static void conclude(survey *s, launch_shape shape, const identity *last) {
  int size = shape.threads.total, warps = last->warp + 1;
  int width = last->warp ? (last->thread - last->lane) / last->warp : 0;
  if (last->launched != shape.teams.total * size)
    ferry_report_remark(s->report, "On %s, %d thread%s played these parts in turn.",
                        label_of(s->device).text, last->launched, last->launched == 1 ? "" : "s");
  if (s->device->kind != FERRY_GPU)
    ferry_report_remark(s->report, "A CPU has no warps: these are an NVIDIA GPU's, of 32 threads.");
  ferry_report_remark(s->report, "A team of %d takes %d warp%s, whose threads step together%s.",
                      size, warps, warps == 1 ? "" : "s",
                      size % (width ? width : 32) ? "; the rest of the last warp is idle" : "");
}

void show_index(survey *s, void *context, ferry_error *error) {
  launch_shape shape = *(const launch_shape *)context;
  int count = shape.teams.total * shape.threads.total;
  identity *all = ferry_allocate(count, sizeof *all, error);
  if (!all)
    return;
  memset(all, 0xff, (size_t)count * sizeof *all);
  ask_threads(s->device, shape, all);

  for (int k = 0; k < count; k++)
    if (!is_right(&all[k], k, shape))
      ferry_error_set(error, FERRY_WRONG_RESULT, "thread %d on %s gave a wrong account of itself.",
                      k, label_of(s->device).text);
  for (int k = 0; k < count && s->is_first && !error->status; k++)
    add_row(s->report, &all[k]);
  survey_row(s, "index");
  ferry_report_count(s->report, "teams", shape.teams.total);
  ferry_report_count(s->report, "team_size", shape.threads.total);
  ferry_report_flag(s->report, "verified", !error->status);
  if (s->is_first && !error->status)
    conclude(s, shape, &all[count - 1]);
  free(all);
}
