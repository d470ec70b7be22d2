/* One thread reads and converts more slowly than a disk's cache or a parallel file system delivers,
 * so a large box is cut along its slowest axis. Writes gain nothing: Linux locks the file for each.
 */
#include "state.h"

#include "base/base.h"

enum { LEAST_BYTES = 1 << 20 }; /* for a thread */

typedef struct {
  ferry_box_mover *move;
  const ferry_array_file *file;
  const ferry_box *box;
  ferry_type type;
  char *memory;
  int axis;
  ferry_chunks cuts;
} divided_box;

static void move_piece(void *context, int index, ferry_error *error) {
  const divided_box *d = context;
  ferry_box piece = *d->box;
  piece.range[d->axis] = ferry_chunk(d->cuts, index);
  int64_t offset = ferry_offset_of(piece.axes, piece.range, d->box->range, piece.memory_stride);
  d->move(d->file, &piece, d->type, d->memory + offset * ferry_element_of(d->type).size, error);
}

bool ferry_move_on_threads(ferry_box_mover *move, const ferry_array_file *file,
                           const ferry_box *box, ferry_type type, char *memory,
                           ferry_error *error) {
  divided_box d = {.move = move, .file = file, .box = box, .type = type, .memory = memory};
  int64_t bytes = ferry_element_of(type).size;
  for (int axis = box->axes - 1; axis >= 0; axis--) {
    bytes *= box->range[axis].size;
    d.axis = box->range[axis].size > 1 ? axis : d.axis;
  }
  int64_t most = lesser(bytes / LEAST_BYTES, box->range[d.axis].size);
  int threads = most > 1 ? (int)lesser(most, ferry_helping_threads()) : 1;
  if (threads == 1)
    return move(file, box, type, memory, error);
  d.cuts = ferry_chunks_of_count(box->range[d.axis], threads);
  return ferry_run_at_once(threads, move_piece, &d, error);
}
