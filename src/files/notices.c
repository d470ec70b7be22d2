/* What a user should know of an input, though it can be read. A file has no job, so it keeps its
 * notice for one: the program's, or in a guest the job that first uses it. */
#include "state.h"

#include "base/hash.h"
#include "job/job.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { REMEMBERED = 64 };

typedef struct {
  const ferry_job *job;
  _Atomic uint64_t digests[REMEMBERED];
} given_notices;

static const ferry_job *_Atomic program_job; /* a process is one program */

static void forget_job(void *state) {
  const ferry_job *ending = ((given_notices *)state)->job;
  atomic_compare_exchange_strong(&program_job, &ending, NULL);
}

static const ferry_attachment_kind notices = {sizeof(given_notices), forget_job};

void ferry_array_note(ferry_array_file *file, const char *format, ...) {
  size_t used = strlen(file->notice), room = sizeof file->notice - used;
  va_list arguments;
  va_start(arguments, format);
  if (room > 1 && vsnprintf(file->notice + used + 1, room - 1, format, arguments) < (int)room - 1)
    file->notice[used] = ' ';
  va_end(arguments);
}

bool ferry_is_news(const ferry_job *job, const char *text) {
  if (!ferry_job_speaks(job))
    return false;
  uint64_t digest = 0;
  for (int k = 0; text[k]; k++)
    digest += ferry_hash_at(k, (unsigned char)text[k]);
  given_notices *given = ferry_job_attach(job, &notices, &(ferry_error){0});
  return !given || atomic_exchange(&given->digests[digest % REMEMBERED], digest) != digest;
}

const ferry_job *ferry_program_job(void) {
  return program_job;
}

void ferry_files_serve_program(const ferry_job *job) {
  given_notices *given = ferry_job_attach(job, &notices, &(ferry_error){0});
  if (given)
    program_job = given->job = job;
  ferry_remove_drafts_on_interrupt();
}
