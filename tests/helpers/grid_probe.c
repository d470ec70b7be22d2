/* Takes the steps in a JSON file on grids and fields, through the installed headers alone. Rank 0
 * answers each step with a line of JSON; an error ends only its step. See tests/grids.py.
 *
 *   grid-probe steps.json
 */
#include <ferry/buffer.h>
#include <ferry/checkpoint.h>

#include <jansson.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SLOTS = 80, UNTOUCHED = -7 };

typedef struct {
  const ferry_job *job;
  ferry_grid *grids[SLOTS], *grid_of[SLOTS];
  ferry_field *fields[SLOTS];
  json_t *step, *answer;
  int slot;
  ferry_error error;
} probe;

static int64_t number(const json_t *object, const char *key) {
  return json_integer_value(json_object_get(object, key));
}

static int64_t entry(const json_t *object, const char *key, int index) {
  return json_integer_value(json_array_get(json_object_get(object, key), (size_t)index));
}

static const char *text(const probe *p, const char *key) {
  return json_string_value(json_object_get(p->step, key));
}

static int listed_fields(const probe *p, ferry_field **fields) {
  int count = (int)json_array_size(json_object_get(p->step, "fields"));
  for (int k = 0; k < count; k++)
    fields[k] = p->fields[entry(p->step, "fields", k)];
  return count;
}

static void make_grid(probe *p) {
  const json_t *share =
      json_array_get(json_object_get(p->step, "shares"), (size_t)ferry_job_rank(p->job));
  ferry_box box;
  ferry_grid_options options = {.halo = (int)number(p->step, "halo"),
                                .share = share ? &box : NULL,
                                .path = (ferry_halo_path)number(p->step, "path")};
  for (int k = 0; k < 6; k++)
    options.sides[k] = (ferry_side)entry(p->step, "sides", k);
  for (int a = 0; a < 3; a++) {
    options.size[a] = entry(p->step, "size", a) + number(p->step, "more") * ferry_job_rank(p->job);
    options.ranks[a] = (int)entry(p->step, "ranks", a);
    box.low[a] = entry(share, "low", a);
    box.high[a] = entry(share, "high", a);
  }
  if (ferry_job_rank(p->job) == 1) { /* a rank that disagrees */
    options.halo += (int)number(p->step, "other_halo");
    options.sides[1] += (int)number(p->step, "other_side");
    options.ranks[0] += (int)number(p->step, "other_ranks");
    options.path += (int)number(p->step, "other_path");
    options.share = number(p->step, "other_share") ? &box : options.share;
  }
  ferry_grid *grid = p->grids[p->slot] = ferry_grid_create(p->job, &options, &p->error);
  const ferry_grid_options *made = grid ? ferry_grid_describe(grid) : &options;
  p->answer = json_pack("{s[iii] si}", "ranks", made->ranks[0], made->ranks[1], made->ranks[2],
                        "path", made->path);
}

static void make_field(probe *p) {
  p->grid_of[p->slot] = p->grids[number(p->step, "grid")];
  p->fields[p->slot] =
      ferry_field_create(p->grid_of[p->slot], (ferry_type)number(p->step, "type"), &p->error);
}

/* As a user's loop would: writes UNTOUCHED into a part's halo, or else copies all of it out. */
static void loop_over_part(const probe *p, int index, double *out) {
  const ferry_grid_options *grid = ferry_grid_describe(p->grid_of[p->slot]);
  ferry_part part = ferry_grid_part(p->grid_of[p->slot], index);
  double *f64 = ferry_field_f64(p->fields[p->slot], index);
  float *f32 = ferry_field_f32(p->fields[p->slot], index);
  int64_t hx = grid->halo, hy = grid->size[1] ? hx : 0, hz = grid->size[2] ? hx : 0;
  int64_t nx = part.size[0] + 2 * hx, ny = part.size[1] + 2 * hy, nz = part.size[2] + 2 * hz;
  int64_t sy = part.stride[1], sz = part.stride[2], count = out ? nx * ny * nz : 0;
  omp_set_default_device(part.device);
#pragma omp target teams distribute parallel for collapse(3) is_device_ptr(f64, f32)               \
    map(from : out[0 : count])
  for (int64_t k = -hz; k < nz - hz; k++)
    for (int64_t j = -hy; j < ny - hy; j++)
      for (int64_t i = -hx; i < nx - hx; i++) {
        int64_t at = i + j * sy + k * sz;
        bool in_halo =
            i < 0 || j < 0 || k < 0 || i >= nx - 2 * hx || j >= ny - 2 * hy || k >= nz - 2 * hz;
        if (count)
          out[((k + hz) * ny + j + hy) * nx + i + hx] = f64 ? f64[at] : f32[at];
        else if (in_halo && f64)
          f64[at] = UNTOUCHED;
        else if (in_halo)
          f32[at] = UNTOUCHED;
      }
}

