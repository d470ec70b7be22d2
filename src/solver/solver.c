/* A solver's options and coefficients. */
#include "methods.h"

#include "base/hash.h"
#include "direct/separation.h"
#include "ferry/timer.h"

#include <inttypes.h>
#include <stdlib.h>

static bool check_side(const ferry_poisson_options *o, int side, ferry_error *error) {
  ferry_bc kind = o->sides[side];
  double transfer = o->robin[side];
  if ((unsigned)kind > FERRY_BC_OPEN)
    return ferry_fail(error, FERRY_BAD_INPUT, "%s has no such kind as %d.", side_name(side), kind);
  if ((kind == FERRY_BC_OPEN) != (o->sides[0] == FERRY_BC_OPEN))
    return ferry_fail(error, FERRY_BAD_INPUT, "either all sides are open, or none, but %s is not.",
                      side_name(kind == FERRY_BC_OPEN ? 0 : side));
  if (kind == FERRY_BC_ROBIN && !(transfer >= 0 && transfer <= 1e300))
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "%s has the Robin coefficient %g, which must be finite and not negative.",
                      side_name(side), transfer);
  return true;
}

static bool check_axis(ferry_poisson *s, int a, ferry_error *error) {
  const ferry_poisson_options *o = &s->options;
  const ferry_bc *kinds = o->sides + 2 * (ptrdiff_t)a;
  bool spans_points = o->cells || kinds[0] == FERRY_BC_PERIODIC;
  int fewest = spans_points ? 1 : 2 + (kinds[0] == FERRY_BC_DIRICHLET && kinds[1] == kinds[0]);
  if (o->size[a] < fewest)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "the grid has %" PRId64 " %s along %c, where its sides need at least %d.",
                      o->size[a], o->cells ? "cells" : "points", "xyz"[a], fewest);
  double h = s->facts.spacing[a] = o->coordinates[a].values ? s->facts.spacing[a]
                                   : o->spacing[a] != 0     ? o->spacing[a]
                                   : a > 0                  ? s->facts.spacing[0]
                                           : 1 / (double)(o->size[0] - !spans_points);
  return (h > 0 && isnormal(h * h)) ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "the spacing along %c is %g, but it must be positive, and its square within "
                    "f64.",
                    "xyz"[a], h);
}

/* As a number that is exact in f64. */
static double digest_positions(ferry_positions p) {
  uint64_t digest = 0;
  for (int64_t k = 0; p.values && k < p.count; k++)
    digest += ferry_hash_at(k, ferry_bits_of(p.values[k]));
  return (double)(digest >> 12);
}

static void settle_method(ferry_poisson_options *o, ferry_error *error) {
  if ((unsigned)o->method > FERRY_METHOD_JACOBI ||
      (o->jacobi && o->method && o->method != FERRY_METHOD_JACOBI))
    ferry_error_set(error, FERRY_BAD_INPUT, "the solver has no method %d%s.", o->method,
                    o->jacobi ? " that goes with `jacobi`" : "");
  if (o->jacobi)
    o->method = FERRY_METHOD_JACOBI;
  o->jacobi = o->method == FERRY_METHOD_JACOBI;
}

static bool check_options(ferry_poisson *s, ferry_error *error) {
  const ferry_poisson_options *o = &s->options;
  settle_method(&s->options, error);
  double numbers[6 + 2 * AXES + 2 * SIDES] = {o->cells, o->type,   o->method,
                                              o->fuse,  o->kernel, o->robin_is_given};
  double *next = numbers + 6;
  ferry_check_real_type(o->type, error);
  if (o->fuse < 0 || (unsigned)o->kernel > FERRY_KERNEL_PLAIN)
    ferry_error_set(error, FERRY_BAD_INPUT, "the solver cannot fuse %d sweeps with the kernel %d.",
                    o->fuse, o->kernel);
  for (int side = 0; side < 2 * s->axes && check_side(o, side, error); side++) {
    *next++ = o->sides[side];
    *next++ = o->robin[side];
  }
  measure_axes(s, error);
  for (int a = 0; a < s->axes && !error->status && check_axis(s, a, error); a++) {
    *next++ = s->facts.spacing[a];
    *next++ = digest_positions(o->coordinates[a]);
  }
  return check_ranks_agree(s, numbers, sizeof numbers / sizeof *numbers, "options", error);
}

