/* Chooses what to compare with the CPU, which is thousands of times slower than a GPU. Steps are
 * checked whole for as long as a budget lasts. After that, the passes whose number is a power of
 * two are checked at the corners, edges and middle of each part, and at a few sources: at as many
 * of those as keep the check within a second, or a tenth of the steps' time. */
#include "state.h"

#include "ferry/timer.h"

#include <stdlib.h>
#include <string.h>

/* For each part: the points times levels that are checked whole, if there is time. A small part's
 * first values are, however long that takes. */
enum { MOST_WHOLE = 20 * 1000 * 1000, SMALL_PART = 1 << 17, FIRST_VALUES = 6 * 1000 * 1000 };
enum { SAMPLED_SOURCES = 4 };

typedef struct {
  const ferry_stepper *stepper;
  int part;
  ferry_box whole, windows; /* the second counts them along each axis */
  const int64_t *size;      /* of a window */
  int sources;
} window_list;

/* Along each axis, all windows or else up to three. */
static window_list list_windows(const ferry_stepper *s, int part, bool all) {
  static const int64_t sizes[][AXES] = {{4096, 1, 1}, {128, 64, 1}, {64, 16, 12}};
  window_list l = {s, part, part_extent(&s->facts.grid->parts[part]),
                   .size = sizes[s->stencil->axes - 1],
                   .sources = all ? 0 : (int)lesser(s->options.source_count, SAMPLED_SOURCES)};
  for (int a = 0; a < AXES; a++)
    l.windows.high[a] = lesser(groups_of(l.whole.high[a], l.size[a]), all ? INT64_MAX : 3);
  return l;
}

static int64_t window_count(const window_list *l) {
  return box_points(l->windows) + l->sources;
}

/* That of a source may be empty. */
static ferry_box window_of(const window_list *l, int64_t k) {
  const int64_t *first = l->stepper->facts.grid->parts[l->part].box.low;
  int64_t index[AXES], source = k - box_points(l->windows);
  box_point(l->windows, k, index);
  ferry_box box;
  for (int a = 0; a < AXES; a++) {
    box.low[a] = source >= 0 ? l->stepper->options.sources[source].at[a] - first[a] - l->size[a] / 2
                 : l->windows.high[a] * l->size[a] >= l->whole.high[a]
                     ? index[a] * l->size[a]
                     : index[a] * (l->whole.high[a] - l->size[a]) / 2;
    box.high[a] = box.low[a] + l->size[a];
  }
  return box_intersection(box, l->whole);
}

static void watch_reads(ferry_stepper *s, int part, bool of_time_step, ferry_error *error) {
  int64_t values = box_points(s->facts.grid->parts[part].box) * s->stencil->field_count;
  window_list l = list_windows(s, part, values <= MOST_WHOLE / 16);
  for (int64_t k = 0; k < window_count(&l) && !error->status; k++)
    if (!box_is_empty(window_of(&l, k)))
      ferry_watch_totals(s, part, window_of(&l, k), of_time_step, error);
}

void ferry_check_totals(ferry_stepper *s, int part, ferry_error *error) {
  if (is_sampled(s->totallings))
    watch_reads(s, part, false, error);
}

bool ferry_check_time_step(ferry_stepper *s, ferry_error *error) {
  if (s->timings++)
    return true;
  ferry_fill_halos(s, s->read_by_time_step);
  for (int part = 0; part < s->part_count; part++)
    watch_reads(s, part, true, error);
  return ferry_agree_on_faults(s, error);
}

/* For a point and a level. Until it has been measured, it is a dear guess. */
static double seconds_each(const ferry_stepper *s, const stepper_part *own) {
  return own->checked_points ? own->all_check_seconds / own->checked_points / s->stencil->stages
                             : 5e-7 * s->stencil->field_count;
}

