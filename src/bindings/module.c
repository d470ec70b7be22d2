/* With a stencil's file and ./stencil's options, this makes the shared library that Python loads.
 * The link has --wrap=ferry_job_start, so the options are parsed here, for a job that is running.
 */
#include "session.h"

#include "run/stencil_main/program.h"

#include <stdlib.h>

typedef struct {
  ferry_job *job; /* first, so that its address leads back here */
  char *text;     /* unless NULL, the options are only described */
  size_t room, length;
} request;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's name
bool __wrap_ferry_job_start(ferry_job **job, const ferry_program *program, int argc, char **argv,
                            ferry_error *error);

bool __wrap_ferry_job_start(ferry_job **job, const ferry_program *program, int argc, char **argv,
                            ferry_error *error) {
  request *r = (request *)job;
  if (r->text) {
    r->length = ferry_describe_declarations(&stencil, program->options, r->text, r->room);
    return false;
  }
  ferry_session_parse(program->options, argc, argv, error);
  return ferry_job_agree(r->job, error);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

size_t ferry_module_describe(char *text, size_t room) {
  request r = {.text = text, .room = room};
  ferry_stencil_start_job(&r.job, &(stencil_settings){0}, 1, (char *[]){"stencil", NULL},
                          &(ferry_error){0});
  return r.length;
}

ferry_session *ferry_module_open(const ferry_job *job, int count, char **words,
                                 ferry_error *error) {
  request r = {.job = (ferry_job *)job};
  stencil_settings *settings = calloc(1, sizeof *settings);
  if (!settings)
    ferry_error_set(error, FERRY_CANNOT_RUN, "out of memory.");
  if (ferry_job_agree(job, error) && settings &&
      ferry_stencil_start_job(&r.job, settings, count, words, error))
    return ferry_session_open(job, &stencil, &settings->simulation, settings, error);
  free(settings);
  return NULL;
}
