/* NumPy ignores bytes after the rows that the header counts. So new rows go to the disk first, and
 * then the header, whose length never changes, is written again within its one sector. */
#include "state.h"

#include "base/base.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

typedef struct {
  char magic[8];
  uint64_t owner;
} owner_note;

static const owner_note blank = {{'F', 'E', 'R', 'R', 'Y', 'R', 'U', 'N'}};

static ferry_layout layout_of(const ferry_growing_table *table, char *header) {
  ferry_layout layout = {ferry_element_of(FERRY_F64), {2, {table->rows, table->columns}}};
  ferry_npy_format_header(&layout, header);
  return layout;
}

static int64_t bytes_of(const ferry_growing_table *table, int64_t rows) {
  return rows * table->columns * (int64_t)sizeof(double);
}

static int64_t offset_of(const ferry_growing_table *table, int64_t row) {
  return layout_of(table, (char[FERRY_NPY_HEADER_ROOM]){0}).data_offset + bytes_of(table, row);
}

/* Ends the file after its rows, and its owner if it has one. */
static bool write_end(const ferry_growing_table *table) {
  owner_note note = blank;
  note.owner = table->owner;
  int64_t end = offset_of(table, table->rows), bytes = table->owner ? sizeof note : 0;
  return ferry_write_at(table->descriptor, &note, bytes, end) &&
         ftruncate(table->descriptor, end + bytes) == 0;
}

bool ferry_growing_create(ferry_growing_table *table, const char *path, int64_t rows,
                          int64_t columns, ferry_error *error) {
  *table = (ferry_growing_table){.columns = columns};
  rows = lesser(rows, INT64_MAX / 2 / bytes_of(table, 1));
  table->descriptor = ferry_draft_create(&table->draft, path, offset_of(table, rows), error);
  table->columns = table->descriptor < 0 ? 0 : columns;
  return table->descriptor >= 0;
}

bool ferry_growing_write(ferry_growing_table *table, ferry_range rows, const double *from,
                         ferry_error *error) {
  if (!ferry_write_at(table->descriptor, from, bytes_of(table, rows.size),
                      offset_of(table, rows.begin)))
    return ferry_write_failed(table->draft.path, error);
  table->rows = greater(table->rows, rows.begin + rows.size);
  return !table->owner || write_end(table) || ferry_write_failed(table->draft.path, error);
}

bool ferry_growing_read(const ferry_growing_table *table, ferry_range rows, double *to,
                        ferry_error *error) {
  return ferry_read_at(table->descriptor, to, bytes_of(table, rows.size),
                       offset_of(table, rows.begin)) ||
         ferry_fail(error, FERRY_CANNOT_RUN, "cannot read %s: %s.", table->draft.path,
                    strerror(errno));
}

static bool flush(const ferry_growing_table *table) {
  return fdatasync(table->descriptor) == 0 || errno == EINVAL;
}

bool ferry_growing_save(ferry_growing_table *table, ferry_error *error) {
  char header[FERRY_NPY_HEADER_ROOM];
  int64_t header_bytes = layout_of(table, header).data_offset;
  bool is_draft = table->draft.draft_path[0];
  if (!write_end(table) || !(is_draft || flush(table)) ||
      !ferry_write_at(table->descriptor, header, header_bytes, 0))
    return ferry_write_failed(table->draft.path, error);
  table->saved_rows = table->rows;
  return (flush(table) || ferry_write_failed(table->draft.path, error)) &&
         (!is_draft || ferry_draft_publish(&table->draft, error));
}

void ferry_growing_close(ferry_growing_table *table) {
  if (!table->columns)
    return;
  if (table->rows > table->saved_rows) {
    table->rows = table->saved_rows;
    write_end(table);
  }
  close(table->descriptor);
  ferry_draft_discard(&table->draft);
  table->columns = 0;
}

uint64_t ferry_growing_owner(const char *path) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0)
    return 0;
  owner_note note = {0};
  ferry_read_at(descriptor, &note, sizeof note,
                lseek(descriptor, 0, SEEK_END) - (off_t)sizeof note);
  close(descriptor);
  return memcmp(note.magic, blank.magic, sizeof note.magic) == 0 ? note.owner : 0;
}
