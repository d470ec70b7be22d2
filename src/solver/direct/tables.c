/* The eigenvalues, taps, matrices and plans of the transforms. */
#include "direct.h"

#include <stdlib.h>

static const axis_profile *profile_of(const direct *d, int k) {
  const separation *p = d->solver->separation;
  return &p->axes[p->transformed[k]];
}

static int count_transforms(const direct *d) {
  return d->solver->axes - 1;
}

void plan_transforms(direct *d) {
  d->is_in_one_go = d->solver->separation->line == count_transforms(d);
  for (int k = 0; k < 2; k++) {
    const axis_profile *axis = profile_of(d, k);
    int length = axis->by_fft ? (int)fft_length(axis) : axis->count;
    d->along[k] = (axis_transform){axis->count, length, axis->by_fft ? length / 2 * 2 + 2 : length};
    d->is_in_one_go &= k == count_transforms(d) || (axis->by_fft && axis->is_periodic);
  }
  d->lines.modes[0] = d->is_in_one_go ? d->along[0].spectrum : d->along[0].count;
  d->lines.modes[1] = d->along[1].count;
}

int64_t transformed_values(const direct *d) {
  const axis_transform *a = d->along, *b = a + 1;
  return d->layers * greater((int64_t)a->spectrum * b->count, (int64_t)a->count * b->spectrum);
}

static int64_t matrix_bytes(const direct *d, int k) {
  return (int64_t)d->along[k].count * d->along[k].count * value_bytes(d->solver->options.type);
}

static int64_t count_taps(const axis_transform *t) {
  return (int64_t)t->length + t->spectrum + 2 * (int64_t)t->count;
}

static void place_taps(axis_transform *t, tap *all) {
  t->gather = all;
  t->extract = all ? t->gather + t->length : NULL;
  t->insert = all ? t->extract + t->count : NULL;
  t->scatter = all ? t->insert + t->spectrum : NULL;
}

void lay_out_transforms(direct *d, layout *m) {
  for (int k = 0; k < 2; k++) {
    axis_transform *t = &d->along[k];
    bool by_fft = profile_of(d, k)->by_fft;
    t->eigenvalues = take_bytes(m, d->lines.modes[k] * (int64_t)sizeof(double));
    if (by_fft && !d->is_in_one_go)
      place_taps(t, take_bytes(m, count_taps(t) * (int64_t)sizeof(tap)));
    for (int way = 0; !by_fft && k < count_transforms(d) && way < 2; way++)
      t->matrices[way] = take_bytes(m, matrix_bytes(d, k));
  }
}

static void add_tap(tap *t, int index, double weight) {
  int free_place = t->weight[0] != 0;
  t->index[free_place] = index;
  t->weight[free_place] = weight;
}

/* A real spectrum has each frequency twice, but for the first and the middle, which are real. */
static void fill_taps(const axis_profile *axis, const axis_transform *t, double *eigenvalues) {
  for (int i = 0; i < t->count; i++) {
    wave_place place = place_in_fft(axis, i);
    add_tap(&t->gather[place.position], i, place.sign * axis->points[i].volume);
    add_tap(&t->scatter[i], (int)place.position, place.sign);
    wave w = axis_mode(axis, i);
    int real = 2 * (int)w.frequency;
    bool is_real = real == 0 || real == t->length;
    eigenvalues[i] = w.eigenvalue;
    add_tap(&t->extract[i], real, w.cosine / w.norm);
    add_tap(&t->insert[real], i, is_real ? w.cosine : w.cosine / 2);
    if (!is_real) {
      add_tap(&t->extract[i], real + 1, w.sine / w.norm);
      add_tap(&t->insert[real + 1], i, w.sine / 2);
    }
  }
}

static void upload_taps(direct *d, int k, double *eigenvalues, ferry_error *error) {
  axis_transform draft = d->along[k];
  place_taps(&draft, ferry_allocate(count_taps(&draft), sizeof(tap), error));
  if (draft.gather) {
    fill_taps(profile_of(d, k), &draft, eigenvalues);
    ferry_queue_put(d->solver->queue, d->along[k].gather, draft.gather,
                    count_taps(&draft) * (int64_t)sizeof(tap), error);
  }
  free(draft.gather);
}

/* Values are rows along the first axis, and columns along the second. The tails of a mode that
 * clings to a wall would be subnormal in f32, and slow. */
static void upload_matrices(direct *d, int k, double *eigenvalues, ferry_error *error) {
  const axis_profile *axis = profile_of(d, k);
  int64_t n = axis->count;
  double *vectors = ferry_allocate(n * n, sizeof *vectors, error);
  void *draft = ferry_allocate(matrix_bytes(d, k), 1, error);
  if (vectors && draft)
    find_modes(axis, eigenvalues, vectors, error);
  for (int back = 0; back < 2 && vectors && draft && !error->status; back++) {
    for (int64_t m = 0; m < n; m++)
      for (int64_t i = 0; i < n; i++) {
        double entry = vectors[m * n + i] * (back ? 1 : axis->points[i].volume);
        store_at(draft, d->solver->options.type, back == k ? i * n + m : m * n + i,
                 fabs(entry) * sqrt(axis->points[i].mass) < 1e-20 ? 0 : entry);
      }
    ferry_queue_put(d->solver->queue, d->along[k].matrices[back], draft, matrix_bytes(d, k), error);
  }
  free(vectors);
  free(draft);
}

/* Of the whole spectrum: by pairs along the first axis, and both signs along the second. */
static void list_frequencies(const direct *d, int k, double *eigenvalues) {
  const axis_profile *axis = profile_of(d, k);
  for (int j = 0; j < d->lines.modes[k]; j++) {
    int frequency = k == 0 ? j / 2 : (int)lesser(j, axis->count - j);
    eigenvalues[j] = axis_mode(axis, (int)greater(2 * frequency - 1, 0)).eigenvalue;
  }
}

static void set_up_transform(direct *d, int k, ferry_error *error) {
  ferry_poisson *s = d->solver;
  axis_transform *t = &d->along[k];
  bool by_fft = profile_of(d, k)->by_fft;
  double *eigenvalues = ferry_allocate(d->lines.modes[k], sizeof *eigenvalues, error);
  if (!eigenvalues)
    return;
  if (d->is_in_one_go)
    list_frequencies(d, k, eigenvalues);
  else
    (by_fft ? upload_taps : upload_matrices)(d, k, eigenvalues, error);
  ferry_queue_put(s->queue, t->eigenvalues, eigenvalues,
                  d->lines.modes[k] * (int64_t)sizeof(double), error);
  free(eigenvalues);
  if (by_fft && !(d->is_in_one_go && k > 0)) {
    ferry_fft_shape shape = fft_shape_of(d, k);
    t->fft = ferry_fft_create(s->queue, &shape, d->buffers[0], d->buffers[1], error);
  }
  if (!by_fft && !d->blas && s->separation->blas == FOUND)
    d->blas = ferry_cublas_open(s->queue->device->id);
}

void set_up_transforms(direct *d, ferry_error *error) {
  for (int k = 0; d->layers && k < count_transforms(d) && !error->status; k++)
    set_up_transform(d, k, error);
}

void release_transforms(direct *d) {
  for (int k = 0; k < 2; k++) {
    ferry_fft_destroy(d->along[k].fft);
    d->along[k].fft = NULL;
  }
}
