/* Finds the places where something acts between the levels of a pass: around sources, at probes and
 * along mirrored sides. Space is cut into cells, and a cell's patch is the least box that holds all
 * such points in it. So patches never overlap, and planning costs what the places cost.
 *
 * A mirror needs no patch if the function is symmetric: its deep halo then stays an image. */
#include "state.h"

#include <stdlib.h>

typedef enum { RIM, SOURCE, PROBE } need_kind;

typedef struct {
  int64_t cell;
  need_kind kind;
  ferry_mark mark;
  ferry_box box;
} need;

typedef struct {
  const ferry_stepper *stepper;
  ferry_box part; /* in the grid */
  int margin;     /* how far an act's effect spreads within a pass */
  need *needs;    /* NULL to count only */
  int64_t count;
} planner;

/* `box` and the mark's place count from the grid's first point. */
static void add_need(planner *p, need_kind kind, ferry_mark mark, ferry_box box) {
  static const int64_t cell_sizes[][AXES] = {{1024, 1, 1}, {64, 32, 1}, {32, 16, 8}};
  const int64_t *size = cell_sizes[p->stepper->stencil->axes - 1];
  box = box_from(box_intersection(box, p->part), p->part.low);
  if (box_is_empty(box))
    return;
  ferry_box cells;
  for (int a = 0; a < AXES; a++) {
    mark.place.at[a] -= p->part.low[a];
    cells.low[a] = box.low[a] / size[a];
    cells.high[a] = groups_of(box.high[a], size[a]);
  }
  for (int64_t k = 0; p->needs && k < box_points(cells); k++) {
    need *n = &p->needs[p->count + k];
    *n = (need){.kind = kind, .mark = mark};
    int64_t cell[AXES], weight = 1;
    box_point(cells, k, cell);
    for (int a = 0; a < AXES; a++) {
      n->box.low[a] = greater(cell[a] * size[a], box.low[a]);
      n->box.high[a] = lesser((cell[a] + 1) * size[a], box.high[a]);
      n->cell += cell[a] * weight;
      weight *= groups_of(box_size(p->part, a), size[a]);
    }
  }
  p->count += box_points(cells);
}

/* Where a point appears again below, or above, its axis. Itself if it does not. */
static int64_t image_of(const grid_axis *axis, int64_t at, bool above) {
  ferry_side side = above ? axis->high : axis->low;
  int64_t gap = side == FERRY_MIRRORED_AT_FACE;
  return side == FERRY_FIXED      ? at
         : side == FERRY_PERIODIC ? at + (above ? axis->points : -axis->points)
         : above                  ? 2 * (axis->points - 1) - at + gap
                                  : -at - gap;
}

static void add_source(planner *p, ferry_mark source) {
  const ferry_grid *grid = p->stepper->facts.grid;
  for (int images = 0; images < 3 * 3 * 3; images++) {
    ferry_mark image = source;
    bool exists = true;
    for (int a = 0, rest = images; a < AXES; a++, rest /= 3)
      if (rest % 3) {
        image.place.at[a] =
            image_of(&grid->decomposition.axes[a], source.place.at[a], rest % 3 == 2);
        exists &= image.place.at[a] != source.place.at[a];
      }
    if (exists)
      add_need(p, SOURCE, image, box_grown(box_of_point(image.place.at), grid->axes, p->margin));
  }
}

static void list_needs(planner *p) {
  const ferry_stepper_options *options = &p->stepper->options;
  const ferry_stencil *stencil = p->stepper->stencil;
  /* Without the rules for each field, even the first of several levels is wrong. */
  int width = p->margin + (p->margin && stencil->code->near_mirrors ? stencil->radius : 0);
  p->count = 0;
  for (int side = 0; side < 2 * p->stepper->stencil->axes; side++) {
    ferry_box rim = p->part;
    rim.low[side / 2] = side % 2 ? options->grid.size[side / 2] - width : 0;
    rim.high[side / 2] = rim.low[side / 2] + width;
    if (options->grid.sides[side] != FERRY_FIXED && options->grid.sides[side] != FERRY_PERIODIC &&
        !p->stepper->is_symmetric[side / 2])
      add_need(p, RIM, (ferry_mark){0}, rim);
  }
  for (int k = 0; k < options->source_count; k++)
    add_source(p, (ferry_mark){options->sources[k], k});
  for (int k = 0; k < options->probe_count; k++)
    add_need(p, PROBE, (ferry_mark){options->probes[k], k}, box_of_point(options->probes[k].at));
}

static int compare_needs(const void *first, const void *second) {
  const need *a = first, *b = second;
  return a->cell != b->cell   ? (a->cell > b->cell) - (a->cell < b->cell)
         : a->kind != b->kind ? (int)a->kind - (int)b->kind
                              : a->mark.column - b->mark.column;
}

/* Returns how many patches there are. Mark k is that of need k. */
static int64_t merge_needs(const planner *p, ferry_patch *patches, ferry_mark *marks) {
  int64_t count = 0;
  for (int64_t k = 0; k < p->count; k++) {
    const need *n = &p->needs[k];
    if (k == 0 || n->cell != n[-1].cell)
      patches[count++].box = n->box;
    ferry_patch *patch = &patches[count - 1];
    for (int a = 0; a < AXES; a++) {
      patch->box.low[a] = lesser(patch->box.low[a], n->box.low[a]);
      patch->box.high[a] = greater(patch->box.high[a], n->box.high[a]);
    }
    marks[k] = n->mark;
    ferry_range *range = n->kind == SOURCE ? &patch->sources : &patch->probes;
    if (n->kind != RIM)
      *range = (ferry_range){k - range->size, range->size + 1};
  }
  return count;
}

