/* Puts a variable, or one record of it, into a netCDF file. A plain variable of netCDF-4 is
 * contiguous, so all ranks fill it at once. Rank 0 hands the library the values of any other. */
#include "variables.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* What the file has under the output's name. */
typedef struct {
  bool exists, is_ferrys, is_classic;
  bool fits;          /* it stays, and gets the new values */
  size_t records;     /* along a time of any writer's */
  size_t later_steps; /* if not 0, the records from this one less 1 on have other steps */
} earlier_variable;

static bool has_layout(const ferry_array_file *file, nc_variable v, const int *dimensions,
                       int axes) {
  nc_type type;
  bool fits = axes == file->view.stored.axes + file->is_record &&
              !nc_inq_vartype(v.group, v.id, &type) && type == ferry_nc_type(file->layout.element);
  for (int k = file->is_record; fits && k < axes; k++) {
    ferry_axis axis = ferry_output_axis(file, k - file->is_record);
    fits = ferry_nc_describes(v.group, dimensions[k], &axis);
  }
  return fits;
}

/* Release 0.2.0 wrote no `source`, but a field's origin and spacing, or else these dimensions. */
static bool is_ferrys(nc_variable v, const int *dimensions, int axes) {
  char first[NC_MAX_NAME + 1] = "";
  if (axes > 0)
    nc_inq_dimname(v.group, dimensions[0], first);
  return strcmp(ferry_nc_attribute(v, "source").text, "Ferry") == 0 ||
         (ferry_nc_attribute(v, "origin").count > 0 &&
          ferry_nc_attribute(v, "spacing").count > 0) ||
         (strncmp(first, "dim0", 4) == 0 && !nc_inq_varnatts(v.group, v.id, &axes) && axes == 0);
}

static void survey_variable(const ferry_array_file *file, nc_variable v, earlier_variable *old) {
  int axes, dimensions[FERRY_MOST_AXES], time;
  old->exists = true;
  if (nc_inq_varndims(v.group, v.id, &axes) || axes > FERRY_MOST_AXES ||
      nc_inq_vardimid(v.group, v.id, dimensions))
    return;
  char first[NC_MAX_NAME + 1] = "";
  if (axes > 0 && !nc_inq_dimname(v.group, dimensions[0], first) && ferry_names_time(first))
    nc_inq_dimlen(v.group, dimensions[0], &old->records);
  old->is_ferrys = is_ferrys(v, dimensions, axes);
  bool has_steps = ferry_nc_has_steps(v, &time, &(size_t){0});
  old->fits = old->is_ferrys && (file->is_record ? has_steps : old->is_classic) &&
              has_layout(file, v, dimensions, axes);
  size_t record;
  int64_t found;
  if (old->fits && has_steps &&
      !ferry_nc_find_record(v.group, time, file->record_step, &record, &found) &&
      found > file->record_step)
    old->later_steps = record + 1;
}

static bool judge(const ferry_array_file *file, const earlier_variable *old, ferry_error *error) {
  const char *name = file->dataset_name + (*file->dataset_name == '/');
  if (old->exists && !old->is_ferrys && file->name_is_default)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "cannot write %s: it has a variable %s that Ferry did not write. Name "
                      "another, as in %s:/result, or %s:/%s to replace that one.",
                      file->disk_path, name, file->disk_path, file->disk_path, name);
  if (old->is_classic && (file->is_record || (old->exists && !old->fits)))
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "cannot write %s: a netCDF-3 file can %s. Name another file or variable, or "
                      "convert it with nccopy -k nc4.",
                      file->path, file->is_record ? "take no snapshots" : "give up no variable");
  if (old->fits || old->records <= 1)
    return true;
  return ferry_fail(
      error, FERRY_BAD_INPUT,
      "cannot write %s: %s has %zu records in time, which this array would replace%s. "
      "Name another file or variable.",
      file->disk_path, name, old->records,
      file->is_record && old->is_ferrys ? ", since its grid, slice or type differs" : "");
}

