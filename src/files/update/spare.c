/* A large file is not copied for each array that is added to it. Once a draft has taken its name,
 * the old file gets the same change, and is kept as FILE.ferry-spare to be the next draft.
 *
 * A spare is valid if it has the file's size, and the file's time of change less AGE. No write
 * leaves that time, so a spare that a kill has cut short is not valid. Nor is it once another
 * program has changed the file. */
#include "update.h"

#include "job/job.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { AGE = 100000 }; /* seconds */
enum { QUICKLY_COPIED_BYTES = 16 << 20, COPIES_WORTH_A_JOB = 4 };

typedef struct spare {
  struct spare *next;
  int64_t added_bytes; /* by this job */
  ferry_name name;
} spare;

/* It outlasts a job that added little to a large file, so that a series of such jobs costs what its
 * bytes cost. Where times are whole seconds, a later change to the file could go unseen. */
static void release_spares(void *first) {
  for (spare *s = *(spare **)first, *next; s; s = next) {
    struct stat status;
    ferry_forget_draft(s->name.text);
    if (stat(s->name.text, &status) == 0 &&
        (status.st_size < QUICKLY_COPIED_BYTES + COPIES_WORTH_A_JOB * s->added_bytes ||
         !status.st_mtim.tv_nsec))
      unlink(s->name.text);
    next = s->next;
    free(s);
  }
}

static const ferry_attachment_kind spares = {sizeof(spare *), release_spares};

static spare *entry_of(const ferry_job *job, const ferry_name *name) {
  spare **link = ferry_job_attach(job, &spares, &(ferry_error){0});
  while (link && *link && strcmp((*link)->name.text, name->text) != 0)
    link = &(*link)->next;
  if (link && !*link && (*link = calloc(1, sizeof **link))) {
    (*link)->name = *name;
    ferry_watch_draft(name->text);
  }
  return link ? *link : NULL;
}

ferry_name ferry_spare_name(const char *path) {
  ferry_name name;
  snprintf(name.text, sizeof name.text, "%s.ferry-spare", path);
  return name;
}

/* A reader, or a hard link such as a backup's, must go on seeing the old contents. */
static bool is_ours_alone(int descriptor, struct stat *status) {
  return fstat(descriptor, status) == 0 && status->st_nlink == 1 &&
         flock(descriptor, LOCK_EX | LOCK_NB) == 0;
}

bool ferry_spare_take(const original *old, const ferry_draft *draft) {
  ferry_name name = ferry_spare_name(old->path);
  struct stat status;
  int descriptor = open(name.text, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
  bool taken = descriptor >= 0 && is_ours_alone(descriptor, &status) &&
               status.st_uid == geteuid() && status.st_size == old->status.st_size &&
               status.st_mtim.tv_sec == old->status.st_mtim.tv_sec - AGE &&
               status.st_mtim.tv_nsec == old->status.st_mtim.tv_nsec &&
               fchmod(descriptor, old->status.st_mode & 0777) == 0 &&
               rename(name.text, draft->draft_path) == 0;
  if (descriptor >= 0)
    close(descriptor);
  unlink(name.text);
  return taken;
}

bool ferry_spare_link(const original *old) {
  return link(old->path, ferry_spare_name(old->path).text) == 0;
}

bool ferry_spare_is_free(const original *old, const ferry_array_file *file) {
  ferry_name name = ferry_spare_name(old->path);
  spare *entry = entry_of(file->job, &name);
  if (entry)
    entry->added_bytes += file->data_bytes;
  return entry && is_ours_alone(old->descriptor, &(struct stat){0}) &&
         flock(old->descriptor, LOCK_UN) == 0; /* the library takes its own */
}

void ferry_spare_settle(const original *old, const struct stat *equal) {
  struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}};
  if (equal)
    times[1] = (struct timespec){equal->st_mtim.tv_sec - AGE, equal->st_mtim.tv_nsec};
  if (!equal || futimens(old->descriptor, times) != 0)
    unlink(ferry_spare_name(old->path).text);
}