static bool divide(ferry_poisson *s, ferry_error *error) {
  const ferry_poisson_options *o = &s->options;
  ferry_grid_options grid = {.share = o->share, .path = o->path};
  for (int side = 0; side < 2 * s->axes; side++) {
    grid.size[side / 2] = o->size[side / 2];
    grid.sides[side] = o->sides[side] == FERRY_BC_PERIODIC ? FERRY_PERIODIC : FERRY_FIXED;
  }
  if (!o->share)
    memcpy(grid.ranks, o->ranks, sizeof grid.ranks);
  bool is_free = !o->share && !o->ranks[0] && !o->ranks[1] && !o->ranks[2];
  if (is_free && (o->method == FERRY_METHOD_DIRECT || is_open(s)) &&
      o->size[s->axes - 1] >= ferry_job_ranks(s->job))
    grid.ranks[s->axes - 1] = ferry_job_ranks(s->job); /* slabs save the direct method two copies */
  s->facts.grid = s->domain = ferry_grid_create(s->job, &grid, error);
  if (!s->domain)
    return false;
  s->queue = ferry_job_queue(s->job, 0);
  s->sums = ferry_pinned_alloc(s->queue->device, sizeof(double[FERRY_MOST_REDUCED]), error);
  upload_metric(s, error);
  for (int a = 0; a < s->axes; a++)
    if ((o->jacobi ? box_size(s->domain->subdomain, a) : o->size[a]) > LONGEST_AXIS)
      ferry_error_set(error, FERRY_CANNOT_RUN,
                      "%s takes at most %d points along an axis, whatever the memory.",
                      o->jacobi ? "a rank" : "multigrid", LONGEST_AXIS);
  return ferry_job_agree(s->job, error);
}

ferry_poisson *ferry_poisson_create(const ferry_job *job, const ferry_poisson_options *options,
                                    ferry_error *error) {
  KEEP_CALLERS_STATE;
  if (!job || !options) {
    ferry_error_set(error, FERRY_BAD_INPUT, "a solver needs a job and options, not NULL.");
    return NULL;
  }
  ferry_poisson *s = ferry_allocate(1, sizeof *s, error);
  if (s)
    *s = (ferry_poisson){.job = job, .options = *options, .axes = options->size[2] ? 3 : 2};
  if (!ferry_job_agree(job, error) || !s || !check_options(s, error) || !divide(s, error) ||
      !ferry_poisson_set_coefficients(s, &(ferry_poisson_coefficients){0}, error)) {
    ferry_poisson_destroy(s);
    return NULL;
  }
  if (ferry_job_max(job, ferry_job_device_count(job)) > 1)
    ferry_job_notice(job, "warning: the solver computes on one device of each rank. To use them "
                          "all, start a rank for each.");
  return s;
}

void ferry_poisson_destroy(ferry_poisson *s) {
  KEEP_CALLERS_GPU;
  if (s && s->domain) {
    release_method(s);
    release_fine(s, &s->fine);
    release_bands(s);
    release_regions(s);
    release_separation(s);
    release_side_terms(s);
    ferry_device_free(s->queue->device, s->equation_on_device);
    ferry_pinned_free(s->queue->device, s->sums);
    ferry_grid_destroy(s->domain);
  }
  if (s)
    release_metric(s);
  free(s);
}

const ferry_poisson_facts *ferry_poisson_describe(const ferry_poisson *s) {
  static const ferry_poisson_facts none = {.kernel = "", .method = "", .method_reason = ""};
  return s ? &s->facts : &none;
}

