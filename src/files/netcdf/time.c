/* Snapshots as records along an unlimited dimension, whose coordinates are their steps. The fields
 * of one job share that. Another job gets its own, since its steps may be others. A run's time is
 * an auxiliary coordinate. */
#include "variables.h"

#include "base/base.h"
#include "job/job.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BAND_BYTES = 16 << 20 };

typedef struct {
  char path[PATH_MAX], name[NC_MAX_NAME + 1];
} last_time;

static const ferry_attachment_kind last_times = {sizeof(last_time)};

static bool is_steps(int group, int dimension) {
  nc_variable steps = ferry_nc_coordinate(group, dimension);
  return ferry_nc_is_unlimited(group, dimension) &&
         strcmp(ferry_nc_attribute(steps, "source").text, "Ferry") == 0;
}

bool ferry_nc_has_steps(nc_variable variable, int *time, size_t *records) {
  int axes, dimensions[FERRY_MOST_AXES];
  if (nc_inq_varndims(variable.group, variable.id, &axes) || axes < 1 || axes > FERRY_MOST_AXES ||
      nc_inq_vardimid(variable.group, variable.id, dimensions))
    return false;
  *time = dimensions[0];
  return !nc_inq_dimlen(variable.group, *time, records) && is_steps(variable.group, *time);
}

static ferry_name name_of_values(const char *time) {
  ferry_name name;
  snprintf(name.text, sizeof name.text, "%s" FERRY_TIME_VALUES_SUFFIX, time);
  return name;
}

static bool are_time_values(nc_variable v) {
  return strcmp(ferry_nc_attribute(v, "long_name").text, FERRY_TIME_VALUES_NAME) == 0;
}

int ferry_nc_provide_time(const ferry_array_file *file, int group, const char *variable,
                          int *time) {
  const last_time *last = ferry_job_attached(file->job, &last_times);
  if (last && ferry_is_same_file(last->path, file->disk_path) &&
      !nc_inq_dimid(group, last->name, time) && is_steps(group, *time))
    return NC_NOERR;
  char name[32] = "time";
  for (int n = 2;
       strcmp(name, variable) == 0 || !nc_inq_dimid(group, name, time) ||
       !nc_inq_varid(group, name, time) || !nc_inq_varid(group, name_of_values(name).text, time);
       n++)
    snprintf(name, sizeof name, "time_%d", n);
  nc_variable steps = {group};
  nc_redef(group);
  int status = nc_def_dim(group, name, NC_UNLIMITED, time);
  status = status ? status : nc_def_var(group, name, NC_INT64, 1, time, &steps.id);
  status = status ? status : ferry_nc_set_text(steps, "long_name", "step");
  status = status ? status : ferry_nc_set_text(steps, "axis", "T");
  status = status ? status : ferry_nc_set_text(steps, "source", "Ferry");
  return status ? status : nc_enddef(group);
}

int ferry_nc_provide_time_values(nc_variable field) {
  int time;
  char dimension[NC_MAX_NAME + 1];
  if (!ferry_nc_has_steps(field, &time, &(size_t){0}) ||
      nc_inq_dimname(field.group, time, dimension))
    return NC_EBADDIM;
  ferry_name name = name_of_values(dimension);
  nc_variable v = {field.group};
  int status = NC_NOERR;
  if (nc_inq_varid(v.group, name.text, &v.id) || !are_time_values(v)) {
    status = nc_def_var(v.group, name.text, NC_DOUBLE, 1, &time, &v.id);
    status = status ? status : nc_def_var_fill(v.group, v.id, NC_FILL, &(double){NAN});
    status = status ? status : ferry_nc_set_text(v, "long_name", FERRY_TIME_VALUES_NAME);
  }
  return status || ferry_nc_attribute(field, "coordinates").text[0]
             ? status
             : ferry_nc_set_text(field, "coordinates", name.text);
}

/* By bisection, so that a late snapshot costs what an early one does. */
int ferry_nc_find_record(int group, int time, int64_t step, size_t *record, int64_t *found) {
  nc_variable steps = ferry_nc_coordinate(group, time);
  size_t end = 0;
  int status = nc_inq_dimlen(group, time, &end);
  for (*record = 0, *found = -1; !status && *record < end;) {
    size_t middle = *record + (end - *record) / 2;
    long long there = 0;
    status = nc_get_var1_longlong(steps.group, steps.id, &middle, &there);
    if (there < step) {
      *record = middle + 1;
    } else {
      end = middle;
      *found = there;
    }
  }
  return status;
}

int ferry_nc_put_step(const ferry_array_file *file, int group, int time, size_t *record) {
  char name[NC_MAX_NAME + 1] = "";
  last_time *last = ferry_job_attach(file->job, &last_times, &(ferry_error){0});
  if (!nc_inq_dimname(group, time, name) && last) {
    snprintf(last->path, sizeof last->path, "%s", file->disk_path);
    memcpy(last->name, name, sizeof name);
  }
  nc_variable steps = ferry_nc_coordinate(group, time), times = {group};
  int status = ferry_nc_find_record(group, time, file->record_step, record, &(int64_t){0});
  if (!status)
    status = nc_put_var1_longlong(steps.group, steps.id, record, &(long long){file->record_step});
  if (!status && file->labels.when.has_time &&
      !nc_inq_varid(group, name_of_values(name).text, &times.id))
    status = nc_put_var1_double(group, times.id, record, &file->labels.when.time);
  return status;
}

void ferry_nc_band(const ferry_array_file *file, int64_t *size) {
  const ferry_shape *shape = &file->view.stored;
  int64_t room = BAND_BYTES / file->layout.element.size;
  for (int axis = shape->axes - 1; axis >= 0; axis--) {
    int64_t whole = greater(shape->size[axis], 1);
    size[axis] = groups_of(whole, groups_of(whole, room));
    room = size[axis] == whole ? room / whole : 1;
  }
}

int ferry_nc_put_values(const ferry_array_file *file, nc_variable variable, size_t record,
                        int values) {
  const ferry_shape *shape = &file->view.stored;
  int64_t size[FERRY_MOST_AXES], offset = 0;
  ferry_range whole[FERRY_MOST_AXES], band[FERRY_MOST_AXES];
  for (int axis = 0; axis < shape->axes; axis++)
    whole[axis] = (ferry_range){0, shape->size[axis]};
  ferry_nc_band(file, size);
  ferry_first_tile(shape->axes, whole, size, band);
  char *buffer = malloc((size_t)lesser(file->data_bytes, BAND_BYTES) + 1);
  int status = buffer ? NC_NOERR : NC_ENOMEM;
  for (; !status && offset < file->data_bytes; ferry_next_tile(shape->axes, whole, size, band)) {
    size_t start[FERRY_MOST_AXES + 1] = {record}, count[FERRY_MOST_AXES + 1] = {1};
    int64_t bytes = file->layout.element.size;
    for (int axis = 0; axis < shape->axes; axis++) {
      start[axis + file->is_record] = (size_t)band[axis].begin;
      count[axis + file->is_record] = (size_t)band[axis].size;
      bytes *= band[axis].size;
    }
    status = ferry_read_at(values, buffer, bytes, offset)
                 ? nc_put_vara(variable.group, variable.id, start, count, buffer)
                 : errno;
    offset += bytes;
  }
  free(buffer);
  return status;
}
