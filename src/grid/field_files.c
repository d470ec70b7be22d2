/* Fields in array files and pictures. Every rank reads or writes its own subdomain. */
#include "grid.h"

#include "files/files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void ferry_box_ranges(ferry_box box, int axes, ferry_range *ranges) {
  for (int a = 0; a < axes; a++)
    ranges[axes - 1 - a] = (ferry_range){box.low[a], box_size(box, a)};
}

bool ferry_shapes_match(const ferry_shape *a, const ferry_shape *b) {
  return a->axes == b->axes && memcmp(a->size, b->size, (size_t)a->axes * sizeof *a->size) == 0;
}

typedef struct {
  const ferry_field *field;
  ferry_array_file *file, *original;
  ferry_type type; /* of the bands */
  grid_picture picture;
  bool is_stacked; /* the file has several fields along its first axis, */
  int component;   /* and this is that one */
  char array[128]; /* their name without the index */
} field_file;

static void band_ranges(const field_file *f, ferry_box band, ferry_range ranges[1 + AXES]) {
  ranges[0] = (ferry_range){f->component, 1};
  ferry_box_ranges(band, f->field->grid->axes, ranges + f->is_stacked);
}

static void read_band(void *context, ferry_box band, void *values, ferry_error *error) {
  const field_file *f = context;
  ferry_range ranges[1 + AXES];
  band_ranges(f, band, ranges);
  ferry_array_read_box(f->file, ranges, f->type, values, error);
}

ferry_array_file *ferry_open_field_file(const char *path, int axes, int components,
                                        const ferry_coordinates *inputs, bool as_stored,
                                        ferry_error *error) {
  ferry_grid_input input = {error->status ? NULL : ferry_array_open(path, error),
                            axes,
                            {0, 1, 2},
                            .is_stacked = components > 1};
  if (input.file)
    ferry_array_squeeze(input.file, input.is_stacked + axes);
  if (!input.file || as_stored || ferry_coordinates_align(inputs, &input, error))
    return input.file;
  ferry_array_close(input.file);
  return NULL;
}

bool ferry_field_read_component(ferry_field *field, const ferry_array_file *file, int component,
                                int count, ferry_error *error) {
  static const char *const orders[] = {"nx,", "ny, nx", "nz, ny, nx"};
  ferry_shape shape = ferry_stack_shape(field->grid, count);
  if (file && !ferry_shapes_match(ferry_array_shape(file), &shape))
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "%s has shape %s, but the grid has %s, which is (%s%s).",
                    ferry_array_path(file), ferry_describe_shape(ferry_array_shape(file)).text,
                    ferry_describe_shape(&shape).text, count > 1 ? "components, " : "",
                    orders[field->grid->axes - 1]);
  if (file)
    ferry_array_give_notice(field->grid->job, file);
  field_file f = {field, (ferry_array_file *)file, .type = real_type_for(field->type),
                  .is_stacked = count > 1, .component = component};
  return ferry_field_fill(field, f.type, read_band, &f, error);
}

bool ferry_field_read_from(ferry_field *field, const ferry_array_file *file, ferry_error *error) {
  return ferry_field_read_component(field, file, 0, 1, error);
}

bool ferry_field_read(ferry_field *field, const char *path, ferry_error *error) {
  if (!ferry_field_exists(field, error))
    return false;
  ferry_array_file *file =
      ferry_open_field_file(path, field->grid->axes, 1, field->grid->inputs, false, error);
  ferry_field_read_from(field, file, error);
  ferry_array_close(file);
  return !error->status;
}

static void restore_digits(const field_file *f, ferry_box band, const ferry_range *ranges,
                           double *values, ferry_error *error) {
  double *given = ferry_allocate(box_points(band), sizeof *given, error);
  if (given && ferry_array_read_box(f->original, ranges, FERRY_F64, given, error))
    for (int64_t k = 0; k < box_points(band); k++)
      values[k] = (float)given[k] == values[k] ? given[k] : values[k];
  free(given);
}

/* Collective. NULL unless it is an array of the field's shape, with more digits. */
static ferry_array_file *open_original(const ferry_field *field, const char *path, int stacked) {
  if (!path || field->type == FERRY_F64)
    return NULL;
  ferry_shape shape = ferry_stack_shape(field->grid, stacked);
  ferry_array_file *file = ferry_open_field_file(path, field->grid->axes, stacked,
                                                 field->grid->inputs, false, &(ferry_error){0});
  bool has_more = file && ferry_shapes_match(ferry_array_shape(file), &shape) &&
                  !ferry_array_fits(file, FERRY_F32);
  if (ferry_job_max(field->grid->job, !has_more) == 0)
    return file;
  ferry_array_close(file);
  return NULL;
}

