#include "state.h"

#include "base/base.h"
#include "ferry/timer.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { MOST_LINKS = 40, LONGEST_STEM = 200 };

bool ferry_write_failed(const char *path, ferry_error *error) {
  return ferry_fail(error, FERRY_CANNOT_RUN, "cannot write %s: %s. Any earlier file is unchanged.",
                    path, strerror(errno));
}

static bool join(char *result, const char *folder, const char *name) {
  errno = ENAMETOOLONG;
  return snprintf(result, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

bool ferry_resolve(const char *path, char *result) {
  char pending[PATH_MAX], copy[PATH_MAX], folder[PATH_MAX];
  errno = ENAMETOOLONG;
  if (snprintf(pending, sizeof pending, "%s", path) >= PATH_MAX)
    return false;
  for (int links = 0; links < MOST_LINKS; links++) {
    memcpy(copy, pending, sizeof copy);
    if (!realpath(dirname(copy), folder) || !join(result, folder, basename(pending)))
      return false;
    ssize_t length = readlink(result, copy, sizeof copy - 1);
    if (length < 0)
      return true;
    copy[length] = '\0';
    if (!join(pending, copy[0] == '/' ? "" : folder, copy))
      return false;
  }
  errno = ELOOP;
  return false;
}

bool ferry_is_same_file(const char *first, const char *second) {
  char one[PATH_MAX], other[PATH_MAX];
  struct stat a, b;
  if (!first || !second)
    return false;
  if (stat(first, &a) == 0 && stat(second, &b) == 0)
    return ferry_is_same_inode(&a, &b);
  return ferry_resolve(first, one) && ferry_resolve(second, other) && strcmp(one, other) == 0;
}

static bool check_room(int descriptor, const char *path, int64_t bytes, ferry_error *error) {
  struct statvfs disk;
  struct rlimit limit;
  if (fstatvfs(descriptor, &disk) == 0 && disk.f_blocks > 0) {
    double room = (double)(geteuid() ? disk.f_bavail : disk.f_bfree) * (double)disk.f_frsize;
    if (room < (double)bytes)
      return ferry_fail(error, FERRY_CANNOT_RUN,
                        "cannot write %s: it needs %s, and its disk has %s free.", path,
                        ferry_bytes_text((double)bytes).text, ferry_bytes_text(room).text);
  }
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < (rlim_t)bytes)
    return ferry_fail(
        error, FERRY_CANNOT_RUN, "cannot write %s: it needs %s, and `ulimit -f` allows %s.", path,
        ferry_bytes_text((double)bytes).text, ferry_bytes_text((double)limit.rlim_cur).text);
  return true;
}

/* Not mkstemp, whose files ignore the umask. */
static int open_new_draft(ferry_draft *draft) {
  int folder = (int)(strrchr(draft->path, '/') + 1 - draft->path), descriptor = -1;
  ferry_defer_interrupts();
  errno = EEXIST;
  for (unsigned attempt = 0; attempt < 100 && descriptor < 0 && errno == EEXIST; attempt++) {
    unsigned tag = ((unsigned)(uint64_t)(1e6 * ferry_now()) + attempt) % 0x1000000;
    errno = ENAMETOOLONG;
    if (snprintf(draft->draft_path, PATH_MAX, "%.*s.partial-%06x", folder + LONGEST_STEM,
                 draft->path, tag) < PATH_MAX)
      descriptor = open(draft->draft_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  }
  if (descriptor < 0) {
    draft->draft_path[0] = '\0';
  } else {
    draft->in_use = open(draft->draft_path, O_RDONLY | O_CLOEXEC);
    flock(draft->in_use, LOCK_SH | LOCK_NB);
    ferry_watch_draft(draft->draft_path);
  }
  ferry_resume_interrupts();
  return descriptor;
}

int ferry_draft_create(ferry_draft *draft, const char *path, int64_t bytes, ferry_error *error) {
  struct stat old;
  bool exists = stat(path, &old) == 0;
  draft->draft_path[0] = '\0';
  if (strcmp(path, "-") == 0) {
    ferry_error_set(error, FERRY_BAD_INPUT, "cannot write to '-', standard output. Name a file.");
    return -1;
  }
  if ((exists && !S_ISREG(old.st_mode)) || (*path && path[strlen(path) - 1] == '/')) {
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "cannot write %s: that is a folder or a special file. Name a plain file.",
                    path);
    return -1;
  }

  bool allowed = exists ? access(path, W_OK) == 0 : errno == ENOENT;
  int descriptor = allowed && ferry_resolve(path, draft->path) ? open_new_draft(draft) : -1;
  if (descriptor < 0 && (errno == ENOSPC || errno == EDQUOT)) {
    ferry_write_failed(path, error);
  } else if (descriptor < 0) {
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "cannot write %s: %s. Does its folder exist, and may you write there?", path,
                    strerror(errno));
  } else if (!check_room(descriptor, path, bytes, error)) {
    close(descriptor);
    ferry_draft_discard(draft);
    return -1;
  } else if (exists) {
    fchmod(descriptor, old.st_mode & 0777);
  }
  return descriptor;
}

