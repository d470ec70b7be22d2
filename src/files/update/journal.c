/* Release 0.2.0 changed a few blocks of an HDF5 file in place, and first put their old and new
 * bytes in FILE.ferry-journal. If it was killed, the file is a mixture of the two, and this
 * finishes it.
 *
 * A journal is a heading, and for each block a `place`, its old bytes and its new bytes. */
#include "update.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_JOURNAL = 1 << 30 };

typedef struct {
  char magic[8];
  int64_t file_bytes;
} heading;

typedef struct {
  int64_t offset, bytes;
} place;

typedef struct {
  char *contents;
  int64_t bytes;
} journal;

static const heading blank = {{'F', 'E', 'R', 'R', 'Y', 'J', 'N', '1'}};

static bool name_journal(const char *path, char *name) {
  char resolved[PATH_MAX];
  return realpath(path, resolved) &&
         snprintf(name, PATH_MAX, "%s.ferry-journal", resolved) < PATH_MAX;
}

/* Moves `*at` past a block, and returns its old bytes; NULL at the end. */
static const char *next_block(journal record, int64_t *at, place *block) {
  int64_t left = record.bytes - *at - (int64_t)sizeof *block;
  if (left < 0)
    return NULL;
  memcpy(block, record.contents + *at, sizeof *block);
  if (block->bytes < 0 || block->bytes > left / 2)
    return NULL;
  *at += (int64_t)sizeof *block + 2 * block->bytes;
  return record.contents + *at - 2 * block->bytes;
}

static bool write_blocks(journal record, int descriptor) {
  bool written = true;
  int64_t at = sizeof(heading);
  place block;
  for (const char *old; written && (old = next_block(record, &at, &block));)
    written = ferry_write_at(descriptor, old + block.bytes, block.bytes, block.offset);
  return written && (fsync(descriptor) == 0 || errno == EINVAL);
}

/* Not if the file is all old or all new, nor if another program has changed it since. */
static bool is_half_written(journal record, int descriptor, char *now) {
  bool has_old = false, has_new = false;
  int64_t at = sizeof(heading);
  place block;
  for (const char *old; (old = next_block(record, &at, &block));) {
    if (!ferry_read_at(descriptor, now, block.bytes, block.offset))
      return false;
    for (int64_t k = 0; k < block.bytes; k++) {
      bool is_old = now[k] == old[k], is_new = now[k] == old[block.bytes + k];
      if (!is_old && !is_new)
        return false;
      has_old |= !is_new;
      has_new |= !is_old;
    }
  }
  return has_old && has_new;
}

/* Its contents have as much room again after them. They are NULL if there is no journal. */
static journal load(const char *name) {
  journal record = {0};
  struct stat status;
  int descriptor = open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0)
    return record;
  if (fstat(descriptor, &status) == 0 && status.st_size >= (int64_t)sizeof(heading) &&
      status.st_size < LONGEST_JOURNAL)
    record = (journal){calloc(2, (size_t)status.st_size), status.st_size};
  if (record.contents && (!ferry_read_at(descriptor, record.contents, record.bytes, 0) ||
                          memcmp(record.contents, blank.magic, sizeof blank.magic) != 0)) {
    free(record.contents);
    record.contents = NULL;
  }
  close(descriptor);
  return record;
}

/* Ranks may do this at once, since all write the same bytes. */
bool ferry_journal_replay(const char *path, int descriptor, ferry_error *error) {
  char name[PATH_MAX];
  journal record = name_journal(path, name) ? load(name) : (journal){0};
  if (!record.contents)
    return true;
  struct stat status;
  bool whole = true;
  if (fstat(descriptor, &status) == 0 &&
      status.st_size == ((heading *)record.contents)->file_bytes &&
      is_half_written(record, descriptor, record.contents + record.bytes)) {
    int writable = open(path, O_WRONLY | O_CLOEXEC);
    whole = (writable >= 0 && write_blocks(record, writable)) ||
            ferry_fail(error, FERRY_BAD_INPUT,
                       "a run was killed while it added a dataset to %s, and that cannot be "
                       "finished from %s: %s. Have the file's owner read it with Ferry.",
                       path, name, strerror(errno));
    if (writable >= 0)
      close(writable);
  }
  if (whole)
    unlink(name);
  free(record.contents);
  return whole;
}
