/* NumPy ignores bytes after the rows that the header counts. So new rows go to the disk first, and
 * then the header, whose length never changes, is written again within its one sector. */
#include "state.h"

#include "base/base.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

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
  return true;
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
  if (!(is_draft || flush(table)) || !ferry_write_at(table->descriptor, header, header_bytes, 0))
    return ferry_write_failed(table->draft.path, error);
  table->saved_rows = table->rows;
  return (flush(table) || ferry_write_failed(table->draft.path, error)) &&
         (!is_draft || ferry_draft_publish(&table->draft, error));
}

void ferry_growing_close(ferry_growing_table *table) {
  if (!table->columns)
    return;
  if (table->rows > table->saved_rows)
    (void)!ftruncate(table->descriptor, offset_of(table, table->saved_rows));
  close(table->descriptor);
  ferry_draft_discard(&table->draft);
  table->columns = 0;
}
