/* A table as CSV. With 17 digits, each value is read back with the same bits. */
#include "table.h"

#include "base/base.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { BATCH_VALUES = 1 << 16 };

static void print_rows(FILE *stream, const ferry_growing_table *table, ferry_error *error) {
  int64_t columns = table->columns, batch_rows = groups_of(BATCH_VALUES, columns);
  double *values = ferry_allocate(batch_rows * columns, sizeof *values, error);
  ferry_chunks batches = ferry_chunks_of_size((ferry_range){0, table->rows}, batch_rows);
  for (int64_t k = 0; values && k < batches.count && !ferror(stream); k++) {
    ferry_range rows = ferry_chunk(batches, k);
    if (!ferry_growing_read(table, rows, values, error))
      break;
    for (int64_t at = 0; at < rows.size * columns; at++)
      fprintf(stream, "%.17g%c", values[at], (at + 1) % columns ? ',' : '\n');
  }
  free(values);
}

static void print_table(FILE *stream, const ferry_growing_table *table, ferry_column_namer *name,
                        const void *context, ferry_error *error) {
  locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  if (!plain) {
    ferry_error_set(error, FERRY_CANNOT_RUN, "there was no memory to write a table.");
    return;
  }
  locale_t programs = uselocale(plain);
  for (int64_t column = 0; column < table->columns && table->rows > 0; column++)
    fprintf(stream, "%s%c", name(context, column).text, column + 1 < table->columns ? ',' : '\n');
  print_rows(stream, table, error);
  uselocale(programs);
  freelocale(plain);
}

bool ferry_table_write(const char *path, const ferry_growing_table *table, ferry_column_namer *name,
                       const void *context, ferry_error *error) {
  ferry_draft draft = {0};
  int descriptor = ferry_draft_create(&draft, path, 0, error);
  if (descriptor < 0)
    return false;
  FILE *stream = fdopen(descriptor, "w");
  if (stream)
    print_table(stream, table, name, context, error);
  if (!stream || fflush(stream) != 0 || ferror(stream))
    ferry_write_failed(path, error);
  else
    ferry_draft_close(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), path, error);
  if (stream)
    fclose(stream);
  else
    close(descriptor);
  if (!error->status)
    ferry_draft_publish(&draft, error);
  ferry_draft_discard(&draft);
  return !error->status;
}
