#include "output.h"

#include "ferry/timer.h"
#include "files/files.h"
#include "job/job.h"
#include "picture.h"
#include "verify.h"

bool output_check(const engine *e, const problem *p, ferry_error *error) {
  const settings *s = p->settings;
  ferry_shape shape = problem_shape(p);
  if (s->output && !ferry_array_check_writable(e->job, s->output, e->kernels->type, &shape, error))
    return false;
  if (s->image && ferry_job_rank(e->job) == 0)
    ferry_check_writable(s->image, 0, error);
  return ferry_job_agree(e->job, error);
}

typedef struct {
  const problem *problem;
  ferry_array_file *file;
  picture picture;
  solution_error distance;
} outlets;

static bool take_band(void *context, const band *rows, ferry_error *error) {
  outlets *o = context;
  if (o->picture.means)
    picture_add(&o->picture, rows);
  return (!problem_is_built_in(o->problem) ||
          built_in_compare(o->problem, rows, &o->distance, error)) &&
         (!o->file || ferry_array_write(o->file, rows->block, rows->stored, error));
}

static bool pour(const solver *s, outlets *o, ferry_error *error) {
  const engine *e = s->engine;
  const problem *p = o->problem;
  ferry_shape shape = problem_shape(p);
  if (p->settings->output)
    o->file = ferry_array_create(e->job, p->settings->output, e->kernels->type, &shape, error);
  if (p->settings->image)
    picture_create(&o->picture, p->x.points, p->y.points, error);
  if (!error->status && (o->file || o->picture.means || problem_is_built_in(p)))
    field_read(e, &s->fine.grid, s->fine.u, take_band, o, error);
  o->distance.largest = ferry_job_max(e->job, o->distance.largest);
  o->distance.sum_of_squares = ferry_job_sum(e->job, o->distance.sum_of_squares);
  return ferry_job_agree(e->job, error);
}

bool output_write(solver *s, const problem *p, const convergence *c, output_summary *summary,
                  ferry_error *error) {
  const ferry_job *job = s->engine->job;
  const char *image = p->settings->image;
  double start = ferry_now();
  outlets o = {p};
  ferry_draft drawing = {0};

  bool whole = pour(s, &o, error);
  if (whole && problem_is_built_in(p)) {
    summary->error = o.distance.largest;
    verify_built_in(p, s, c, o.distance, error);
  }
  whole = ferry_job_agree(job, error) &&
          (!image || picture_draw(&o.picture, job, image, &drawing, error)) &&
          (!o.file || ferry_array_commit(o.file, error));
  if (whole && image && ferry_job_rank(job) == 0)
    ferry_draft_publish(&drawing, error);
  summary->written = ferry_job_agree(job, error);
  summary->darkest = o.picture.least;
  summary->lightest = o.picture.most;

  ferry_draft_discard(&drawing);
  picture_destroy(&o.picture);
  ferry_array_close(o.file);
  s->seconds.io += ferry_now() - start;
  return summary->written;
}