static bool check_coefficients(const ferry_poisson *s, const ferry_poisson_coefficients *given,
                               ferry_error *error) {
  const ferry_values *all[] = {given->k, given->k + 1, given->k + 2, &given->shift, &given->fixed};
  double numbers[11] = {given->on_faces + 2 * given->drifted};
  for (int k = 0; k < 5; k++) {
    const char *name = k < AXES ? "the coefficient k" : k == AXES ? "the shift c" : "the mask";
    check_values(s, all[k], name, k < AXES ? coefficient_box(s, given, k) : s->domain->subdomain,
                 error);
    numbers[1 + 2 * k] = all[k]->kind;
    numbers[2 + 2 * k] = all[k]->kind == FERRY_NUMBER ? all[k]->number : 0;
    if (k < AXES &&
        (k < s->axes ? given->on_faces && !all[k]->kind : all[k]->kind != FERRY_NOT_GIVEN))
      ferry_error_set(error, FERRY_BAD_INPUT, "on a grid of %d axes, k along %c %s.", s->axes,
                      "xyz"[k],
                      k < s -> axes ? "is needed too, as it is on faces" : "cannot be given");
  }
  return check_ranks_agree(s, numbers, 11, "kinds of coefficient, or numbers", error);
}

/* Whether it is a usual number, which then replaces `number`. All others go the stored way, which
 * also says what is wrong with them. */
static bool is_constant(const ferry_values *values, bool may_be_zero, double *number) {
  if (values->kind == FERRY_NUMBER)
    *number = values->number;
  return values->kind <= FERRY_NUMBER &&
         ((*number > 0 && isnormal(*number)) || (may_be_zero && *number == 0));
}

static bool take_coefficients(ferry_poisson *s, const ferry_poisson_coefficients *given,
                              ferry_error *error) {
  double k[AXES] = {1}, shift = 0, fixed = 0;
  bool constant = is_constant(&given->shift, true, &shift) &&
                  is_constant(&given->fixed, true, &fixed) && fixed == 0;
  for (int a = 0; a < s->axes; a++) {
    k[a] = k[0];
    constant &= is_constant(&given->k[a], false, &k[a]);
  }
  s->is_stored = false;
  if (constant && !(describe_constants(s, k, shift, error) && separate(s, error)))
    return false;
  if (is_open(s) && (!constant || shift > 0))
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "open boundaries need a number above 0 for k, no c, and no fixed points.");
  if (constant && !must_store(s))
    return true;
  s->is_stored = true;
  describe_axes(s);
  if (s->options.jacobi)
    return choose_method(s, error); /* which refuses it */
  if (!fine_suits(s, stored_halos)) {
    release_method(s);
    if (!change_fine(s, stored_halos, error))
      return false;
  }
  return allocate_fine(s, error) && store_coefficients(s, given, error) && separate(s, error);
}

bool ferry_poisson_set_coefficients(ferry_poisson *s, const ferry_poisson_coefficients *given,
                                    ferry_error *error) {
  KEEP_CALLERS_STATE;
  if (!s)
    return ferry_fail(error, FERRY_BAD_INPUT, "a solver is NULL.");
  if (!given)
    ferry_error_set(error, FERRY_BAD_INPUT, "the coefficients are NULL.");
  if (!ferry_job_settle(s->job, error) || !given)
    return false;
  double start = ferry_now() - s->facts.load_seconds;
  s->phase = NO_ANSWER;
  s->has_drifted = given->drifted;
  s->has_coefficients = check_coefficients(s, given, error) && take_coefficients(s, given, error) &&
                        find_regions(s, error) && choose_method(s, error);
  s->has_coefficients &= ferry_job_settle(s->job, error);
  s->facts.set_up_seconds += ferry_now() - s->facts.load_seconds - start;
  return s->has_coefficients;
}
