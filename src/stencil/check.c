/* Chooses what to compare with the CPU, which is thousands of times slower than a GPU. Passes are
 * checked whole for as long as a budget lasts. After that, those whose number is a power of two are
 * checked at the corners, edges and middle of each part, and at a few sources. */
#include "state.h"

#include "ferry/timer.h"

enum { BUDGET = 20 * 1000 * 1000 /* points times levels, for each part */, SAMPLED_SOURCES = 4 };

typedef struct checker checker;
struct checker {
  void (*check_box)(const checker *c, ferry_box box, ferry_error *error);
  ferry_stepper *stepper;
  int part;
  int stage, levels; /* of a pass */
};

static ferry_box whole_of(const checker *c) {
  return part_extent(&c->stepper->facts.grid->parts[c->part]);
}

static const int64_t *window_of(const checker *c) {
  static const int64_t windows[][AXES] = {{4096, 1, 1}, {128, 64, 1}, {64, 16, 12}};
  return windows[c->stepper->stencil->axes - 1];
}

static void check_from(const checker *c, const int64_t *low, ferry_error *error) {
  ferry_box box;
  for (int a = 0; a < AXES; a++) {
    box.low[a] = low[a];
    box.high[a] = low[a] + window_of(c)[a];
  }
  box = box_intersection(box, whole_of(c));
  if (!box_is_empty(box))
    c->check_box(c, box, error);
}

/* Along each axis, all windows or else up to three. */
static void check_windows(const checker *c, bool all, ferry_error *error) {
  ferry_box whole = whole_of(c), windows = {0};
  const int64_t *window = window_of(c);
  for (int a = 0; a < AXES; a++)
    windows.high[a] = lesser(groups_of(whole.high[a], window[a]), all ? INT64_MAX : 3);
  for (int64_t k = 0; k < box_points(windows) && !error->status; k++) {
    int64_t index[AXES], low[AXES];
    box_point(windows, k, index);
    for (int a = 0; a < AXES; a++)
      low[a] = windows.high[a] * window[a] >= whole.high[a]
                   ? index[a] * window[a]
                   : index[a] * (whole.high[a] - window[a]) / 2;
    check_from(c, low, error);
  }
}

static void check_sources(const checker *c, ferry_error *error) {
  const ferry_stepper *s = c->stepper;
  const int64_t *first = s->facts.grid->parts[c->part].box.low;
  for (int k = 0; k < lesser(s->options.source_count, SAMPLED_SOURCES); k++) {
    int64_t low[AXES];
    for (int a = 0; a < AXES; a++)
      low[a] = s->options.sources[k].at[a] - first[a] - window_of(c)[a] / 2;
    check_from(c, low, error);
  }
}

static void watch_totals(const checker *c, ferry_box box, ferry_error *error) {
  ferry_watch_totals(c->stepper, c->part, box, error);
}

static void compare_pass(const checker *c, ferry_box box, ferry_error *error) {
  ferry_stepper *s = c->stepper;
  ferry_compare_window(s, c->part, box, c->stage, c->levels, error);
  s->parts[c->part].checked_points += (double)box_points(box) * c->levels / s->stencil->stages;
}

void ferry_check_totals(ferry_stepper *s, int part, ferry_error *error) {
  checker c = {watch_totals, s, part};
  if (is_sampled(s->totallings))
    check_windows(&c, box_points(whole_of(&c)) <= BUDGET / 16, error);
}

void ferry_check_part(ferry_stepper *s, int part, int stage, int levels, ferry_error *error) {
  checker c = {
      .check_box = compare_pass, .stepper = s, .part = part, .stage = stage, .levels = levels};
  stepper_part *own = &s->parts[part];
  bool is_whole =
      own->checked_points * s->stencil->stages + (double)box_points(whole_of(&c)) * levels <=
      BUDGET;
  if (!is_whole && !is_sampled(s->passes))
    return;
  int64_t blown = ferry_read_alarm(s, part, error);
  if (blown && blown < ferry_alarm_at(s, stage))
    return;
  double start = ferry_now();
  check_windows(&c, is_whole, error);
  if (!is_whole)
    check_sources(&c, error);
  own->check_seconds += ferry_now() - start;
}
