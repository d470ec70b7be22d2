/* The lock is a file of its own, since the files that it guards are replaced by renaming. */
#include "state.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { LONGEST_STEM = 200 };

/* In the last folder whose name has no mark: .u%d.npy.lock for u%06d.npy. */
static void name_lock(const char *name, char *path) {
  char real[PATH_MAX], stem[LONGEST_STEM + 3] = "";
  name = realpath(name, real) ? real : name;
  size_t folder = 0, disk = strlen(ferry_disk_path(name).text), used = 0;
  for (size_t k = 0; k < disk && !ferry_mark_length(name + k); k++)
    folder = name[k] == '/' ? k + 1 : folder;
  for (const char *rest = name + folder; *rest && used < LONGEST_STEM;) {
    int length = ferry_mark_length(rest);
    used += (size_t)(length ? sprintf(stem + used, "%%d")
                            : sprintf(stem + used, "%c", *rest == '/' ? '_' : *rest));
    rest += length ? length : 1;
  }
  snprintf(path, PATH_MAX, "%.*s.%s.lock", (int)folder, name, stem);
}

/* The last holder removes the file, and a lock on a removed one guards nothing. */
static bool is_still_named(int descriptor, const char *path) {
  struct stat held, named;
  return fstat(descriptor, &held) == 0 && stat(path, &named) == 0 &&
         ferry_is_same_inode(&held, &named);
}

bool ferry_lock_take(ferry_lock *lock, const char *name) {
  name_lock(name, lock->path);
  bool is_busy = false;
  while (!is_busy &&
         (lock->descriptor = open(lock->path, O_RDWR | O_CREAT | O_CLOEXEC, 0666)) >= 0) {
    is_busy = flock(lock->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (!is_busy && is_still_named(lock->descriptor, lock->path)) {
      ferry_watch_draft(lock->path);
      return true;
    }
    close(lock->descriptor);
  }
  lock->path[0] = '\0';
  return !is_busy;
}

bool ferry_lock_turn(ferry_lock *lock, const char *path) {
  ferry_name name;
  snprintf(name.text, sizeof name.text, "%s.turn", path);
  return ferry_lock_take(lock, name.text);
}

void ferry_lock_release(ferry_lock *lock) {
  if (!lock->path[0])
    return;
  ferry_forget_draft(lock->path);
  unlink(lock->path);
  close(lock->descriptor);
  lock->path[0] = '\0';
}
