/* What a grid's inputs say of its axes. Each input is compared with those before it, and is then
 * shown as the grid runs. */
#include "state.h"

#include "base/base.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* An input's axes, in the order of the grid's. */
typedef struct {
  bool is_named;
  int count, index[3]; /* among the file's, after any of components */
  ferry_axis axes[3];
  ferry_array_file *values[3];
} input_survey;

ferry_coordinates *ferry_coordinates_create(ferry_error *error) {
  return ferry_allocate(1, sizeof(ferry_coordinates), error);
}

void ferry_coordinates_destroy(ferry_coordinates *coordinates) {
  for (int a = 0; coordinates && a < 3; a++) {
    free(coordinates->along[a].values);
    free((void *)coordinates->faces[a].values);
  }
  free(coordinates);
}

static bool refuse_time(const ferry_array_file *file, const ferry_axis *axis, ferry_error *error) {
  bool is_named = file->dataset_name && *file->dataset_name;
  return ferry_fail(error, FERRY_BAD_INPUT,
                    "%s has %" PRId64 " record%s along its axis '%s', which is time and not space. "
                    "Name one of them, as in %s%s%s[0].",
                    file->path, axis->size, axis->size == 1 ? "" : "s", axis->name,
                    is_named ? file->path : file->disk_path, is_named ? "" : ":",
                    is_named ? "" : file->member);
}

/* 0 for x to 2 for z. An axis with no role takes the first that is left, from the last axis on. */
static void rank_axes(const ferry_axis *found, const ferry_grid_input *in, int *ranks) {
  bool is_used[4] = {false};
  for (int k = 0; k < in->count; k++)
    is_used[ranks[k] = found[k].role ? found[k].role - 'X' : 3] = true;
  for (int k = in->count - 1, next = 0; k >= 0; k--) {
    while (!found[k].role && next < in->count - 1 && is_used[in->axes[next]])
      next++;
    if (!found[k].role)
      is_used[ranks[k] = in->axes[next]] = true;
  }
}

/* An axis goes where an earlier input's of its name or role went, and the rest go by their ranks.
 */
static void match_axes(const ferry_coordinates *c, const ferry_axis *found,
                       const ferry_grid_input *in, int *index) {
  int ranks[3];
  bool is_placed[3] = {false};
  rank_axes(found, in, ranks);
  for (int slot = 0; slot < in->count; slot++) {
    const ferry_axis *known = &c->along[in->axes[slot]];
    index[slot] = -1;
    for (int k = in->count - 1; k >= 0 && index[slot] < 0; k--)
      if (!is_placed[k] &&
          (known->role && found[k].role ? known->role == found[k].role
                                        : *known->name && strcmp(known->name, found[k].name) == 0))
        is_placed[index[slot] = k] = true;
  }
  for (int slot = 0; slot < in->count; slot++) {
    if (index[slot] >= 0)
      continue;
    for (int k = in->count - 1; k >= 0; k--)
      if (!is_placed[k] && (index[slot] < 0 || ranks[k] < ranks[index[slot]]))
        index[slot] = k;
    is_placed[index[slot]] = true;
  }
}

/* As (y, x, component) would be read if ny were the number of components. */
static void refuse_late_components(const ferry_grid_input *in, const ferry_axis *found,
                                   ferry_error *error) {
  bool is_space = found[0].role >= 'X' && found[0].role < 'X' + in->count;
  for (int k = 1; k <= in->count; k++)
    is_space &= found[k].role != found[0].role;
  if (is_space)
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "%s has its axis '%s' first, where a field's components belong. Transpose it.",
                    in->file->path, found[0].name);
}

