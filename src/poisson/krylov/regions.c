/* Finds the regions that open faces join, on the host. Each rank joins its own points, and then the
 * ranks pass labels on until none changes. A region's label is the least number of its points, or
 * ANCHORED. */
#include "state.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { ANCHORED = -1 };

typedef struct {
  ferry_poisson *solver;
  equation equation; /* with its fields on the host */
  const grid_part *part;
  int64_t points;
  char *fields;     /* the stored ones, and b */
  int64_t *parents; /* by place in a field, as are the labels */
  double *labels, *labels_on_device;
} region_map;

static run point_of(const region_map *m, int64_t number) {
  int64_t width = box_size(m->part->box, 0), height = box_size(m->part->box, 1);
  return (run){(int)(number % width), (int)(number / width % height),
               (int)(number / width / height)};
}

static int64_t root_of(const region_map *m, int64_t at) {
  while (m->parents[at] != at)
    at = m->parents[at] = m->parents[m->parents[at]];
  return at;
}

static bool lower_label(const region_map *m, int64_t at, double label) {
  double *own = &m->labels[root_of(m, at)];
  bool is_lower = label < *own;
  *own = fmin(*own, label);
  return is_lower;
}

/* Takes in the neighbours that come earlier in the share, and all that are held. */
static void join_point(const region_map *m, run point) {
  const equation *e = &m->equation;
  const int64_t *first = m->part->box.low, *size = m->solver->options.size;
  const int index[AXES] = {point.x, point.y, point.z};
  equation_row r = row_at(e, point);
  int64_t number =
      first[0] + point.x + size[0] * (first[1] + point.y + size[1] * (first[2] + point.z));
  m->parents[r.at] = r.at;
  m->labels[r.at] = !r.is_unknown || r.shift > 0 ? ANCHORED : (double)number;
  for (int a = 0; a < e->axes; a++) {
    if ((r.low[a] > 0 && index[a] == e->axis[a].first) ||
        (r.high[a] > 0 && index[a] == e->axis[a].last))
      lower_label(m, r.at, ANCHORED);
    if (r.low[a] > 0 && index[a] > 0) {
      int64_t own = root_of(m, r.at), other = root_of(m, r.at - e->axis[a].stride);
      lower_label(m, other, m->labels[own]);
      m->parents[own] = other;
    }
  }
}

static bool take_labels_from_halo(const region_map *m, run point) {
  const int index[AXES] = {point.x, point.y, point.z};
  equation_row r = row_at(&m->equation, point);
  bool has_changed = false;
  for (int a = 0; a < m->equation.axes; a++) {
    const equation_axis *axis = &m->equation.axis[a];
    if (r.low[a] > 0 && index[a] == 0 && index[a] != axis->first)
      has_changed |= lower_label(m, r.at, m->labels[r.at - axis->stride]);
    if (r.high[a] > 0 && index[a] == box_size(m->part->box, a) - 1 && index[a] != axis->last)
      has_changed |= lower_label(m, r.at, m->labels[r.at + axis->stride]);
  }
  return has_changed;
}

static int64_t place_of(const region_map *m, int64_t number) {
  run point = point_of(m, number);
  return point.x + point.y * m->part->stride[1] + point.z * m->part->stride[2];
}

/* Returns whether any changed, on any rank. */
static bool pass_labels(const region_map *m, ferry_exchange *halos, ferry_error *error) {
  ferry_poisson *s = m->solver;
  int64_t origin = m->part->origin, bytes = m->part->length * (int64_t)sizeof(double);
  for (int64_t k = 0; k < m->points; k++)
    m->labels[place_of(m, k)] = m->labels[root_of(m, place_of(m, k))];
  ferry_copy_to_device(s->site.device, m->labels_on_device, m->labels - origin, bytes, error);
  exchange(s, halos, FERRY_F64, m->labels_on_device + origin, m->labels_on_device + origin, error);
  ferry_copy_from_device(s->site.device, m->labels - origin, m->labels_on_device, bytes, error);
  bool has_changed = false;
  for (int64_t k = 0; k < m->points; k++)
    has_changed |= take_labels_from_halo(m, point_of(m, k));
  return ferry_job_max(s->job, has_changed) > 0 && ferry_job_agree(s->job, error);
}

typedef struct {
  double label, points, source, source_size; /* the last two are sums, times the volume */
} region;

static int by_label(const void *a, const void *b) {
  double first = ((const region *)a)->label, second = ((const region *)b)->label;
  return (first > second) - (first < second);
}

/* This rank's pieces of the regions that nothing anchors, for free(). A root's label becomes its
 * piece's index. */
