/* Calls <ferry/poisson.h> as a program with its own MPI would, and prints nothing. Rank R takes the
 * steps in steps.R, and answers each with a line of JSON in answers.R. See tests/solver_calls.py.
 */
#include "solver_probe.h"

#include "allocations.h"

#include <math.h>
#include <string.h>

static json_t *real(double value) {
  return isfinite(value) ? json_real(value) : json_null();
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
                               .method = (ferry_poisson_method)number(p->step, "method"),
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
  if (!share) /* as the manual does, after a refusal too */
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
  if (text(p->step, "damage")) /* as a faulty device might leave it */
    ferry_field_read(ferry_poisson_describe(p->solver)->solution, text(p->step, "damage"),
                     &p->error);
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