/* False also if the file has another number of axes, which the caller will refuse. */
static bool survey_input(const ferry_coordinates *c, const ferry_grid_input *in,
                         input_survey *survey, ferry_error *error) {
  *survey = (input_survey){0};
  ferry_axis found[FERRY_MOST_AXES] = {0};
  ferry_array_file *values[FERRY_MOST_AXES] = {0};
  int axes = in->file->layout.shape.axes, first = in->is_stacked;
  for (int k = 0; k < axes; k++) {
    values[k] = ferry_open_axis(in->file, k, &found[k]);
    survey->is_named |= k >= first && (values[k] || *found[k].name);
    if (found[k].role == 'T')
      refuse_time(in->file, &found[k], error);
  }
  bool fits = axes == first + in->count && in->count <= 3;
  if (fits && in->is_stacked)
    refuse_late_components(in, found, error);
  fits &= !error->status;
  for (int k = 0; k < (fits ? first : axes); k++)
    ferry_array_close(values[k]);
  if (!fits)
    return false;
  survey->count = in->count;
  match_axes(c, found + first, in, survey->index);
  for (int slot = 0; slot < in->count; slot++) {
    survey->axes[slot] = found[first + survey->index[slot]];
    survey->values[slot] = values[first + survey->index[slot]];
  }
  return true;
}

static void end_survey(input_survey *survey) {
  for (int slot = 0; slot < 3; slot++)
    ferry_array_close(survey->values[slot]);
}

static bool refuse_grid(const ferry_coordinates *c, int a, const ferry_array_file *file,
                        const ferry_axis *axis, ferry_error *error) {
  return ferry_fail(error, FERRY_BAD_INPUT,
                    "%s has %s, but %s has %s. The inputs need one grid: interpolate one of them.",
                    file->path, ferry_describe_axis(axis).text, c->source[a],
                    ferry_describe_axis(&c->along[a]).text);
}

static void take_middles(ferry_axis *axis) {
  axis->origin += axis->spacing / 2;
  axis->size--;
  axis->is_loose = axis->is_uneven;
  for (int64_t i = 0; axis->is_uneven && i < axis->size; i++)
    axis->values[i] = (axis->values[i] + axis->values[i + 1]) / 2;
}

/* Makes its values those of an axis that runs as the grid does. */
static void straighten(ferry_axis *axis) {
  for (int64_t i = 0, last = axis->size - 1; axis->is_uneven && 2 * i <= last; i++) {
    double ends[] = {ferry_axis_position(axis, i), ferry_axis_position(axis, last - i)};
    axis->values[i] = ends[0];
    axis->values[last - i] = ends[1];
  }
  axis->is_reversed = axis->points_down = axis->is_f32 = false;
}

/* Faces, and the values of a side, tell where the points lie but not how the files run. */
static bool add_axis(ferry_coordinates *c, const ferry_grid_input *in, int slot, ferry_axis *axis,
                     ferry_error *error) {
  int a = in->axes[slot];
  ferry_axis *known = &c->along[a];
  if (in->on_faces[a])
    take_middles(axis);
  if ((known->role && axis->role && known->role != axis->role) ||
      (known->has_values && axis->has_values && known->size == axis->size &&
       !ferry_axes_agree(known, axis)))
    return refuse_grid(c, a, in->file, axis, error);
  bool leads = !in->is_side && !in->on_faces[a];
  if (known->has_values && !known->values && leads && known->size == axis->size &&
      known->is_reversed == axis->is_reversed && known->points_down == axis->points_down) {
    known->values = axis->values; /* which a checkpoint lacks */
    axis->values = NULL;
  }
  if (known->has_values || (!axis->has_values && (*known->name || !leads)))
    return true;
  ferry_axis taken = *axis;
  if (!leads) {
    straighten(&taken);
    taken.values = taken.is_uneven ? taken.values : NULL;
    taken.role = known->role;
    memcpy(taken.name, known->name, sizeof taken.name);
  }
  *known = taken;
  axis->values = taken.values ? NULL : axis->values;
  snprintf(c->source[a], sizeof c->source[a], "%s", in->file->path);
  return true;
}

