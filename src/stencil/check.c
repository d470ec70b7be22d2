/* Chooses what to compare with the CPU, which is thousands of times slower than a GPU. Passes are
 * checked whole for as long as a budget lasts. After that, those whose number is a power of two are
 * checked at the corners, edges and middle of each part, and at a few sources. */
#include "state.h"

#include "ferry/timer.h"

enum { BUDGET = 20 * 1000 * 1000 /* points times levels, for each part */, SAMPLED_SOURCES = 4 };

typedef struct {
  ferry_stepper *stepper;
  int part, stage, levels; /* without levels, it checks the totals */
  ferry_box whole;
  const int64_t *window;
} checker;

static void check_from(const checker *c, const int64_t *low, ferry_error *error) {
  ferry_stepper *s = c->stepper;
  ferry_box box;
  for (int a = 0; a < AXES; a++) {
    box.low[a] = low[a];
    box.high[a] = low[a] + c->window[a];
  }
  box = box_intersection(box, c->whole);
  if (box_is_empty(box))
    return;
  if (c->levels)
    ferry_compare_window(s, c->part, box, c->stage, c->levels, error);
  else
    ferry_watch_totals(s, c->part, box, error);
  s->parts[c->part].checked_points += (double)box_points(box) * c->levels / s->stencil->stages;
}

/* Along each axis, all windows or else up to three. */
static void check_windows(const checker *c, bool all, ferry_error *error) {
  int64_t counts[AXES], count = 1;
  for (int a = 0; a < AXES; a++) {
    counts[a] = lesser(groups_of(c->whole.high[a], c->window[a]), all ? INT64_MAX : 3);
    count *= counts[a];
  }
  for (int64_t k = 0; k < count && !error->status; k++) {
    int64_t low[AXES];
    for (int64_t a = 0, rest = k; a < AXES; rest /= counts[a++]) {
      int64_t index = rest % counts[a];
      low[a] = counts[a] * c->window[a] >= c->whole.high[a]
                   ? index * c->window[a]
                   : index * (c->whole.high[a] - c->window[a]) / 2;
    }
    check_from(c, low, error);
  }
}

static void check_sources(const checker *c, ferry_error *error) {
  const ferry_stepper *s = c->stepper;
  for (int k = 0; k < lesser(s->options.source_count, SAMPLED_SOURCES); k++) {
    int64_t low[AXES];
    for (int a = 0; a < AXES; a++)
      low[a] =
          s->options.sources[k].at[a] - s->facts.grid->parts[c->part].box.low[a] - c->window[a] / 2;
    check_from(c, low, error);
  }
}

static checker checker_of(ferry_stepper *s, int part, int stage, int levels) {
  static const int64_t windows[][AXES] = {{4096, 1, 1}, {128, 64, 1}, {64, 16, 12}};
  const ferry_box in_grid = s->facts.grid->parts[part].box;
  return (checker){.stepper = s,
                   .part = part,
                   .stage = stage,
                   .levels = levels,
                   .whole = box_from(in_grid, in_grid.low),
                   .window = windows[s->stencil->axes - 1]};
}

static bool is_sampled(int64_t earlier) {
  return (earlier & (earlier + 1)) == 0;
}

void ferry_check_totals(ferry_stepper *s, int part, ferry_error *error) {
  checker c = checker_of(s, part, 0, 0);
  if (is_sampled(s->totallings))
    check_windows(&c, box_points(c.whole) <= BUDGET / 16, error);
}

void ferry_check_part(ferry_stepper *s, int part, int stage, int levels, ferry_error *error) {
  checker c = checker_of(s, part, stage, levels);
  stepper_part *own = &s->parts[part];
  double start = ferry_now();
  if (own->checked_points * s->stencil->stages + (double)box_points(c.whole) * levels <= BUDGET) {
    check_windows(&c, true, error);
  } else if (is_sampled(s->passes)) {
    check_windows(&c, false, error);
    check_sources(&c, error);
  }
  own->check_seconds += ferry_now() - start;
}
