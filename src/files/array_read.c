/* A block is a set of lines that are contiguous in the file: its rows, or in Fortran order its
 * columns. Lines that lie close together are fetched in one read. */
#include "state.h"

#include "base/base.h"
#include "hdf5_dataset.h"
#include "io.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { SCRATCH_BYTES = 1 << 20, GAP_WORTH_READING = 4096 };

static bool open_and_check(ferry_array_file *file, ferry_error *error) {
  struct stat status;
  file->descriptor =
      open(file->disk_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe would block */
  if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0)
    return ferry_fail(error, FERRY_BAD_INPUT, "cannot open %s: %s.", file->disk_path,
                      strerror(errno));
  if (!S_ISREG(status.st_mode))
    return ferry_fail(error, FERRY_BAD_INPUT, "%s is a folder or a special file, not a .npy file.",
                      file->path);
  if (ferry_dataset_of(file->path))
    return ferry_hdf5_open(file, error) && ferry_array_measure(file, error);
  if (!ferry_npy_read_header(file->descriptor, file->path, status.st_size, &file->header, error) ||
      !ferry_array_measure(file, error))
    return false;
  int64_t needed = file->header.data_offset + file->data_bytes;
  return needed <= status.st_size ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "%s is truncated: its shape %s needs %" PRId64 " bytes, and it has %" PRId64
                    ". Was a copy cut short?",
                    file->path, ferry_describe_shape(&file->header.shape).text, needed,
                    (int64_t)status.st_size);
}

ferry_array_file *ferry_array_open(const char *path, ferry_error *error) {
  ferry_array_file *file = ferry_array_new(path, error);
  if (file && open_and_check(file, error))
    return file;
  ferry_array_close(file);
  return NULL;
}

int64_t ferry_array_read_trailer(const ferry_array_file *file, void *to, int64_t room) {
  struct stat status;
  int64_t start = file->header.data_offset + file->data_bytes;
  int64_t bytes =
      file->dataset > 0 || fstat(file->descriptor, &status) != 0 ? 0 : status.st_size - start;
  return ferry_read_at(file->descriptor, to, bytes < room ? bytes : room, start) ? bytes : -1;
}

typedef struct {
  const ferry_array_file *file;
  ferry_range lines, along;      /* which lines, and which part of each */
  int64_t line_length;           /* in the file; for HDF5, as it delivers them */
  int64_t line_step, along_step; /* in memory */
  bool evenly_spaced;
  ferry_type type;
  char *to, *scratch;
} line_reader;

/* In Fortran order with more than two axes, the columns are stored in another order too. */
static int64_t stored_line(const line_reader *reader, int64_t line) {
  const ferry_shape *shape = &reader->file->header.shape;
  if (reader->evenly_spaced)
    return line;
  int64_t stored = 0;
  for (int axis = shape->axes - 1; axis >= 1; axis--) {
    stored = stored * shape->size[axis] + line % shape->size[axis];
    line /= shape->size[axis];
  }
  return stored;
}

static bool fetch(const ferry_array_file *file, int64_t first, int64_t count, void *to,
                  ferry_error *error) {
  int size = file->header.element.size;
  return ferry_read_at(file->descriptor, to, count * size,
                       file->header.data_offset + first * size) ||
         ferry_fail(error, FERRY_BAD_INPUT, "cannot read %s: %s. Did it change during the run?",
                    file->path, strerror(errno));
}

/* `lines` and `along` count from the block's corner, and fit the scratch buffer together. */
static bool read_piece(const line_reader *reader, ferry_range lines, ferry_range along,
                       ferry_error *error) {
  const ferry_npy_header *header = &reader->file->header;
  int64_t first = stored_line(reader, reader->lines.begin + lines.begin) * reader->line_length +
                  reader->along.begin + along.begin;
  ferry_block piece = {{reader->lines.begin + lines.begin, lines.size},
                       {reader->along.begin + along.begin, along.size}};
  if (!(reader->file->dataset > 0
            ? ferry_hdf5_read(reader->file, piece, reader->scratch, error)
            : fetch(reader->file, first, (lines.size - 1) * reader->line_length + along.size,
                    reader->scratch, error)))
    return false;

  for (int64_t k = 0; k < lines.size; k++) {
    int64_t at = (lines.begin + k) * reader->line_step + along.begin * reader->along_step;
    int64_t done = ferry_convert(
        header->element, reader->scratch + k * reader->line_length * header->element.size,
        along.size, reader->type, reader->to + at * ferry_element_of(reader->type).size,
        reader->along_step);
    if (done < along.size)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "row %" PRId64 " of %s holds a value that is not a whole number within the "
                        "range of the program's integer type.",
                        header->fortran_order ? reader->along.begin + along.begin + done
                                              : reader->lines.begin + lines.begin + k,
                        reader->file->path);
  }
  return true;
}

static bool read_converting(line_reader *reader, ferry_error *error) {
  int size = reader->file->header.element.size;
  int64_t room = SCRATCH_BYTES / size, together = 1;
  if (reader->evenly_spaced && reader->line_length <= room &&
      (reader->line_length - reader->along.size) * size <= GAP_WORTH_READING)
    together = room / reader->line_length;

  ferry_chunks batches = ferry_chunks_of_size((ferry_range){0, reader->lines.size}, together);
  ferry_chunks pieces = ferry_chunks_of_size((ferry_range){0, reader->along.size}, room);
  reader->scratch = ferry_allocate_pages(SCRATCH_BYTES, error);
  bool read = reader->scratch != NULL;
  for (int64_t batch = 0; read && batch < batches.count; batch++)
    for (int64_t piece = 0; read && piece < pieces.count; piece++)
      read = read_piece(reader, ferry_chunk(batches, batch), ferry_chunk(pieces, piece), error);
  free(reader->scratch);
  return read;
}

bool ferry_array_read(const ferry_array_file *file, ferry_block block, ferry_type type, void *to,
                      ferry_error *error) {
  if (!ferry_array_check_block(file, &block, error))
    return false;
  if (block.rows.size == 0 || block.columns.size == 0)
    return true;

  const ferry_npy_header *header = &file->header;
  if (header->fortran_order) {
    line_reader columns = {file,
                           block.columns,
                           block.rows,
                           file->rows,
                           1,
                           block.pitch,
                           .evenly_spaced = header->shape.axes <= 2,
                           .type = type,
                           .to = to};
    return read_converting(&columns, error);
  }

  int64_t first = block.rows.begin * file->columns + block.columns.begin;
  bool as_stored = file->dataset <= 0 && ferry_element_is(header->element, type);
  if (as_stored && block.pitch == file->columns && block.columns.size == file->columns)
    return fetch(file, first, block.rows.size * file->columns, to, error);
  if (as_stored && block.columns.size * header->element.size >= GAP_WORTH_READING) {
    for (int64_t row = 0; row < block.rows.size; row++)
      if (!fetch(file, first + row * file->columns, block.columns.size,
                 (char *)to + row * block.pitch * header->element.size, error))
        return false;
    return true;
  }
  line_reader rows = {file,
                      block.rows,
                      block.columns,
                      file->dataset > 0 ? block.columns.size : file->columns,
                      block.pitch,
                      1,
                      .evenly_spaced = true,
                      .type = type,
                      .to = to};
  return read_converting(&rows, error);
}
