/* A member of an .npz archive, by libzip: a .npy file whose bytes come through the library.
 *
 * A compressed member can only be read forwards, and going back means starting again. So that the
 * time stays linear, one that is often read out of order is inflated into a temporary file. */
#include "../state.h"

#include "base/base.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zip.h>

enum { PIECE_BYTES = FERRY_LONGEST_NPY_HEADER, MOST_RESTARTS = 4 };
static const char suffix[] = ".npy";

typedef struct {
  zip_t *archive;
  zip_stat_t about;
  zip_file_t *stream;
  int64_t position;
  int restarts;
  int inflated; /* the temporary file's descriptor, or -1 */
  char piece[PIECE_BYTES + 1];
} archive_member;

static bool damaged(const ferry_array_file *file, const char *cause, ferry_error *error) {
  return ferry_fail(error, FERRY_BAD_INPUT,
                    "cannot read %s, which may be truncated or damaged: %s. Copy or save it again.",
                    file->path, cause);
}

static bool open_archive(const ferry_array_file *file, archive_member *member, ferry_error *error) {
  int code = ZIP_ER_OPEN, descriptor = fcntl(file->descriptor, F_DUPFD_CLOEXEC, 0);
  if (descriptor >= 0 && (member->archive = zip_fdopen(descriptor, 0, &code)))
    return true;
  if (descriptor >= 0)
    close(descriptor);
  zip_error_t cause;
  zip_error_init_with_code(&cause, code);
  damaged(file, zip_error_strerror(&cause), error);
  zip_error_fini(&cause);
  return false;
}

/* The length of an array's name, which is its member's without the suffix; -1 for other members. */
static int key_length(const char *name) {
  int length = name ? (int)strlen(name) - (int)strlen(suffix) : -1;
  return length >= 0 && strcmp(name + length, suffix) == 0 ? length : -1;
}

static bool find_member(const ferry_array_file *file, archive_member *member, ferry_error *error) {
  const char *wanted = file->dataset_name ? file->dataset_name : "";
  wanted += strspn(wanted, "/");
  char keys[300] = "";
  int64_t matches = 0, found = 0, count = zip_get_num_entries(member->archive, 0);
  for (int64_t k = 0; k < count; k++) {
    const char *name = zip_get_name(member->archive, (zip_uint64_t)k, 0);
    int length = key_length(name);
    if (length < 0)
      continue;
    size_t used = strlen(keys);
    if (snprintf(keys + used, sizeof keys - used, " /%.*s", length, name) >=
        (int)(sizeof keys - used))
      memcpy(keys + sizeof keys - sizeof "...", "...", sizeof "...");
    if (!*wanted || strcmp(name, wanted) == 0 ||
        ((int)strlen(wanted) == length && strncmp(name, wanted, (size_t)length) == 0)) {
      found = k;
      matches++;
    }
  }
  if (!keys[0])
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "%s is a zip archive with no .npy file in it. If it is a spreadsheet, save "
                      "it as CSV; otherwise unpack it.",
                      file->disk_path);
  if (matches != 1)
    return ferry_fail(error, FERRY_BAD_INPUT, "%s has %s%s. Name one as %s:/NAME. It has:%s",
                      file->disk_path, matches ? "several arrays" : "no array /",
                      matches ? "" : wanted, file->disk_path, keys);
  return zip_stat_index(member->archive, (zip_uint64_t)found, 0, &member->about) == 0 ||
         damaged(file, zip_strerror(member->archive), error);
}

static bool start(const ferry_array_file *file, ferry_error *error) {
  archive_member *member = file->contents;
  if (member->stream)
    zip_fclose(member->stream);
  member->stream = zip_fopen_index(member->archive, member->about.index, 0);
  member->position = member->stream ? 0 : INT64_MAX;
  return member->stream || damaged(file, zip_strerror(member->archive), error);
}

