/* The levels' grids and memory. */
#include "state.h"

#include <stdlib.h>

krylov_solver *krylov_create(ferry_poisson *s, ferry_error *error) {
  krylov_solver *k = ferry_allocate(1, sizeof *k, error);
  if (k)
    k->solver = s;
  if (s->options.kernel != FERRY_KERNEL_BEST && !s->has_solved)
    ferry_job_notice(s->job, "warning: conjugate gradients solve this problem, and have no choice "
                             "of kernel. Only Jacobi and the V-cycles of 2-D points do.");
  return k;
}

static void release_levels(krylov_solver *k) {
  for (level *l = k->levels + 1; l < k->levels + k->count; l++) {
    ferry_exchange_destroy(l->gather);
    ferry_exchange_destroy(l->scatter);
    ferry_exchange_destroy(l->own.halos);
    ferry_exchange_destroy(l->spread.halos);
    ferry_grid_destroy(l->own.grid);
    ferry_grid_destroy(l->spread.grid);
  }
  coarsest_destroy(k->coarsest);
  ferry_device_free(k->solver->site.device, k->storage);
  *k = (krylov_solver){k->solver};
}

void krylov_destroy(krylov_solver *k) {
  if (k)
    release_levels(k);
  free(k);
}

static bool is_stored(const krylov_solver *k) {
  return k->solver->equation.stored != NULL;
}

/* Returns how many there are: two or more, because the last has no sweeps. */
static int choose_shapes(const krylov_solver *k, level_shape *shapes) {
  const ferry_poisson *s = k->solver;
  double strength[AXES];
  memcpy(strength, s->strength, sizeof strength);
  shapes[0] = finest_uniform_shape(s);
  int count = 1;
  do {
    level_shape *fine = &shapes[count - 1];
    shapes[count] =
        is_stored(k) ? coarser_stored_shape(fine, strength) : coarser_uniform_shape(s, fine);
  } while (!is_small_enough(shapes[count++].points));
  return count;
}

static level_fields fields_on(ferry_grid *grid, bool stored, unsigned present) {
  level_fields f = {.grid = grid,
                    .op = {.width = (int)box_size(grid->share, 0), .is_stored = stored}};
  if (grid->part_count) {
    f.op.stride_y = grid->parts[0].stride[1];
    f.op.stride_z = grid->parts[0].stride[2];
  }
  f.op.stored = (stored_operator){.length = field_length(grid), .present = present};
  return f;
}

/* A coarse point goes to the rank that has the fine point at or just before it. */
static void plan_level(const krylov_solver *k, level *l, bool is_last, ferry_error *error) {
  const level *fine = l - 1;
  bool stored = is_stored(k);
  grid_division division;
  if (!copy_division(fine->own.grid, &division, error))
    return;
  for (int a = 0; a < AXES; a++) {
    grid_axis *axis = &division.axes[a];
    for (int64_t *cut = axis->cuts; cut <= axis->cuts + axis->ranks; cut++)
      *cut = !stored ? uniform_cut(&fine->shape.spans[a], &l->shape.spans[a], *cut)
             : a == fine->shape.halved ? groups_of(*cut, 2)
                                       : *cut;
    axis->points = l->shape.points[a];
    if (axis->points == 1)
      axis->low = axis->high = FERRY_FIXED;
  }
  ferry_grid *grid = grid_on(fine->own.grid, &division, fine->own.grid->options.halo, error);
  ferry_grid *gathered = grid ? gathered_grid(grid, is_last, error) : NULL;
  unsigned present =
      stored ? coarser_links(fine->own.op.stored.present, fine->shape.halved, l->shape.points) : 0;
  if (gathered)
    l->spread = fields_on(grid, stored, present);
  if (grid)
    l->own = fields_on(gathered ? gathered : grid, stored, present);
}

/* Hands out fields from `base`, or without one only counts them. */
typedef struct {
  char *base;
  int64_t bytes;
} layout;

static void *take(layout *m, const ferry_grid *grid, int count) {
  char *next = m->base ? m->base + m->bytes : NULL;
  m->bytes += count * field_length(grid) * (int64_t)sizeof(float);
  return next ? take_fields(grid, count, sizeof(float), &next) : NULL;
}

static void lay_out_fields(layout *m, level_fields *f) {
  f->s = take(m, f->grid, 1);
  f->x = take(m, f->grid, 1);
}

