/* The files that an input's values come from, and whether they are still what was opened. */
#include "state.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

bool ferry_add_source(ferry_array_file *file, ferry_source source, ferry_error *error) {
  int64_t count = file->source_count;
  bool is_full = (count & (count - 1)) == 0; /* the room doubles at each power of two */
  ferry_source *sources =
      is_full ? reallocarray(file->sources, 2 * (size_t)count + 1, sizeof source) : file->sources;
  file->sources = sources ? sources : file->sources;
  char *path =
      sources && stat(source.path, &source.status) == 0 ? realpath(source.path, NULL) : NULL;
  if (!path)
    return ferry_fail(error, FERRY_BAD_INPUT, "cannot open %s, which %s needs: %s.", source.path,
                      file->path, strerror(errno));
  source.path = path;
  sources[file->source_count++] = source;
  return true;
}

void ferry_free_sources(ferry_array_file *file) {
  for (int64_t k = 0; k < file->source_count; k++)
    free(file->sources[k].path);
  free(file->sources);
}

/* Without the statx, NFS would answer from a cache that may be a minute old. */
static bool is_as_opened(int descriptor, const char *path, const struct stat *then) {
  struct stat now;
  statx(descriptor, path, AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_MTIME | STATX_SIZE,
        &(struct statx){0});
  return fstatat(descriptor, path, &now, AT_EMPTY_PATH) == 0 && ferry_is_unchanged(then, &now);
}

/* A writer changes the time before the bytes, so values that were read before this check passes
 * are all old. A file that is renamed over the input leaves the open one whole. */
bool ferry_check_sources(const ferry_array_file *file, ferry_range rows, ferry_error *error) {
  const char *changed = is_as_opened(file->descriptor, "", &file->status) ? NULL : file->disk_path;
  for (int64_t k = 0; k < file->source_count && !changed; k++) {
    const ferry_source *source = &file->sources[k];
    if (source->rows.begin < rows.begin + rows.size &&
        rows.begin < source->rows.begin + source->rows.size &&
        !ferry_is_same_inode(&source->status, &file->status) &&
        !is_as_opened(AT_FDCWD, source->path, &source->status))
      changed = source->path;
  }
  return !changed || ferry_fail(error, FERRY_BAD_INPUT,
                                "cannot read %s: %s changed during the run. Run again when nothing "
                                "is writing it.",
                                file->path, changed);
}
