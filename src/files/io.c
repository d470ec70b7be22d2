#include "state.h"

#include <errno.h>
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