static bool affords_whole(const ferry_stepper *s, int part, int levels) {
  const stepper_part *own = &s->parts[part];
  int64_t points = box_points(s->facts.grid->parts[part].box);
  double more = (double)points * levels, all = own->checked_points * s->stencil->stages + more;
  return (points <= SMALL_PART && all * s->stencil->field_count <= FIRST_VALUES) ||
         (all <= MOST_WHOLE && own->all_check_seconds + more * seconds_each(s, own) <= 0.5);
}

/* A third of the time that is left, so that some is there for later passes. */
static int64_t affordable_windows(const ferry_stepper *s, const window_list *l, int levels) {
  const stepper_part *own = &s->parts[l->part];
  double left = fmax(0.9, 0.09 * s->facts.seconds) - own->all_check_seconds;
  double each = seconds_each(s, own) * (double)(l->size[0] * l->size[1] * l->size[2]) * levels;
  return clamped((int64_t)fmin(left / 3 / each, 1e9), 1, window_count(l));
}

static void note_time(stepper_part *own, double start) {
  double seconds = ferry_now() - start;
  own->check_seconds += seconds;
  own->all_check_seconds += seconds;
}

/* After a fault, a part goes on only so that its neighbours get their halos. */
void ferry_choose_samples(ferry_stepper *s, int part, stencil_pass pass, ferry_error *error) {
  stepper_part *own = &s->parts[part];
  int levels = pass.levels > 1 ? pass.levels : s->stencil->stages;
  bool is_whole = affords_whole(s, part, levels);
  if (own->fault.status || (!is_whole && !is_sampled(s->passes)))
    return;
  window_list l = list_windows(s, part, is_whole);
  int64_t all = window_count(&l), count = is_whole ? all : affordable_windows(s, &l, levels);
  own->samples = ferry_allocate(count, sizeof *own->samples, error);
  for (int64_t k = 0; own->samples && k < count; k++) {
    check_sample *sample = &own->samples[own->sample_count];
    sample->box = window_of(&l, own->next_window++ % all);
    if (box_is_empty(sample->box))
      continue;
    own->sample_count++;
    if (levels > pass.levels)
      sample->set =
          ferry_allocate(box_points(box_grown(sample->box, s->stencil->axes, s->stencil->radius)),
                         sizeof *sample->set, error);
  }
}

void ferry_keep_samples(ferry_stepper *s, int part, ferry_fields_mask fields, ferry_error *error) {
  stepper_part *own = &s->parts[part];
  if (!fields || !own->sample_count || !ferry_queue_wait(own->queue, error))
    return;
  double start = ferry_now();
  for (check_sample *sample = own->samples; sample < own->samples + own->sample_count; sample++) {
    cpu_window w = {sample};
    ferry_lay_out_window(&w, s->stencil, 1);
    for (int f = 0; f < s->changing; f++)
      if (fields >> f & 1 && (sample->before[f] = ferry_allocate(w.bytes, 1, error)))
        ferry_fetch_window(&w, s->fields[f], part, sample->before[f], error);
  }
  note_time(own, start);
}

void ferry_check_samples(ferry_stepper *s, int part, stencil_pass pass, ferry_error *error) {
  stepper_part *own = &s->parts[part];
  if (!own->samples)
    return;
  int64_t alarm = ferry_read_alarm(s, part, error);
  bool has_run = !alarm || (alarm >= ferry_alarm_at(s, pass.stage) && !own->seen.stop);
  bool ends_step = pass.stage + pass.levels >= s->stencil->stages;
  double start = ferry_now();
  for (check_sample *sample = own->samples; sample < own->samples + own->sample_count; sample++) {
    if (has_run && !error->status) {
      ferry_compare_window(s, part, sample, pass, error);
      own->checked_points += (double)box_points(sample->box) * pass.levels / s->stencil->stages;
    }
    for (int f = 0; f < s->changing; f++)
      free(sample->before[f]);
    memset((void *)sample->before, 0, sizeof sample->before);
    if (ends_step)
      free(sample->set);
  }
  if (ends_step) {
    free(own->samples);
    own->samples = NULL;
    own->sample_count = 0;
  }
  note_time(own, start);
}
