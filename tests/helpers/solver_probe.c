/* Calls <ferry/poisson.h> as a program with its own MPI would, and prints nothing. Rank R takes the
 * steps in steps.R, and answers each with a line of JSON in answers.R. See tests/solver_calls.py.
 */
#include "allocations.h"

#include <ferry/buffer.h>
#include <ferry/poisson.h>

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FILLER = 0xff }; /* bytes of which make a NaN in either type */

/* What lies behind one ferry_values. */
typedef struct holding {
  struct holding *next;
  ferry_values values;
  const json_t *wish;
  ferry_box box;
  double *whole; /* for the whole grid; along an axis of one entry, all are alike */
  int64_t extent[3], stride[3], bytes;
  char *array, *before;
  void *on_device;
  ferry_grid *grid;
  ferry_field *field;
} holding;

typedef struct {
  ferry_job *job;
  ferry_poisson *solver;
  ferry_poisson_options options;
  ferry_box share;
  holding *held;
  json_t *step, *answer;
  ferry_error error;
} probe;

static void require(bool condition, const char *what) {
  if (!condition) {
    fprintf(stderr, "solver-probe: cannot %s\n", what);
    MPI_Abort(MPI_COMM_WORLD, 3);
    abort();
  }
}

static void *allocate(int64_t bytes) {
  void *memory = calloc((size_t)bytes + 1, 1);
  require(memory, "allocate");
  return memory;
}

static json_t *item(const json_t *object, const char *key, int index) {
  return json_array_get(json_object_get(object, key), (size_t)index);
}

static int64_t number(const json_t *object, const char *key) {
  return json_integer_value(json_object_get(object, key));
}

static int64_t entry(const json_t *object, const char *key, int index) {
  return json_integer_value(item(object, key, index));
}

static const char *text(const json_t *object, const char *key) {
  return json_string_value(json_object_get(object, key));
}

static json_t *real(double value) {
  return isfinite(value) ? json_real(value) : json_null();
}

static int64_t points_in(ferry_box box) {
  return (box.high[0] - box.low[0]) * (box.high[1] - box.low[1]) * (box.high[2] - box.low[2]);
}

/* The place in the whole grid, and in the array, of a box's nth point. */
static int64_t locate(const holding *h, ferry_box box, int64_t nth, int64_t *in_array) {
  int64_t in_whole = 0, stride = 1;
  *in_array = 0;
  for (int a = 0; a < 3; a++) {
    int64_t length = box.high[a] - box.low[a], i = nth % length;
    in_whole += h->extent[a] > 1 ? (box.low[a] + i) * stride : 0;
    *in_array += (i + h->values.ghosts[a]) * h->stride[a];
    stride *= h->extent[a];
    nth /= length;
  }
  return in_whole;
}

static void produce(void *context, ferry_box box, void *values, ferry_error *error) {
  const holding *h = context;
  for (int64_t nth = 0, unused; nth < points_in(box); nth++)
    ((double *)values)[nth] = h->whole[locate(h, box, nth, &unused)];
  if (text(h->wish, "fails"))
    ferry_error_set(error, FERRY_BAD_INPUT, "%s", text(h->wish, "fails"));
}

static void consume(void *context, ferry_box box, void *values, ferry_error *error) {
  const holding *h = context;
  for (int64_t nth = 0, unused; nth < points_in(box); nth++)
    h->whole[locate(h, box, nth, &unused)] = ((double *)values)[nth];
  (void)error;
}

static const ferry_device *device_of(const probe *p) {
  return ferry_job_device(p->job, 0);
}

static int64_t value_bytes(const probe *p) {
  return p->options.type == FERRY_F32 ? 4 : 8;
}