static bool take(const ferry_array_file *file, void *to, int64_t bytes, ferry_error *error) {
  archive_member *member = file->contents;
  int64_t taken = zip_fread(member->stream, to, (zip_uint64_t)bytes);
  member->position = taken == bytes ? member->position + bytes : INT64_MAX;
  return taken == bytes ||
         damaged(file, taken < 0 ? zip_file_strerror(member->stream) : "it ends early", error);
}

/* What it passes goes to the temporary file, if there is one. */
static bool advance_to(const ferry_array_file *file, int64_t offset, ferry_error *error) {
  archive_member *member = file->contents;
  while (member->position < offset) {
    int64_t at = member->position, bytes = lesser(offset - at, PIECE_BYTES);
    if (!take(file, member->piece, bytes, error))
      return false;
    if (member->inflated >= 0 && !ferry_write_at(member->inflated, member->piece, bytes, at))
      return ferry_fail(error, FERRY_CANNOT_RUN,
                        "cannot inflate %s: %s. Set TMPDIR to a folder with room for it.",
                        file->path, strerror(errno));
  }
  return true;
}

/* The library compares the checksum when it is asked for more than there is. */
static bool check_rest(const ferry_array_file *file, ferry_error *error) {
  archive_member *member = file->contents;
  if (!advance_to(file, (int64_t)member->about.size, error))
    return false;
  int64_t more = zip_fread(member->stream, member->piece, 1);
  if (more != 0)
    return damaged(file, more < 0 ? zip_file_strerror(member->stream) : "it is too long", error);
  return start(file, error);
}

static bool open_member(ferry_array_file *file, ferry_error *error) {
  archive_member *member = file->contents = ferry_allocate(1, sizeof *member, error);
  if (!member)
    return false;
  member->inflated = -1;
  if (!open_archive(file, member, error) || !find_member(file, member, error))
    return false;
  int64_t bytes = (int64_t)member->about.size;
  if (bytes < 0)
    return damaged(file, "its size is impossible", error);
  return start(file, error) && take(file, member->piece, lesser(bytes, PIECE_BYTES), error) &&
         ferry_npy_describe(file, member->piece, bytes, error) && check_rest(file, error);
}

static bool inflate_member(const ferry_array_file *file, ferry_error *error) {
  archive_member *member = file->contents;
  const char *folder = getenv("TMPDIR");
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/ferry-XXXXXX", folder && *folder ? folder : "/tmp");
  if ((member->inflated = mkostemp(path, O_CLOEXEC)) < 0)
    return ferry_fail(error, FERRY_CANNOT_RUN,
                      "cannot inflate %s into %s: %s. Set TMPDIR to a folder with room for it.",
                      file->path, path, strerror(errno));
  unlink(path);
  return start(file, error) && advance_to(file, (int64_t)member->about.size, error);
}

static bool read_member(const ferry_array_file *file, void *to, int64_t bytes, int64_t offset,
                        ferry_error *error) {
  archive_member *member = file->contents;
  if (member->about.comp_method == ZIP_CM_STORE && offset != member->position && member->stream &&
      zip_fseek(member->stream, offset, SEEK_SET) == 0)
    member->position = offset;
  if (member->inflated < 0 && offset < member->position &&
      !(++member->restarts > MOST_RESTARTS ? inflate_member : start)(file, error))
    return false;
  if (member->inflated >= 0)
    return ferry_read_at(member->inflated, to, bytes, offset) ||
           ferry_fail(error, FERRY_CANNOT_RUN, "cannot read %s: %s.", file->path, strerror(errno));
  return advance_to(file, offset, error) && take(file, to, bytes, error);
}

static void close_member(ferry_array_file *file) {
  archive_member *member = file->contents;
  if (!member)
    return;
  if (member->stream)
    zip_fclose(member->stream);
  if (member->archive)
    zip_discard(member->archive);
  if (member->inflated >= 0)
    close(member->inflated);
  free(member);
}

const ferry_reader ferry_npz_reader = {open_member, close_member, .read_bytes = read_member,
                                       .has_members = true};