static void add_voxel(ferry_coordinates *c, const ferry_grid_input *in) {
  if (in->is_side || in->file->voxel[0] == 0)
    return;
  for (int slot = 0; slot < in->count; slot++) {
    double *known = &c->voxel[in->axes[slot]], own = in->file->voxel[slot];
    if (isnan(*known) || fabs(own - *known) <= 1e-3 * *known)
      continue;
    *known = *known == 0 ? own : NAN;
    snprintf(c->voxel_source, sizeof c->voxel_source, "%s", in->file->path);
  }
}

bool ferry_coordinates_add(ferry_coordinates *coordinates, const ferry_grid_input *input,
                           ferry_error *error) {
  input_survey survey;
  if (!survey_input(coordinates, input, &survey, error))
    return !error->status;
  add_voxel(coordinates, input);
  if (!survey.is_named)
    return true;
  for (int slot = 0; slot < survey.count && !error->status; slot++) {
    ferry_axis *axis = &survey.axes[slot];
    int a = input->axes[slot];
    if (!survey.values[slot] || ferry_measure_axis(input->file, survey.values[slot], axis, error)) {
      if (axis->is_uneven && !input->on_faces[a] && !coordinates->faces[a].values)
        coordinates->faces[a] = ferry_read_bounds(survey.values[slot], axis);
      add_axis(coordinates, input, slot, axis, error);
    }
    free(axis->values);
    if (!coordinates->has_order && !input->is_side)
      coordinates->place[a] = input->count - 1 - survey.index[slot];
  }
  coordinates->has_order |= !input->is_side;
  end_survey(&survey);
  return !error->status;
}

/* Among the axes that a file has, counted from its first. */
static int index_by_place(const ferry_coordinates *c, const int *axes, int count, int slot) {
  int index = 0;
  for (int other = 0; other < count; other++)
    index += c->has_order ? c->place[axes[other]] > c->place[axes[slot]] : other > slot;
  return index;
}

bool ferry_coordinates_align(const ferry_coordinates *coordinates, const ferry_grid_input *input,
                             ferry_error *error) {
  static const ferry_coordinates none;
  const ferry_coordinates *c = coordinates ? coordinates : &none;
  ferry_array_file *file = input->file;
  input_survey survey;
  if (!survey_input(c, input, &survey, error))
    return !error->status;
  ferry_view_axis all[1 + 3] = {file->view.axes[0]}, *axes = all + input->is_stacked;
  int follows = -1;
  for (int slot = 0; slot < input->count; slot++) {
    int a = input->axes[slot], shown = input->count - 1 - slot;
    int index =
        survey.is_named ? survey.index[slot] : index_by_place(c, input->axes, input->count, slot);
    axes[shown] = file->view.axes[input->is_stacked + index];
    axes[shown].is_reversed = survey.values[slot]
                                  ? ferry_runs_backwards(survey.values[slot], &survey.axes[slot])
                                  : c->along[a].is_reversed;
    if (!survey.values[slot] && (axes[shown].is_reversed || (!survey.is_named && index != shown)))
      follows = a;
  }
  end_survey(&survey);
  ferry_view_arrange(file, input->is_stacked + input->count, all);
  if (follows >= 0)
    ferry_array_note(file, "it has no coordinates, and is taken to be stored as %s is.",
                     c->source[follows]);
  if (ferry_program_job())
    ferry_array_give_notice(ferry_program_job(), file);
  return true;
}

void ferry_store_like(ferry_array_file *file, const ferry_coordinates *like) {
  static const int all[3] = {0, 1, 2};
  const ferry_shape *shape = &file->layout.shape;
  int first = file->labels.is_stacked, count = shape->axes - first;
  for (int a = 0; a < count && count <= 3; a++) {
    int shown = shape->axes - 1 - a, stored = first + index_by_place(like, all, count, a);
    file->view.axes[shown] = (ferry_view_axis){stored, like->along[a].is_reversed};
    file->view.stored.size[stored] = shape->size[shown];
  }
}