static void lay_out_operator(layout *m, level_fields *f) {
  f->op.stored.fields = take(m, f->grid, 1 + __builtin_popcount(f->op.stored.present));
}

static void lay_out_stored(const krylov_solver *k, layout *m, level *l) {
  const ferry_poisson *s = k->solver;
  if (l == k->levels && s->options.type == FERRY_F32)
    l->own.op.stored.fields = s->fine.stored;
  else
    lay_out_operator(m, &l->own);
  if (l->spread.grid)
    lay_out_operator(m, &l->spread);
  if (l > k->levels)
    reached(l)->inverse = take(m, reached(l)->grid, 1);
  l->weights = take(m, l->own.grid, 1);
}

/* The fields come first, and then any tables. */
static int64_t lay_out(krylov_solver *k, char *base) {
  layout m = {base};
  k->direction = take(&m, k->levels[0].own.grid, 1);
  for (level *l = k->levels; l < k->levels + k->count; l++) {
    lay_out_fields(&m, &l->own);
    l->own.spare = take(&m, l->own.grid, 1);
    if (l->spread.grid)
      lay_out_fields(&m, &l->spread);
    if (is_stored(k))
      lay_out_stored(k, &m, l);
  }
  return m.bytes;
}

static int64_t all_bytes(krylov_solver *k) {
  return lay_out(k, k->storage) + (is_stored(k) ? 0 : uniform_table_bytes(k));
}

/* New coefficients keep the levels, unless they want other axes coarsened. */
method_memory krylov_plan(krylov_solver *k, ferry_error *error) {
  ferry_poisson *s = k->solver;
  level_shape shapes[MOST_LEVELS];
  int count = choose_shapes(k, shapes);
  bool is_same = count == k->count;
  for (int n = 0; n < count && is_same; n++)
    is_same = memcmp(shapes[n].points, k->levels[n].shape.points, sizeof shapes[n].points) == 0;
  if (!is_same) {
    release_levels(k);
    const unsigned faces = s->axes == 2 ? 0x005 : 0x105; /* the offsets 14 and 16, and 22 */
    k->levels[0].own = fields_on(s->fine.grid, is_stored(k), faces);
    k->levels[0].own.op.stored.marks_fixed = true;
    for (; k->count < count && !error->status; k->count++) {
      k->levels[k->count].shape = shapes[k->count];
      if (k->count)
        plan_level(k, &k->levels[k->count], k->count == count - 1, error);
    }
  }
  /* On NVIDIA they prefetch, and add within warps, by PTX. */
  s->facts.kernel = FERRY_NVPTX && s->site.device->kind == FERRY_GPU ? "warp" : "portable";
  s->facts.fuse = 2;
  s->facts.levels = count;
  if (ferry_job_agree(s->job, error))
    return (method_memory){all_bytes(k), k->storage != NULL};
  release_levels(k);
  return (method_memory){0};
}

static void connect(level *l, bool stored, ferry_error *error) {
  ferry_grid *own = l->own.grid, *spread = l->spread.grid;
  l->own.halos = ferry_exchange_create(own, own, sizeof(float), error);
  if (!spread)
    return;
  l->gather = ferry_exchange_create(spread, own, sizeof(float), error);
  l->scatter = ferry_exchange_create(own, spread, sizeof(float), error);
  if (stored)
    l->spread.halos = ferry_exchange_create(spread, spread, sizeof(float), error);
}

bool krylov_set_up(krylov_solver *k, ferry_error *error) {
  ferry_poisson *s = k->solver;
  if (!k->storage) {
    k->storage = allocate_fields(s->site.device, all_bytes(k), error);
    k->levels[0].own.halos = s->fine.halos;
    for (level *l = k->levels + 1; l < k->levels + k->count; l++)
      connect(l, is_stored(k), error);
  }
  if (!ferry_job_agree(s->job, error))
    return false;
  taps *tables = (taps *)(k->storage + lay_out(k, k->storage));
  if (is_stored(k))
    set_up_stored(k, error);
  else
    set_up_uniform(k, tables, error);
  coarsest_destroy(k->coarsest);
  k->coarsest = coarsest_create(s->site.device, &k->levels[k->count - 1].own, error);
  return ferry_job_agree(s->job, error);
}