static region *list_regions(const region_map *m, int *count, ferry_error *error) {
  for (int64_t k = 0; k < m->points; k++)
    *count += m->parents[place_of(m, k)] == place_of(m, k) && m->labels[place_of(m, k)] != ANCHORED;
  region *regions = ferry_allocate(*count, sizeof *regions, error);
  for (int64_t k = 0, found = 0; regions && k < m->points; k++) {
    int64_t at = place_of(m, k);
    if (m->parents[at] == at && m->labels[at] != ANCHORED) {
      regions[found].label = m->labels[at];
      m->labels[at] = (double)found++;
    }
  }
  const equation *e = &m->equation;
  for (int64_t k = 0; regions && k < m->points; k++) {
    equation_row r = row_at(e, point_of(m, k));
    double index = m->labels[root_of(m, r.at)];
    double source =
        r.volume * (value_at(e->stored, e->type, r.at - e->length) - m->solver->data.leftover);
    if (index != ANCHORED) {
      regions[(int64_t)index].points++;
      regions[(int64_t)index].source += source;
      regions[(int64_t)index].source_size += fabs(source);
    }
  }
  return regions;
}

static void explain(ferry_poisson *s, region worst) {
  const int64_t *size = s->options.size;
  int64_t number = (int64_t)worst.label;
  double net = worst.source / s->unit;
  for (int a = 0; a < s->axes; a++)
    net *= s->facts.spacing[a];
  char plane[32] = "";
  if (s->axes == 3)
    snprintf(plane, sizeof plane, "plane %" PRId64 ", ", number / size[0] / size[1]);
  snprintf(s->result.remark, sizeof s->result.remark,
           "there is no solution: holes cut off a region of %.0f points, from %srow %" PRId64
           ", column %" PRId64 " on, whose sources do not balance. They add up to %.3g.",
           worst.points, plane, number / size[0] % size[1], number % size[0], net);
}

/* The worst, or one of no points if all balance as well as the rounding and `allowed` ask. */
static region find_unbalanced(const ferry_poisson *s, region *pieces, int count, double allowed) {
  region worst = {0}, whole = {0};
  double worst_residual = 0, all = 0;
  if (count)
    qsort(pieces, (size_t)count, sizeof *pieces, by_label);
  for (int k = 0; k < count; k++) {
    whole = (region){pieces[k].label, whole.points + pieces[k].points,
                     whole.source + pieces[k].source, whole.source_size + pieces[k].source_size};
    if (k + 1 < count && pieces[k + 1].label == whole.label)
      continue;
    bool is_rounding = fabs(whole.source) <= 8 * epsilon_of(s) * whole.source_size;
    double residual = is_rounding ? 0 : fabs(whole.source) * s->data.scale / sqrt(whole.points);
    worst = residual > worst_residual ? whole : worst;
    worst_residual = fmax(worst_residual, residual);
    all += residual * residual;
    whole = (region){0};
  }
  return sqrt(all) > allowed / 16 ? worst : (region){0};
}

static region survey(region_map *m, ferry_exchange *halos, double allowed, ferry_error *error) {
  const ferry_poisson *s = m->solver;
  for (int64_t k = 0; k < m->points; k++)
    join_point(m, point_of(m, k));
  while (pass_labels(m, halos, error))
    continue;
  int count = 0, all_count = 0;
  void *mine = list_regions(m, &count, error), *all = NULL;
  region worst = {0};
  if (ferry_job_agree(s->job, error) &&
      ferry_gather(s->job, mine, count, sizeof(region), &all, &all_count, error)) {
    worst = find_unbalanced(s, all, all_count, allowed);
    ferry_broadcast(s->job, &worst, sizeof worst, 0);
  }
  free(mine);
  free(all);
  return worst;
}

bool has_unbalanced_region(ferry_poisson *s, double allowed, ferry_error *error) {
  static const grid_part no_part;
  const ferry_grid *grid = s->fine.grid;
  const grid_part *part = grid->part_count ? grid->parts : &no_part;
  int64_t size = value_bytes(s->options.type), bytes = (2 + s->axes) * part->length * size;
  int64_t *parents = ferry_allocate(part->length, sizeof *parents, error);
  double *labels = ferry_allocate(part->length, sizeof *labels, error);
  region_map m = {.solver = s,
                  .equation = s->equation,
                  .part = part,
                  .points = box_points(part->box),
                  .fields = ferry_allocate(bytes, 1, error),
                  .labels_on_device = ferry_device_alloc(s->site.device, part->length * 8, error)};
  ferry_exchange *halos = ferry_exchange_create(grid, grid, sizeof(double), error);
  if (!error->status) /* b lies just before the stored fields */
    ferry_copy_from_device(s->site.device, m.fields, (char *)s->fine.b - part->origin * size, bytes,
                           error);
  region worst = {0};
  if (ferry_job_agree(s->job, error)) {
    m.equation.stored = m.fields + (part->length + part->origin) * size;
    m.parents = parents + part->origin;
    m.labels = labels + part->origin;
    worst = survey(&m, halos, allowed, error);
  }
  if (worst.points > 0)
    explain(s, worst);
  ferry_exchange_destroy(halos);
  ferry_device_free(s->site.device, m.labels_on_device);
  free(m.fields);
  free(labels);
  free(parents);
  return worst.points > 0;
}