/* With an "order" of the axes, values are a "gap" apart, and each row or plane has one to spare. */
static void make_array(const probe *p, holding *h, ferry_error *error) {
  bool strided = item(h->wish, "order", 0);
  int64_t count = strided ? number(h->wish, "gap") : 1;
  for (int k = 0; k < (p->options.size[2] ? 3 : 2); k++) {
    int64_t a = strided ? entry(h->wish, "order", k) : k;
    h->stride[a] = count;
    h->values.stride[a] = strided ? count : 0;
    count = count * (h->box.high[a] - h->box.low[a] + 2L * h->values.ghosts[a]) + strided;
  }
  h->bytes = count * value_bytes(p);
  h->array = memset(allocate(h->bytes), FILLER, (size_t)h->bytes);
  for (int64_t nth = 0, at; text(h->wish, "file") && nth < points_in(h->box); nth++) {
    double value = h->whole[locate(h, h->box, nth, &at)];
    memcpy(h->array + at * value_bytes(p),
           value_bytes(p) == 4 ? (void *)&(float){(float)value} : &value, (size_t)value_bytes(p));
  }
  h->before = memcpy(allocate(h->bytes), h->array, (size_t)h->bytes);
  h->values.data = h->array;
  if (h->values.kind == FERRY_ON_DEVICE) {
    h->values.data = h->on_device = ferry_device_alloc(device_of(p), h->bytes, error);
    ferry_copy_to_device(device_of(p), h->on_device, h->array, h->bytes, error);
  }
}

static void make_field(const probe *p, holding *h, ferry_error *error) {
  ferry_grid_options options = {.halo = (int)number(h->wish, "halo"), .share = &p->share};
  for (int a = 0; a < 3; a++) {
    options.size[a] = p->options.size[a] + entry(h->wish, "larger", a);
    if (options.size[a] != p->options.size[a])
      options.share = NULL;
  }
  ferry_type other = p->options.type == FERRY_F32 ? FERRY_F64 : FERRY_F32;
  h->grid = ferry_grid_create(p->job, &options, error);
  h->field =
      ferry_field_create(h->grid, number(h->wish, "other_type") ? other : p->options.type, error);
  h->values.data = h->field;
  if (h->field && text(h->wish, "file"))
    ferry_field_fill(h->field, FERRY_F64, produce, h, error);
}

static int64_t whole_count(const holding *h) {
  return h->extent[0] * h->extent[1] * h->extent[2];
}

static holding *hold(probe *p, const json_t *wish, ferry_box box) {
  ferry_error error = {0};
  holding *h = allocate(sizeof *h);
  *h = (holding){.next = p->held,
                 .wish = wish,
                 .box = box,
                 .values = {.kind = (ferry_values_kind)number(wish, "kind"),
                            .number = json_number_value(json_object_get(wish, "number")),
                            .name = text(wish, "name")}};
  p->held = h;
  for (int a = 0; a < 3; a++) {
    h->extent[a] = entry(wish, "extent", a);
    h->values.ghosts[a] = (int)entry(wish, "ghosts", a);
  }
  h->whole = allocate(8 * whole_count(h));
  if (text(wish, "file")) {
    FILE *file = fopen(text(wish, "file"), "rb");
    require(file && fread(h->whole, 8, (size_t)whole_count(h), file) == (size_t)whole_count(h),
            "read");
    fclose(file);
  }
  if (number(wish, "null"))
    return h;
  if (h->values.kind == FERRY_ON_HOST || h->values.kind == FERRY_ON_DEVICE)
    make_array(p, h, &error);
  if (h->values.kind == FERRY_IN_FIELD)
    make_field(p, h, &error);
  if (h->values.kind == FERRY_BY_FUNCTION) {
    h->values.data = h;
    h->values.function = produce;
  }
  require(!error.status, error.message);
  return h;
}

static void fetch_array(const probe *p, holding *h) {
  ferry_error error = {0};
  if (h->on_device)
    ferry_copy_from_device(device_of(p), h->array, h->on_device, h->bytes, &error);
  require(!error.status, error.message);
}

/* Rank 0 writes the values of all ranks. Changes to them are then no longer stray ones. */
static void save(probe *p, holding *h, const char *path) {
  memset(h->whole, 0, 8 * (size_t)whole_count(h));
  if (h->field)
    ferry_field_visit(h->field, FERRY_F64, consume, h, &p->error);
  fetch_array(p, h);
  for (int64_t nth = 0, at, size = value_bytes(p); h->array && nth < points_in(h->box); nth++) {
    double *value = &h->whole[locate(h, h->box, nth, &at)];
    *value = size == 4 ? ((float *)h->array)[at] : ((double *)h->array)[at];
    memcpy(h->before + at * size, h->array + at * size, (size_t)size);
  }
  ferry_job_combine(p->job, h->whole, (int)whole_count(h), MPI_DOUBLE, MPI_SUM);
  if (ferry_job_rank(p->job) == 0) {
    FILE *file = fopen(path, "wb");
    require(file && fwrite(h->whole, 8, (size_t)whole_count(h), file) && !fclose(file), "write");
  }
}

