/* Exported for the Python package: a simulation by names and plain numbers, so that Python mirrors
 * none of its structs or limits. Each rank has one device. Lists run x first.
 *
 * Functions that take a session or a job, and an error, are collective. Those that describe write
 * JSON, and return its length, which may be more than there was room for. */
#ifndef BINDINGS_SESSION_H
#define BINDINGS_SESSION_H

#include "ferry/simulation.h"

FERRY_API_BEGIN

typedef struct ferry_session ferry_session;

/* Memory on a device. Strides are in values, and a missing axis has size 1. */
typedef struct {
  void *values;
  ferry_type type;
  int64_t size[3], stride[3];
} ferry_strided;

/* module.c, which is linked with a stencil's file and ./stencil's options. */

size_t ferry_module_describe(char *text, size_t room);

/* The words are ./stencil's, and must outlast the session. */
ferry_session *ferry_module_open(const ferry_job *job, int count, char **words, ferry_error *error);

/* describe.c */

size_t ferry_describe_build(char *text, size_t room);
size_t ferry_describe_declarations(const ferry_stencil *stencil, const ferry_option *options,
                                   char *text, size_t room);
size_t ferry_session_describe(const ferry_session *session, char *text, size_t room);

/* session.c */

/* Spreads an error, and refuses ranks whose digests of their next call differ. */
bool ferry_session_agree(const ferry_job *job, uint64_t digest, ferry_error *error);

bool ferry_session_parse(const ferry_option *options, int count, char **words, ferry_error *error);

/* It frees `settings`, which hold the options, when it is closed or has failed. */
ferry_session *ferry_session_open(const ferry_job *job, const ferry_stencil *stencil,
                                  const ferry_simulation_options *options, void *settings,
                                  ferry_error *error);
void ferry_session_close(ferry_session *session);
ferry_simulation *ferry_session_simulation(const ferry_session *session);
int64_t ferry_session_step(const ferry_session *session);

/* A stretch of steps. The first is not collective. The second takes a batch, and returns whether
 * more are to come. The last leaves each `viewed` field where it was at the start, and returns the
 * run's ending. */
void ferry_session_begin_steps(ferry_session *session, int64_t steps, double until);
bool ferry_session_take_steps(ferry_session *session, ferry_error *error);
int ferry_session_end_steps(ferry_session *session, const bool *viewed, ferry_error *error);

ferry_strided ferry_session_field(const ferry_session *session, int field);

/* These two are not collective, and their values are on the session's device. The first is for a
 * regional field, which has no view. */
bool ferry_session_copy_field(const ferry_session *session, int field, const ferry_strided *values,
                              bool to_field, ferry_error *error);
bool ferry_session_is_finite(const ferry_session *session, const ferry_strided *values);

/* Just before the close: gives up the field's memory, for ferry_device_free. */
void *ferry_session_release_field(ferry_session *session, int field);

bool ferry_session_totals(ferry_session *session, double *totals, ferry_error *error);
bool ferry_session_write(ferry_session *session, int field, int count, const char *path,
                         bool is_picture, ferry_error *error);

/* Not collective. Converts the values, and waits. */
bool ferry_strided_copy(const ferry_device *device, const ferry_strided *to,
                        const ferry_strided *from, ferry_error *error);

FERRY_API_END

struct ferry_session {
  const ferry_job *job;
  const ferry_stencil *stencil;
  const ferry_simulation_options *options;
  void *settings;
  ferry_simulation *simulation;
  ferry_stepper *stepper;
  ferry_simulation_stretch stretch;
  void *homes[]; /* of the fields, at the start of the stretch */
};

#endif