static void mark(probe *p) {
  for (int index = 0; index < ferry_grid_parts(p->grid_of[p->slot]); index++)
    loop_over_part(p, index, NULL);
}

static FILE *open_dump(const probe *p, int index) {
  char path[256];
  snprintf(path, sizeof path, "%s.%d.%d", text(p, "path"), ferry_job_rank(p->job), index);
  FILE *file = fopen(path, "wb");
  if (!file)
    abort();
  return file;
}

static void dump(probe *p) {
  const ferry_grid *grid = p->grid_of[p->slot];
  for (int index = 0; index < ferry_grid_parts(grid); index++) {
    ferry_part part = ferry_grid_part(grid, index);
    size_t count = 1;
    for (int a = 0; a < 3 && ferry_grid_describe(grid)->size[a]; a++)
      count *= (size_t)(part.size[a] + 2L * ferry_grid_describe(grid)->halo);
    double *values = malloc(count * sizeof *values);
    loop_over_part(p, index, values);
    FILE *file = open_dump(p, index);
    fwrite(&(int64_t){part.device}, sizeof(int64_t), 1, file);
    fwrite(part.first, sizeof part.first, 1, file);
    fwrite(part.size, sizeof part.size, 1, file);
    fwrite(values, sizeof *values, count, file);
    fclose(file);
    free(values);
  }
}

static void begin(probe *p) {
  ferry_field *fields[SLOTS];
  ferry_halos_begin(fields, listed_fields(p, fields), &p->error);
}

static void end(probe *p) {
  ferry_halos_end(p->grids[p->slot], &p->error);
}

static void copy(probe *p) {
  ferry_field_copy(p->fields[p->slot], p->fields[number(p->step, "from")], &p->error);
}

/* Into an array with ghosts, which is dumped with the subdomain's corners, and on into another
 * field. */
static void through_array(probe *p) {
  const ferry_box *share = ferry_grid_describe(p->grid_of[p->slot])->share;
  ferry_share_array array = {0};
  if (number(p->step, "on_device"))
    array.device = ferry_job_device(p->job, ferry_job_device_count(p->job) - 1);
  int64_t bytes = number(p->step, "value_bytes");
  for (int a = 0; a < 3; a++) {
    array.ghosts[a] = (int)entry(p->step, "ghosts", a);
    bytes *= share->high[a] - share->low[a] + 2L * abs(array.ghosts[a]);
  }
  void *on_host = array.values = calloc(1, (size_t)bytes + 1);
  if (array.device && (array.values = ferry_device_alloc(array.device, bytes, &p->error)))
    ferry_copy_to_device(array.device, array.values, on_host, bytes, &p->error);
  ferry_field_get(p->fields[number(p->step, "from")], array, &p->error);
  ferry_field_set(p->fields[p->slot], array, &p->error);
  if (array.device) {
    ferry_copy_from_device(array.device, on_host, array.values, bytes, &p->error);
    ferry_device_free(array.device, array.values);
  }
  FILE *file = open_dump(p, 0);
  fwrite(share, sizeof *share, 1, file);
  fwrite(on_host, 1, (size_t)bytes, file);
  fclose(file);
  free(on_host);
}

static json_t *real(double value) {
  return isfinite(value) ? json_real(value) : json_sprintf("%f", value);
}

static void totals(probe *p) {
  ferry_totals t = ferry_field_totals(p->fields[p->slot], &p->error);
  p->answer = json_pack("{s[ooo]}", "totals", real(t.sum), real(t.least), real(t.most));
}

static void read_file(probe *p) {
  ferry_field_read(p->fields[p->slot], text(p, "path"), &p->error);
}

static void write_file(probe *p) {
  ferry_picture picture = {text(p, "picture")};
  ferry_field_write(p->fields[p->slot], text(p, "path"), &picture, &p->error);
  p->answer = json_pack("{s[oo]}", "range", real(picture.least), real(picture.most));
}

static void coordinates(probe *p) {
  double lists[2][3];
  const json_t *given[] = {json_object_get(p->step, "origin"), json_object_get(p->step, "spacing")};
  for (int k = 0; k < 6; k++)
    lists[k / 3][k % 3] = json_number_value(json_array_get(given[k / 3], (size_t)k % 3));
  ferry_grid_set_coordinates(p->grids[p->slot], given[0] ? lists[0] : NULL,
                             given[1] ? lists[1] : NULL, &p->error);
}

