/* Files that appear whole or not at all: a draft is written beside its path, as
 * NAME.partial-XXXXXX, and renamed over it when it is safely on disk. */
#ifndef FERRY_FILES_DRAFT_H
#define FERRY_FILES_DRAFT_H

#include "ferry/error.h"

#include <limits.h>
#include <stdint.h>

typedef struct {
  char path[PATH_MAX];       /* with symbolic links followed */
  char draft_path[PATH_MAX]; /* empty unless a draft exists */
} ferry_draft;

/* Creates an empty draft, if the disk has room for `bytes`. Returns its descriptor, or -1. */
int ferry_draft_create(ferry_draft *draft, const char *path, int64_t bytes, ferry_error *error);

/* Flushes and closes a descriptor of the draft for `path`; network disks report failure here. */
bool ferry_draft_close(int descriptor, const char *path, ferry_error *error);

/* Makes a whole draft from memory, or none. */
bool ferry_draft_write(ferry_draft *draft, const char *path, const void *contents, int64_t bytes,
                       ferry_error *error);

bool ferry_draft_publish(ferry_draft *draft, ferry_error *error);
void ferry_draft_discard(ferry_draft *draft);

/* Finds out, before long work, whether a draft could be made. Leaves nothing behind. */
bool ferry_check_writable(const char *path, int64_t bytes, ferry_error *error);

/* Whether two paths lead to the same file, which need not exist yet. */
bool ferry_is_same_file(const char *first, const char *second);

/* Sets the error for a write that failed with errno, and returns false. */
bool ferry_write_failed(const char *path, ferry_error *error);

#endif
