/* Preloaded by tests, to watch what a program does to its files, and to make a disk misbehave.
 *
 *   DISK_FILE=TEXT         the rest concerns only files whose paths hold TEXT, or end in TEXT$
 *   DISK_LOG=FILE          gets a line for each call: its name, its bytes, and 1 if it is
 * synchronous DISK_FAULT="CALL N kill|fail|pause"   at the Nth such call; a pause lasts while
 * ./paused exists DISK_IS_NFS=1          statfs says so DISK_FLOCK_ERRNO=N     flock always fails
 * with it
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/vfs.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static bool is_watched(int descriptor) {
  const char *wanted = getenv("DISK_FILE");
  char link[64], path[PATH_MAX + 2] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  ssize_t length = readlink(link, path, PATH_MAX);
  path[length < 0 ? 0 : length] = '$';
  return wanted && strstr(path, wanted);
}

static void log_call(const char *call, size_t bytes, bool is_synchronous) {
  const char *name = getenv("DISK_LOG");
  int log = name ? open(name, O_WRONLY | O_CREAT | O_APPEND, 0600) : -1;
  if (log >= 0) {
    dprintf(log, "%s %zu %d\n", call, bytes, is_synchronous);
    close(log);
  }
}

static bool goes_ahead(const char *call, int descriptor, size_t bytes) {
  static atomic_long calls;
  if (!is_watched(descriptor))
    return true;
  log_call(call, bytes, fcntl(descriptor, F_GETFL) & O_DSYNC);
  const char *fault = getenv("DISK_FAULT");
  char *action;
  if (!fault || strncmp(fault, call, strlen(call)) != 0 ||
      ++calls != strtol(fault + strlen(call), &action, 10))
    return true;
  if (strcmp(action, " kill") == 0)
    raise(SIGKILL);
  if (strcmp(action, " pause") == 0)
    close(creat("paused", 0600));
  while (access("paused", F_OK) == 0)
    usleep(1000);
  errno = ENOSPC;
  return strcmp(action, " fail") != 0;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
ssize_t pread(int descriptor, void *to, size_t bytes, off_t offset) {
  return goes_ahead("pread", descriptor, bytes) ? REAL(pread)(descriptor, to, bytes, offset) : -1;
}

ssize_t pread64(int descriptor, void *to, size_t bytes, off64_t offset) {
  return pread(descriptor, to, bytes, offset);
}

ssize_t pwrite(int descriptor, const void *from, size_t bytes, off_t offset) {
  return goes_ahead("pwrite", descriptor, bytes) ? REAL(pwrite)(descriptor, from, bytes, offset)
                                                 : -1;
}

ssize_t copy_file_range(int from, off64_t *from_at, int to, off64_t *to_at, size_t bytes,
                        unsigned flags) {
  return goes_ahead("copy", to, bytes)
             ? REAL(copy_file_range)(from, from_at, to, to_at, bytes, flags)
             : -1;
}

int unlink(const char *path) {
  int descriptor = open(path, O_PATH | O_CLOEXEC);
  bool goes = goes_ahead("unlink", descriptor, 0);
  close(descriptor);
  return goes ? REAL(unlink)(path) : -1;
}

int statfs(const char *path, struct statfs *disk) {
  int result = REAL(statfs)(path, disk);
  if (getenv("DISK_IS_NFS") && strstr(path, ".partial-"))
    disk->f_type = NFS_SUPER_MAGIC;
  return result;
}

int flock(int descriptor, int operation) {
  const char *number = getenv("DISK_FLOCK_ERRNO");
  if (!number)
    return REAL(flock)(descriptor, operation);
  errno = (int)strtol(number, NULL, 10);
  return -1;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
