#include "state.h"

#include "ferry/timer.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <unistd.h>

/* Linux moves at most 2 GiB in a call, and a signal may cut it shorter. */
static bool transfer(int descriptor, bool writing, char *data, int64_t bytes, int64_t offset) {
  for (int64_t done = 0; done < bytes;) {
    size_t left = (size_t)(bytes - done);
    ssize_t moved = writing ? pwrite(descriptor, data + done, left, offset + done)
                            : pread(descriptor, data + done, left, offset + done);
    if (moved == 0)
      errno = writing ? ENOSPC : ENODATA;
    if (moved > 0)
      done += moved;
    else if (errno != EINTR)
      return false;
  }
  return true;
}

bool ferry_read_at(int descriptor, void *to, int64_t bytes, int64_t offset) {
  return transfer(descriptor, false, to, bytes, offset);
}

bool ferry_write_at(int descriptor, const void *from, int64_t bytes, int64_t offset) {
  return transfer(descriptor, true, (char *)from, bytes, offset);
}

/* copy_file_range shares the blocks, or has the server copy them, where the file system can. */
bool ferry_copy_bytes(int from, int64_t from_offset, int to, int64_t to_offset, int64_t bytes) {
  if (lseek(to, to_offset, SEEK_SET) < 0)
    return false;
  for (off_t at = from_offset, end = at + bytes; at < end;) {
    errno = ENODATA;
    if (copy_file_range(from, &at, to, NULL, (size_t)(end - at), 0) <= 0 &&
        sendfile(to, from, &at, (size_t)(end - at)) <= 0 && errno != EINTR)
      return false;
  }
  return true;
}

ferry_lock_result ferry_lock_shared(int descriptor, double patience) {
  for (double end = ferry_now() + patience; flock(descriptor, LOCK_SH | LOCK_NB) != 0;
       usleep(10000))
    if (errno != EWOULDBLOCK || ferry_now() >= end)
      return errno == EWOULDBLOCK ? FERRY_LOCK_BUSY : FERRY_NO_LOCKS;
  return FERRY_LOCK_HELD;
}

bool ferry_is_same_inode(const struct stat *first, const struct stat *second) {
  return first->st_dev == second->st_dev && first->st_ino == second->st_ino;
}

/* Not by ctime, which a new name or link changes too. */
bool ferry_is_unchanged(const struct stat *then, const struct stat *now) {
  return ferry_is_same_inode(then, now) && then->st_size == now->st_size &&
         then->st_mtim.tv_sec == now->st_mtim.tv_sec &&
         then->st_mtim.tv_nsec == now->st_mtim.tv_nsec;
}
