/* Changes a few blocks of a file as one step. No system call writes to several places at once, so
 * their old and new bytes are first put in FILE.ferry-journal. If the writes are cut short, by KILL
 * or a power cut, whoever opens the file next finds a mixture of the two, and finishes them.
 *
 * A journal is a heading, and for each block a `place`, its old bytes and its new bytes. */
#include "datasets.h"

#include "base/base.h"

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

typedef enum { OLD, NEW } version;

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

static bool write_blocks(journal record, version wanted, int descriptor) {
  bool written = true;
  int64_t at = sizeof(heading);
  place block;
  for (const char *old; written && (old = next_block(record, &at, &block));)
    written = ferry_write_at(descriptor, old + wanted * block.bytes, block.bytes, block.offset);
  return written && (fsync(descriptor) == 0 || errno == EINVAL);
}

/* Writes what lies beyond the file's old end, where nothing leads yet, and records the rest. */
static bool prepare(const ferry_overlay *overlay, journal *record) {
  heading head = blank;
  head.file_bytes = greater(overlay->old_bytes, overlay->new_bytes);
  memcpy(record->contents, &head, sizeof head);
  record->bytes = sizeof head;
  for (int k = 0; k < overlay->count; k++) {
    ferry_patch patch = overlay->patches[k];
    place block = {patch.offset, clamped(overlay->old_bytes - patch.offset, 0, patch.bytes)};
    char *old = record->contents + record->bytes + sizeof block;
    if (!ferry_read_at(overlay->descriptor, old, block.bytes, block.offset) ||
        !ferry_write_at(overlay->descriptor, patch.contents + block.bytes,
                        patch.bytes - block.bytes, patch.offset + block.bytes))
      return false;
    if (memcmp(old, patch.contents, (size_t)block.bytes) != 0) {
      memcpy(old - sizeof block, &block, sizeof block);
      memcpy(old + block.bytes, patch.contents, (size_t)block.bytes);
      record->bytes += (int64_t)sizeof block + 2 * block.bytes;
    }
  }
  return ftruncate(overlay->descriptor, head.file_bytes) == 0 &&
         (fsync(overlay->descriptor) == 0 || errno == EINVAL);
}

bool ferry_journal_apply(const char *path, const ferry_overlay *overlay, ferry_error *error) {
  int64_t room = sizeof(heading);
  for (int k = 0; k < overlay->count; k++)
    room += (int64_t)sizeof(place) + 2 * overlay->patches[k].bytes;
  journal record = {ferry_allocate(room, 1, error)};
  char name[PATH_MAX];
  ferry_draft draft;
  bool recorded = record.contents &&
                  ((name_journal(path, name) && prepare(overlay, &record)) ||
                   ferry_write_failed(path, error)) &&
                  ferry_draft_write(&draft, name, record.contents, record.bytes, error);
  ferry_defer_interrupts(); /* so that they leave no journal behind */
  recorded = recorded && ferry_draft_publish(&draft, error);
  bool applied = recorded && (write_blocks(record, NEW, overlay->descriptor) ||
                              ferry_write_failed(path, error));
  bool undone = !applied && (!recorded || write_blocks(record, OLD, overlay->descriptor));
  if (recorded && (applied || undone))
    unlink(name);
  if (undone && ftruncate(overlay->descriptor, overlay->old_bytes) != 0)
    ferry_write_failed(path, error);
  ferry_resume_interrupts();
  free(record.contents);
  return applied;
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
bool ferry_journal_recover(const char *path, int descriptor, ferry_error *error) {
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
    whole = (writable >= 0 && write_blocks(record, NEW, writable)) ||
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