static bool survey(const ferry_array_file *file, const char *path, earlier_variable *old,
                   ferry_error *error) {
  int root;
  char last[NC_MAX_NAME + 1];
  nc_variable v;
  *old = (earlier_variable){.is_classic = !ferry_format_at(path)->is_hdf5};
  if (!ferry_nc_check_classic(path, error) ||
      !ferry_nc_check(ferry_nc_open(path, NC_NOWRITE, &root), "add to", file->disk_path, error))
    return false;
  if (!ferry_nc_group_of(root, file->dataset_name, false, &v.group, last)) {
    if (!nc_inq_dimid(v.group, last, &v.id) || ferry_nc_find_group(v.group, last, &v.id) || !*last)
      ferry_error_set(error, FERRY_BAD_INPUT,
                      "cannot write %s: that is a group or a dimension. Name another variable.",
                      file->path);
    else if (!nc_inq_varid(v.group, last, &v.id))
      survey_variable(file, v, old);
  }
  nc_close(root);
  return !error->status && judge(file, old, error);
}

static bool check_variable(const ferry_array_file *file, ferry_error *error) {
  ferry_hdf5_enter();
  bool may = survey(file, file->disk_path, &(earlier_variable){0}, error);
  ferry_hdf5_leave();
  return may;
}

static int set_labels(const ferry_array_file *file, nc_variable v, bool is_classic) {
  double origin[3], spacing[3];
  size_t axes = (size_t)ferry_output_places(file, origin, spacing);
  int status = nc_put_att_double(v.group, v.id, "origin", NC_DOUBLE, axes, origin);
  status = status ? status : nc_put_att_double(v.group, v.id, "spacing", NC_DOUBLE, axes, spacing);
  const ferry_stamp *when = &file->labels.when;
  if (status || file->is_record || !when->has_step)
    return status;
  status = nc_put_att_longlong(v.group, v.id, "step", is_classic ? NC_DOUBLE : NC_INT64, 1,
                               &(long long){when->step});
  if (!when->has_time) /* the field that this replaces may have had one */
    nc_del_att(v.group, v.id, "time");
  else if (!status)
    status = nc_put_att_double(v.group, v.id, "time", NC_DOUBLE, 1, &when->time);
  return status;
}

/* A field that lacks a record of its file's time shows NaN there. */
static int set_storage(const ferry_array_file *file, nc_variable v) {
  if (!file->is_record)
    return nc_def_var_fill(v.group, v.id, NC_NOFILL, NULL);
  int64_t band[FERRY_MOST_AXES];
  size_t chunk[FERRY_MOST_AXES + 1] = {1};
  ferry_nc_band(file, band);
  for (int axis = 0; axis < file->view.stored.axes; axis++)
    chunk[axis + 1] = (size_t)band[axis];
  int status = nc_def_var_chunking(v.group, v.id, NC_CHUNKED, chunk);
  return status || file->layout.element.kind != 'f'
             ? status
             : nc_put_att_double(v.group, v.id, "_FillValue", ferry_nc_type(file->layout.element),
                                 1, &(double){NAN});
}

static int define(const ferry_array_file *file, const char *name, bool is_classic, nc_variable *v) {
  int axes = file->view.stored.axes + file->is_record, dimensions[FERRY_MOST_AXES + 1];
  int status = file->is_record ? ferry_nc_provide_time(file, v->group, name, dimensions) : NC_NOERR;
  for (int k = file->is_record; k < axes && !status; k++) {
    ferry_axis axis = ferry_output_axis(file, k - file->is_record);
    status = ferry_nc_provide_dimension(v->group, &axis, name, &dimensions[k]);
  }
  nc_type type = ferry_nc_type(file->layout.element);
  nc_redef(v->group);
  status = status ? status : nc_def_var(v->group, name, type, axes, dimensions, &v->id);
  status = status || is_classic ? status : set_storage(file, *v);
  return status ? status : ferry_nc_set_text(*v, "source", "Ferry");
}

static int put(const ferry_array_file *file, nc_variable v, bool is_classic, int values) {
  size_t record = 0;
  int time;
  if (!file->is_record && !is_classic) /* the first value makes the library find room for all */
    return file->data_bytes
               ? nc_put_var1(v.group, v.id, (size_t[FERRY_MOST_AXES]){0}, &(int64_t){0})
               : NC_NOERR;
  if (values < 0)
    return NC_NOERR;
  int status = NC_NOERR;
  if (file->is_record && ferry_nc_has_steps(v, &time, &record))
    status = ferry_nc_put_step(file, v.group, time, &record);
  return status ? status : ferry_nc_put_values(file, v, record, values);
}