/* Returns how many arrays have a stray change. All are spoilt, in case the solver kept any. */
static int release_all(probe *p) {
  int strays = 0;
  for (holding *h; (h = p->held); free(h)) {
    p->held = h->next;
    fetch_array(p, h);
    if (h->array) {
      strays += memcmp(h->array, h->before, (size_t)h->bytes) != 0;
      memset(h->array, FILLER, (size_t)h->bytes);
    }
    if (h->on_device)
      ferry_copy_to_device(device_of(p), h->on_device, h->array, h->bytes, &(ferry_error){0});
    ferry_device_free(device_of(p), h->on_device);
    ferry_field_destroy(h->field);
    ferry_grid_destroy(h->grid);
    free(h->array);
    free(h->before);
    free(h->whole);
  }
  return strays;
}

static void note_allocations(probe *p) {
  allocations made = allocations_since();
  json_object_set_new(p->answer, "allocations", json_integer(made.calls));
  json_object_set_new(p->answer, "most_bytes", json_integer(made.most_bytes));
  json_object_set_new(p->answer, "still_bytes", json_integer(made.still_bytes));
}

static void destroy(probe *p) {
  ferry_poisson_destroy(p->solver);
  p->solver = NULL;
  note_allocations(p);
}

static void create(probe *p) {
  const json_t *share = json_object_get(p->step, "share");
  destroy(p);
  ferry_poisson_options *o = &p->options;
  *o = (ferry_poisson_options){.cells = number(p->step, "cells"),
                               .type = (ferry_type)number(p->step, "type"),
                               .jacobi = number(p->step, "jacobi"),
                               .share = share ? &p->share : NULL};
  for (int k = 0; k < 6; k++) {
    o->sides[k] = (ferry_bc)entry(p->step, "sides", k);
    o->robin[k] = json_number_value(item(p->step, "robin", k));
  }
  for (int a = 0; a < 3; a++) {
    o->size[a] = entry(p->step, "size", a);
    o->spacing[a] = json_number_value(item(p->step, "spacing", a));
    o->ranks[a] = (int)entry(p->step, "ranks", a);
    p->share.low[a] = entry(share, "low", a);
    p->share.high[a] = entry(share, "high", a);
  }
  p->solver = ferry_poisson_create(p->job, o, &p->error);
  note_allocations(p);
  if (p->solver && !share)
    p->share = *ferry_grid_describe(ferry_poisson_describe(p->solver)->grid)->share;
  if (!o->size[2]) {
    p->share.low[2] = 0;
    p->share.high[2] = 1;
  }
  json_object_set_new(p->answer, "made", json_boolean(p->solver));
}

static void set_coefficients(probe *p) {
  ferry_poisson_coefficients c = {.on_faces = number(p->step, "on_faces")};
  for (int a = 0; a < 3; a++) {
    ferry_box box = p->share;
    box.high[a] += c.on_faces && points_in(box) > 0;
    c.k[a] = hold(p, item(p->step, "k", a), box)->values;
  }
  c.shift = hold(p, json_object_get(p->step, "shift"), p->share)->values;
  c.fixed = hold(p, json_object_get(p->step, "fixed"), p->share)->values;
  allocations_since();
  bool set = ferry_poisson_set_coefficients(p->solver, &c, &p->error);
  note_allocations(p);
  json_object_set_new(p->answer, "made", json_boolean(set));
}

/* Empty on a rank that does not reach the side. */
static ferry_box layer_of(const probe *p, int side) {
  ferry_box box = p->share;
  int a = side / 2;
  int64_t at = side % 2 ? p->options.size[a] - 1 : 0;
  box.high[a] = at + (box.low[a] <= at && at < box.high[a]);
  box.low[a] = at;
  return box;
}

static ferry_poisson_result solve_in_steps(probe *p, const ferry_poisson_problem *problem) {
  ferry_poisson_result result = ferry_poisson_begin(p->solver, problem, &p->error);
  for (int64_t k = 0; k < number(p->step, "steps") && result.ending == FERRY_POISSON_GOING_ON; k++)
    result = ferry_poisson_step(p->solver, 1, &p->error);
  return ferry_poisson_end(p->solver, &p->error);
}