bool ferry_draft_close(int descriptor, const char *path, ferry_error *error) {
  bool flushed = fsync(descriptor) == 0 || errno == EINVAL || ferry_write_failed(path, error);
  return (close(descriptor) == 0 || ferry_write_failed(path, error)) && flushed;
}

bool ferry_draft_write(ferry_draft *draft, const char *path, const void *contents, int64_t bytes,
                       ferry_error *error) {
  int descriptor = ferry_draft_create(draft, path, bytes, error);
  if (descriptor < 0)
    return false;
  bool written = ferry_write_at(descriptor, contents, bytes, 0) || ferry_write_failed(path, error);
  if (ferry_draft_close(descriptor, path, error) && written)
    return true;
  ferry_draft_discard(draft);
  return false;
}

void ferry_draft_share(const ferry_draft *draft, bool is_locked) {
  flock(draft->in_use, is_locked ? LOCK_SH | LOCK_NB : LOCK_UN);
}

bool ferry_draft_publish(ferry_draft *draft, ferry_error *error) {
  if (rename(draft->draft_path, draft->path) != 0) {
    ferry_write_failed(draft->path, error);
    ferry_draft_discard(draft);
    return false;
  }
  close(draft->in_use);
  ferry_forget_draft(draft->draft_path);
  int folder = open(dirname(draft->draft_path), O_RDONLY | O_CLOEXEC);
  if (folder >= 0) { /* so that the new name survives a power cut too */
    fsync(folder);
    close(folder);
  }
  draft->draft_path[0] = '\0';
  return true;
}

void ferry_draft_discard(ferry_draft *draft) {
  if (!draft->draft_path[0])
    return;
  close(draft->in_use);
  unlink(draft->draft_path);
  ferry_forget_draft(draft->draft_path);
  draft->draft_path[0] = '\0';
}

/* A draft that a library is changing has no lock, but its writer has the file's turn. */
static void remove_if_dead(const char *draft) {
  char path[PATH_MAX];
  ferry_lock turn;
  snprintf(path, sizeof path, "%.*s", (int)(strrchr(draft, '.') - draft), draft);
  if (!ferry_lock_turn(&turn, path))
    return;
  int descriptor = open(draft, O_RDWR | O_CLOEXEC | O_NONBLOCK);
  bool is_dead = descriptor >= 0 && flock(descriptor, LOCK_EX | LOCK_NB) == 0;
  if (descriptor >= 0)
    close(descriptor);
  ferry_lock_release(
      &turn); /* first, since only the draft leads a later run to a killed one's lock */
  if (is_dead)
    unlink(draft);
}

void ferry_remove_dead_drafts(const char *name, bool is_series) {
  ferry_name disk = ferry_disk_path(name);
  char resolved[PATH_MAX];
  is_series &= ferry_has_mark(disk.text);
  glob_t drafts =
      ferry_files_named(!is_series && ferry_resolve(disk.text, resolved) ? resolved : disk.text,
                        is_series, ".partial-[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f]");
  for (size_t k = 0; k < drafts.gl_pathc; k++)
    remove_if_dead(drafts.gl_pathv[k]);
  globfree(&drafts);
}

bool ferry_check_writable(const char *path, int64_t bytes, ferry_error *error) {
  ferry_draft draft;
  int descriptor = ferry_draft_create(&draft, path, bytes, error);
  if (descriptor >= 0)
    close(descriptor);
  ferry_draft_discard(&draft);
  return descriptor >= 0;
}