static void write_band(void *context, ferry_box band, void *values, ferry_error *error) {
  field_file *f = context;
  ferry_range ranges[1 + AXES];
  band_ranges(f, band, ranges);
  if (f->original)
    restore_digits(f, band, ranges, values, error);
  if (f->file)
    ferry_array_write_box(f->file, ranges, values, error);
  if (f->picture.means)
    ferry_picture_add(&f->picture, band, f->type, values);
}

/* Collective. */
static bool draft_picture(field_file *f, ferry_picture *picture, ferry_draft *draft,
                          ferry_error *error) {
  const ferry_job *job = f->field->grid->job;
  size_t bytes = 0;
  void *encoded = ferry_picture_encode(&f->picture, job, picture, &bytes, error);
  if (encoded && !error->status)
    ferry_draft_write(draft, picture->path, encoded, (int64_t)bytes, error);
  free(encoded);
  return ferry_job_agree(job, error);
}

/* Collective. */
static bool write_fields(field_file *f, const ferry_field_output *output, ferry_error *error) {
  const char *names[FERRY_MOST_FIELDS];
  for (int k = 0; k < output->count; k++)
    names[k] = output->fields[k]->name;
  if (f->is_stacked && names[0]) {
    snprintf(f->array, sizeof f->array, "%.*s", (int)strcspn(names[0], "["), names[0]);
    names[0] = f->array;
  }
  if (output->path)
    f->file = ferry_grid_create_file(f->field->grid, output->path, f->type, names, output->count,
                                     output->when, error);
  bool whole = ferry_field_visit(f->field, f->type, write_band, f, error);
  for (int k = 1; whole && k < output->count; k++) {
    field_file next = {
        output->fields[k],           f->file,       f->is_stacked ? f->original : NULL, f->type,
        .is_stacked = f->is_stacked, .component = k};
    if (!f->is_stacked)
      ferry_array_next_field(f->file);
    whole = ferry_field_visit(next.field, next.type, write_band, &next, error);
  }
  return whole;
}

bool ferry_fields_write(const ferry_field_output *output, ferry_error *error) {
  const ferry_field *field = output->fields[0];
  const char *path = output->path;
  ferry_picture *picture = output->picture;
  if (!ferry_field_exists(field, error))
    return false;
  const ferry_job *job = field->grid->job;
  field_file f = {field, .is_stacked = output->count > 1 && path && !ferry_names_vtk_image(path)};
  f.original = open_original(field, output->original, f.is_stacked ? output->count : 1);
  f.type = f.original ? FERRY_F64 : real_type_for(field->type);
  ferry_draft drawing = {0};
  bool draws = picture && picture->path;
  if (draws && ferry_picture_check(picture->path, error))
    ferry_picture_create(&f.picture, field->grid, error);

  bool whole = (path || draws) && write_fields(&f, output, error);
  ferry_array_close(f.original); /* a file that is being read cannot become its own spare */
  whole = whole && (!draws || draft_picture(&f, picture, &drawing, error)) &&
          (!path || ferry_array_commit(f.file, error));
  if (whole && draws && ferry_job_rank(job) == 0)
    ferry_draft_publish(&drawing, error);
  ferry_draft_discard(&drawing);
  free(f.picture.means);
  ferry_array_close(f.file);
  return ferry_job_agree(job, error);
}

bool ferry_field_write(const ferry_field *field, const char *path, ferry_picture *picture,
                       ferry_error *error) {
  return ferry_fields_write(&(ferry_field_output){&field, 1, path, .picture = picture}, error);
}

bool ferry_check_checkpoint_path(const char *path, ferry_error *error) {
  return !ferry_names_hdf5_output(path) ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "cannot write %s: a checkpoint is a file of its own, not HDF5. Give it a name "
                    "such as run.ckpt.",
                    path);
}

bool ferry_grid_check_outputs(const ferry_grid *grid, ferry_type type, const char *array,
                              const char *picture, const char *checkpoint, ferry_error *error) {
  if (!grid)
    return ferry_fail(error, FERRY_BAD_INPUT, "a grid is NULL.");
  ferry_shape shape = ferry_grid_shape(grid);
  if (picture && ferry_picture_check(picture, error) && ferry_job_rank(grid->job) == 0)
    ferry_check_writable(picture, 0, error);
  if (checkpoint)
    ferry_check_checkpoint_path(checkpoint, error);
  if (ferry_job_agree(grid->job, error) && array)
    ferry_array_close(ferry_grid_create_file(grid, array, type, &(const char *){NULL}, 1,
                                             (ferry_stamp){0}, error));
  return !error->status &&
         (!checkpoint || ferry_array_check_writable(grid->job, checkpoint, type, &shape, error));
}