/* As if all lay in one cell. Every thread near the sources looks at each of them. */
static void list_few_marks(patch_list *list, planner *p, ferry_queue *queue, ferry_mark *marks,
                           ferry_error *error) {
  enum { MOST_SOURCES = 8, MOST_POINTS = 1 << 24, LEAST_ROWS = 4 };
  ferry_few_marks few = {.low = {INT_MAX, INT_MAX}};
  for (need *n = p->needs; n < p->needs + p->count; n++) {
    n->cell = 0;
    ++*(n->kind == SOURCE ? &few.sources : &few.probes);
    for (int a = 0; n->kind == SOURCE && a < 2; a++) {
      few.low[a] = (int)lesser(few.low[a], n->box.low[a]);
      few.high[a] = (int)greater(few.high[a], n->box.high[a]);
    }
  }
  int axes = p->stepper->stencil->axes;
  if (few.sources > MOST_SOURCES || box_points(p->part) > MOST_POINTS || axes == 3 ||
      (axes == 2 && box_size(p->part, 1) < LEAST_ROWS))
    return;
  qsort(p->needs, (size_t)p->count, sizeof *p->needs, compare_needs);
  for (int64_t k = 0; k < p->count; k++)
    marks[k] = p->needs[k].mark;
  list->few = few;
  list->few_marks = ferry_queue_upload(queue, marks, p->count * (int64_t)sizeof *marks, error);
}

void ferry_patches_create(patch_list *list, const ferry_stepper *s, int part, int levels,
                          ferry_error *error) {
  planner p = {s, s->facts.grid->parts[part].box, (levels - 1) * s->stencil->radius};
  list_needs(&p);
  if (p.count == 0)
    return;
  p.needs = ferry_allocate(p.count, sizeof *p.needs, error);
  ferry_patch *patches = ferry_allocate(p.count, sizeof *patches, error);
  ferry_mark *marks = ferry_allocate(p.count, sizeof *marks, error);
  if (p.needs && patches && marks) {
    list_needs(&p);
    qsort(p.needs, (size_t)p.count, sizeof *p.needs, compare_needs);
    list->count = merge_needs(&p, patches, marks);
    for (int64_t k = 0; k < list->count; k++)
      list->scratch_values =
          greater(list->scratch_values, ferry_scratch_values(s->stencil, patches[k].box, levels));
    ferry_queue *queue = s->parts[part].queue;
    list->patches =
        ferry_queue_upload(queue, patches, list->count * (int64_t)sizeof *patches, error);
    list->marks = ferry_queue_upload(queue, marks, p.count * (int64_t)sizeof *marks, error);
    if (levels == 1 && s->stencil->code->single &&
        (s->kind == WARP_KERNEL || s->kind == TEAM_KERNEL) && !ferry_exchange_travels(s->halos))
      list_few_marks(list, &p, queue, marks, error);
  }
  free(p.needs);
  free(patches);
  free(marks);
}

void ferry_patches_destroy(patch_list *list, const ferry_device *device) {
  ferry_device_free(device, list->patches);
  ferry_device_free(device, list->marks);
  ferry_device_free(device, list->few_marks);
}

static const patch_list *patches_for(const ferry_stepper *s, int part, int levels) {
  return levels > 1 ? &s->parts[part].fused_patches : &s->parts[part].lone_patches;
}

bool ferry_has_patches(const ferry_stepper *s, int part, stencil_pass pass) {
  return patches_for(s, part, pass.levels)->count &&
         (pass.levels > 1 || pass.stage == s->stencil->stages - 1);
}

bool ferry_takes_marks(const ferry_stepper *s, int part, stencil_pass pass) {
  return patches_for(s, part, pass.levels)->few_marks && !pass.is_plain &&
         ferry_has_patches(s, part, pass);
}

static void give_tables(const ferry_stepper *s, int part, const ferry_mark *marks,
                        ferry_task *task) {
  task->marks = marks;
  task->signals = s->parts[part].signals;
  task->traces = s->parts[part].traces;
  task->source_count = s->options.source_count;
  task->probe_count = s->options.probe_count;
}

void ferry_give_marks(const ferry_stepper *s, int part, ferry_task *task, ferry_call *call) {
  give_tables(s, part, s->parts[part].lone_patches.few_marks, task);
  call->marks = s->parts[part].lone_patches.few;
}

void ferry_run_patches(ferry_stepper *s, int part, stencil_pass pass, ferry_error *error) {
  stepper_part *own = &s->parts[part];
  const patch_list *list = patches_for(s, part, pass.levels);
  if (!ferry_has_patches(s, part, pass))
    return;
  ferry_task task = ferry_part_task(s, part, pass);
  task.patches = list->patches;
  task.patch_count = list->count;
  give_tables(s, part, list->marks, &task);
  /* Spare teams leave at once, unless there is a suspicion to look into. */
  int64_t blocks = own->queue->device->kind == FERRY_GPU ? greater(list->count, 64) : list->count;
  ferry_teams teams =
      ferry_give_scratch(&own->launcher, own->queue, &task, list->scratch_values, blocks, error);
  ferry_run_kernel(&own->launcher, own->queue, s->stencil->code->patches, teams, &task,
                   ferry_part_call(s, part), error);
}
