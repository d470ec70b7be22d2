#include "update.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

bool ferry_original_open(original *old, const ferry_array_file *file, double patience,
                         ferry_error *error) {
  *old = (original){.descriptor = -1};
  if (!ferry_resolve(file->disk_path, old->path))
    return true; /* making the draft says what is wrong */
  while (!ferry_lock_turn(&old->turn, old->path))
    usleep(2000);
  old->descriptor = open(old->path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
  if (old->descriptor < 0)
    return errno == ENOENT ||
           ferry_fail(error, FERRY_BAD_INPUT, "cannot write %s: %s.", file->path, strerror(errno));
  ferry_lock_result lock = ferry_lock_shared(old->descriptor, patience);
  if (lock == FERRY_LOCK_BUSY)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "cannot write %s: another program has the file open for writing.",
                      file->path);
  return (lock == FERRY_NO_LOCKS || ferry_journal_replay(old->path, old->descriptor, error)) &&
         (fstat(old->descriptor, &old->status) == 0 || ferry_write_failed(file->path, error));
}

void ferry_original_close(original *old) {
  if (old->descriptor >= 0)
    close(old->descriptor);
  ferry_lock_release(&old->turn);
}

bool ferry_original_is_current(const original *old) {
  struct stat now = {0};
  stat(old->path, &now);
  return ferry_is_unchanged(&old->status, &now);
}

bool ferry_original_copy(const original *old, const ferry_array_file *file, bool takes_spare,
                         ferry_draft *draft, ferry_error *error) {
  bool has_spare = takes_spare && access(ferry_spare_name(old->path).text, F_OK) == 0;
  int64_t bytes = old->status.st_size;
  int copy =
      ferry_draft_create(draft, file->disk_path, (has_spare ? 0 : bytes) + file->data_bytes, error);
  if (copy < 0)
    return false;
  bool copied = (has_spare && ferry_spare_take(old, draft)) ||
                ferry_copy_bytes(old->descriptor, 0, copy, 0, bytes) ||
                ferry_write_failed(file->path, error);
  ferry_draft_share(draft, false);
  return (close(copy) == 0 || ferry_write_failed(file->path, error)) && copied;
}
