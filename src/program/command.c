#include "program.h"

#include "job/job.h"

static const ferry_attachment_kind command_kind = {sizeof(ferry_command)};

const ferry_command *ferry_job_command(const ferry_job *job) {
  static const ferry_command none = {.name = "ferry"};
  const ferry_command *command = ferry_job_attached(job, &command_kind);
  return command ? command : &none;
}

bool ferry_job_keep_command(const ferry_job *job, const ferry_command *command,
                            ferry_error *error) {
  ferry_command *kept = ferry_job_attach(job, &command_kind, error);
  if (kept)
    *kept = *command;
  return kept != NULL;
}
