/* What Python asks about, as JSON. */
#include "session.h"

#include "base/config.h"
#include "job/job.h"
#include "program/program.h"

#include <jansson.h>
#include <omp.h>

static size_t dump(json_t *value, char *text, size_t room) {
  size_t length = json_dumpb(value, text, room, JSON_COMPACT);
  json_decref(value);
  return length;
}

size_t ferry_describe_build(char *text, size_t room) {
  char mpi[128];
  ferry_mpi_name(mpi, sizeof mpi);
  json_t *libraries = json_pack("{sb sb sb sb sb sb sb}", "hwloc", HAVE_HWLOC, "libpng",
                                HAVE_LIBPNG, "HDF5", HAVE_HDF5, "netCDF", HAVE_NETCDF, "libtiff",
                                HAVE_LIBTIFF, "libzip", HAVE_LIBZIP, "FFTW", HAVE_FFTW);
  return dump(json_pack("{ss ss ss ss si so}", "version", PACKAGE_VERSION, "backend", FERRY_BACKEND,
                        "architectures", FERRY_GPU_ARCH, "mpi", mpi, "devices",
                        FERRY_OFFLOAD ? omp_get_num_devices() : 0, "libraries", libraries),
              text, room);
}

size_t ferry_describe_declarations(const ferry_stencil *stencil, const ferry_option *options,
                                   char *text, size_t room) {
  json_t *fields = json_array(), *parameters = json_array(), *totals = json_array();
  json_t *list = json_array();
  for (const ferry_stencil_field *f = stencil->fields; f < stencil->fields + stencil->field_count;
       f++)
    json_array_append_new(fields,
                          json_pack("{ss ss sb sb sb}", "name", f->name, "array", f->array,
                                    "is_temporary", f->role == FERRY_TEMPORARY, "is_regional",
                                    f->role == FERRY_REGIONAL, "is_mask", f->is_mask));
  for (int k = 0; k < stencil->parameter_count; k++)
    json_array_append_new(parameters, json_pack("{ss sb}", "name", stencil->parameters[k].name,
                                                "is_integer", stencil->parameters[k].is_integer));
  for (int k = 0; k < stencil->total_count; k++)
    json_array_append_new(totals, json_string(stencil->totals[k]));
  for (const ferry_option *o = options; o->name; o++)
    json_array_append_new(list, json_pack("{ss ss? ss? sb}", "name", o->name, "alias", o->alias,
                                          "value", o->placeholder, "is_flag", o->flag != NULL));
  return dump(json_pack("{si so so so so}", "axes", stencil->axes, "fields", fields, "parameters",
                        parameters, "totals", totals, "options", list),
              text, room);
}

static json_t *three(const int64_t *values) {
  return json_pack("[III]", (json_int_t)values[0], (json_int_t)values[1], (json_int_t)values[2]);
}

size_t ferry_session_describe(const ferry_session *session, char *text, size_t room) {
  const ferry_stepper_facts *facts = ferry_stepper_describe(session->stepper);
  const ferry_grid_options *grid = ferry_grid_describe(facts->grid);
  json_t *report =
      json_pack("{ss si ss ss sb sf sf sf}", "kernel", facts->kernel, "fuse", facts->fused, "queue",
                ferry_job_queue_name(session->job), "halo", ferry_halo_path_name(grid->path),
                "verified", facts->checked_points > 0, "seconds", facts->seconds, "halo_seconds",
                facts->halo_seconds, "check_seconds", facts->check_seconds);
  return dump(json_pack("{so so so sI sf si so so}", "size", three(grid->size), "low",
                        three(grid->share->low), "high", three(grid->share->high), "last_step",
                        (json_int_t)session->options->steps, "last_time", session->options->until,
                        "probes", ferry_simulation_probe_count(session->simulation), "report",
                        report, "time",
                        session->stencil->time ? json_real(facts->time) : json_null()),
              text, room);
}