static int write_variable(const ferry_array_file *file, int root, const earlier_variable *old,
                          int values) {
  char name[NC_MAX_NAME + 1];
  nc_variable v;
  int status = ferry_nc_group_of(root, file->dataset_name, true, &v.group, name);
  if (!status)
    status =
        old->fits ? nc_inq_varid(v.group, name, &v.id) : define(file, name, old->is_classic, &v);
  nc_redef(root);
  if (!status && file->is_field && !(old->fits && file->is_record))
    status = set_labels(file, v, old->is_classic);
  if (!status && file->is_record && file->labels.when.has_time)
    status = ferry_nc_provide_time_values(v);
  status = status ? status : nc_enddef(root);
  return status ? status : put(file, v, old->is_classic, values);
}

static bool refuse_status(const ferry_array_file *file, int status, ferry_error *error) {
  if (status <= 0 && status != NC_EHDFERR)
    return ferry_nc_check(status, "write", file->path, error);
  return ferry_fail(error, FERRY_CANNOT_RUN,
                    "cannot write %s. netCDF says: %s. Any earlier file is unchanged. Is the disk "
                    "full? If it has no locks, set HDF5_USE_FILE_LOCKING=FALSE.",
                    file->path, nc_strerror(status));
}

/* netCDF 4.9.0 crashes if HDF5 cannot close the file, so the last reference to that is held here.
 */
static int close_copy(int root, const char *path) {
  hid_t container = ferry_hdf5_hold(path);
  int status = nc_close(root);
  if (container >= 0 && H5Fclose(container) < 0)
    status = NC_EHDFERR;
  if (status == NC_EHDFERR)
    ferry_hdf5_close_failed();
  return status;
}

/* netCDF can neither remove a variable nor shorten one. */
static bool make_way(const ferry_array_file *file, const char *path, earlier_variable *old,
                     ferry_error *error) {
  if (!survey(file, path, old, error))
    return false;
  old->fits &= old->later_steps != 1;
  return !old->exists || (old->fits && !old->later_steps) ||
         ferry_hdf5_cut(file, path, old->fits ? (int64_t)old->later_steps - 1 : 0, error);
}

static int64_t add_variable(const ferry_array_file *file, const char *path, bool is_new, int values,
                            ferry_error *error) {
  earlier_variable old = {0};
  int root;
  ferry_hdf5_enter();
  if (is_new || make_way(file, path, &old, error)) {
    int status = is_new ? ferry_nc_create(path, &root) : ferry_nc_open(path, NC_WRITE, &root);
    if (!status) {
      status = write_variable(file, root, &old, values);
      int closed = close_copy(root, path);
      status = status ? status : closed;
    }
    refuse_status(file, status, error);
  }
  ferry_hdf5_leave();
  return error->status || file->is_record || old.is_classic ? -1
                                                            : ferry_hdf5_offset(file, path, error);
}

/* Records go from the first of the steps on. */
static bool remove_variables(const ferry_array_file *file, const char *path, const int64_t *steps,
                             int64_t count, ferry_error *error) {
  if (!file->is_record)
    return ferry_hdf5_remove(file, path, steps, count, error);
  int root, time;
  size_t record = 0;
  char name[NC_MAX_NAME + 1];
  nc_variable v;
  ferry_hdf5_enter();
  int status = ferry_nc_open(path, NC_NOWRITE, &root);
  if (!status) {
    bool has_steps = !ferry_nc_group_of(root, file->dataset_name, false, &v.group, name) &&
                     !nc_inq_varid(v.group, name, &v.id) && ferry_nc_has_steps(v, &time, &record);
    status = has_steps ? ferry_nc_find_record(v.group, time, steps ? steps[0] : file->record_step,
                                              &record, &(int64_t){0})
                       : NC_ENOTVAR;
    nc_close(root);
  }
  ferry_hdf5_leave();
  return ferry_nc_check(status, "remove", file->path, error) &&
         ferry_hdf5_cut(file, path, (int64_t)record, error);
}

const ferry_writer ferry_netcdf_writer = {check_variable, add_variable, remove_variables};