static void solve(probe *p) {
  holding *initial = hold(p, json_object_get(p->step, "initial"), p->share);
  holding *solution = number(p->step, "in_place")
                          ? initial
                          : hold(p, json_object_get(p->step, "solution"), p->share);
  ferry_poisson_problem problem = {
      .source = hold(p, json_object_get(p->step, "source"), p->share)->values,
      .initial = initial->values,
      .solution = solution->values,
      .tolerance = json_number_value(json_object_get(p->step, "tolerance")),
      .iterations = number(p->step, "iterations"),
      .exactly = number(p->step, "exactly")};
  for (int side = 0; side < 6; side++)
    problem.sides[side] = hold(p, item(p->step, "sides", side), layer_of(p, side))->values;
  allocations_since();
  ferry_poisson_result r = number(p->step, "steps")
                               ? solve_in_steps(p, &problem)
                               : ferry_poisson_solve(p->solver, &problem, &p->error);
  note_allocations(p);
  json_object_set_new(p->answer, "result",
                      json_pack("{sb si sI so ss}", "converged", r.converged, "ending", r.ending,
                                "iterations", (json_int_t)r.iterations, "residual",
                                real(r.residual), "remark", r.remark));
  if (p->error.status || !text(p->step, "save"))
    return;
  holding own = {.field = ferry_poisson_describe(p->solver)->solution, .whole = solution->whole};
  memcpy(own.extent, solution->extent, sizeof own.extent);
  save(p, solution->values.kind ? solution : &own, text(p->step, "save"));
}

static void fluxes(probe *p) {
  double values[7] = {NAN, NAN, NAN, NAN, NAN, NAN, NAN};
  json_t *list = json_array();
  ferry_poisson_fluxes(p->solver, values, &p->error);
  for (int k = 0; !isnan(values[k]); k++)
    json_array_append_new(list, real(values[k]));
  json_object_set_new(p->answer, "fluxes", list);
}

static void take_step(probe *p) {
  static const struct {
    const char *name;
    void (*take)(probe *);
  } steps[] = {{"create", create},
               {"set", set_coefficients},
               {"solve", solve},
               {"fluxes", fluxes},
               {"destroy", destroy}};
  p->error = (ferry_error){0};
  if (text(p->step, "earlier_error"))
    ferry_error_set(&p->error, FERRY_CANNOT_RUN, "%s", text(p->step, "earlier_error"));
  for (size_t k = 0; k < sizeof steps / sizeof *steps; k++)
    if (strcmp(text(p->step, "do"), steps[k].name) == 0)
      steps[k].take(p);
  json_object_set_new(p->answer, "strays", json_integer(release_all(p)));
  json_object_set_new(p->answer, "error", json_pack("[is]", p->error.status, p->error.message));
  if (p->solver) {
    const ferry_poisson_facts *facts = ferry_poisson_describe(p->solver);
    const ferry_box *share = ferry_grid_describe(facts->grid)->share;
    json_object_set_new(p->answer, "device_bytes", json_integer(facts->device_bytes));
    json_object_set_new(p->answer, "points", json_integer(points_in(*share)));
    json_object_set_new(p->answer, "devices", json_integer(ferry_job_device_count(p->job)));
  }
}

int main(int argc, char **argv) {
  int level, rank;
  char name[32];
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  snprintf(name, sizeof name, "steps.%d", rank);
  json_t *script = json_load_file(name, 0, NULL);
  snprintf(name, sizeof name, "answers.%d", rank);
  FILE *answers = fopen(name, "w");
  require(script && answers, "open its files");

  MPI_Comm comm;
  MPI_Comm_split(MPI_COMM_WORLD, (int)number(script, "group"), (int)number(script, "rank"), &comm);
  ferry_job_options options = {.on_host = number(script, "on_host"),
                               .one_device_per_rank = !number(script, "all_devices")};
  static probe p;
  p.job = ferry_job_create(comm, &options, &p.error);
  require(p.job, p.error.message);
  for (int k = 0; (p.step = item(script, "steps", k)); k++) {
    p.answer = json_object();
    take_step(&p);
    json_dumpf(p.answer, answers, 0);
    fputc('\n', answers);
    json_decref(p.answer);
  }
  ferry_poisson_destroy(p.solver);
  ferry_job_destroy(p.job);
  json_decref(script);
  fclose(answers);
  MPI_Comm_free(&comm);
  MPI_Finalize();
  return 0;
}