static void snapshot(probe *p) {
  ferry_field_write_snapshot(p->fields[p->slot], text(p, "path"), number(p->step, "step"),
                             text(p, "collection"), false, &p->error);
}

static void checkpoint(probe *p) {
  ferry_field *fields[SLOTS];
  char *state = strdup(text(p, "state"));
  ferry_checkpoint c = {.fields = fields,
                        .field_count = listed_fields(p, fields),
                        .state = state,
                        .state_bytes = (int64_t)strlen(text(p, "state"))};
  if (strcmp(text(p, "do"), "save") == 0)
    ferry_checkpoint_write(text(p, "path"), &c, &p->error);
  else
    ferry_checkpoint_read(text(p, "path"), &c, &p->error);
  p->answer = json_pack("{ss}", "state", state);
  free(state);
}

/* Of a periodic f32 field too large to dump: gives each point its index modulo a prime, or else
 * counts the points and halo points that do not hold that of the point they stand for. */
static void pattern(probe *p) {
  const ferry_grid_options *grid = ferry_grid_describe(p->grid_of[p->slot]);
  int64_t h = number(p->step, "check") * grid->halo, wrong = 0, nx = grid->size[0];
  int64_t ny = grid->size[1] ? grid->size[1] : 1, nz = grid->size[2] ? grid->size[2] : 1;
  int64_t hy = grid->size[1] ? h : 0, hz = grid->size[2] ? h : 0;
  for (int index = 0; index < ferry_grid_parts(p->grid_of[p->slot]); index++) {
    ferry_part part = ferry_grid_part(p->grid_of[p->slot], index);
    float *u = ferry_field_f32(p->fields[p->slot], index);
#pragma omp target teams distribute parallel for collapse(3) device(part.device) is_device_ptr(u)  \
    reduction(+ : wrong)
    for (int64_t k = -hz; k < part.size[2] + hz; k++)
      for (int64_t j = -hy; j < part.size[1] + hy; j++)
        for (int64_t i = -h; i < part.size[0] + h; i++) {
          int64_t row = (part.first[2] + k + nz) % nz * ny + (part.first[1] + j + ny) % ny;
          float value = (float)((row * nx + (part.first[0] + i + nx) % nx) % 1009);
          float *point = &u[i + j * part.stride[1] + k * part.stride[2]];
          wrong += h && *point != value;
          *point = value;
        }
  }
  p->answer = json_pack("{sf}", "wrong", ferry_job_sum(p->job, (double)wrong));
}

static void clear(probe *p) {
  for (int k = 0; k < SLOTS; k++)
    ferry_field_destroy(p->fields[k]);
  for (int k = 0; k < SLOTS; k++)
    ferry_grid_destroy(p->grids[k]);
  *p = (probe){p->job};
}

static void take_step(probe *p) {
  static const struct {
    const char *name;
    void (*take)(probe *);
  } steps[] = {{"grid", make_grid},     {"field", make_field},
               {"mark", mark},          {"dump", dump},
               {"begin", begin},        {"end", end},
               {"copy", copy},          {"array", through_array},
               {"totals", totals},      {"read", read_file},
               {"write", write_file},   {"save", checkpoint},
               {"restore", checkpoint}, {"pattern", pattern},
               {"clear", clear},        {"coordinates", coordinates},
               {"snapshot", snapshot}};
  size_t k = 0;
  while (strcmp(steps[k].name, text(p, "do")) != 0)
    k++;
  p->slot = (int)number(p->step, "slot");
  p->answer = NULL;
  p->error = (ferry_error){0};
  steps[k].take(p);
  json_t *answer = p->answer ? p->answer : json_object();
  if (!ferry_job_agree(p->job, &p->error))
    json_object_set_new(answer, "error", json_pack("[is]", p->error.status, p->error.message));
  if (ferry_job_rank(p->job) == 0) {
    json_dumpf(answer, stdout, 0);
    putchar('\n');
  }
  json_decref(answer);
}

int main(int argc, char **argv) {
  const char *path = NULL;
  const ferry_option options[] = {{"STEPS", "FILE", "a list of objects", .text = &path}, {0}};
  ferry_program program = {.name = "grid-probe", .options = options};
  ferry_job *job;
  ferry_error error = {0};
  if (ferry_job_start(&job, &program, argc, argv, &error)) {
    json_t *steps = json_load_file(path, 0, NULL);
    probe p = {job};
    for (size_t k = 0; (p.step = json_array_get(steps, k)); k++)
      take_step(&p);
    clear(&p);
    json_decref(steps);
  }
  return ferry_job_finish(job, &error);
}
