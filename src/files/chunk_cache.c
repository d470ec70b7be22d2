/* Reading in bands comes back to a chunk until it has passed it. So the cache must hold a layer of
 * chunks across the slowest axis on which they are thicker than one value; two, for threads that
 * read on both sides of a layer's end. It takes memory only for the chunks that a rank reads. */
#include "state.h"

#include "base/base.h"

#include <math.h>

enum { LEAST_CACHE_BYTES = 128 << 20, LEAST_SLOTS = 100003, MOST_SLOTS = 1 << 24 };

void ferry_fit_chunk_cache(ferry_array_file *file, const ferry_shape *whole,
                           const ferry_shape *chunk, bool is_filtered, ferry_chunk_cache *cache) {
  double chunks = 1, chunk_bytes = file->layout.element.size;
  bool within_layer = false;
  for (int k = 0; k < whole->axes; k++) {
    int axis = file->layout.fortran_order ? whole->axes - 1 - k : k;
    chunks *= within_layer ? ceil((double)whole->size[axis] / (double)chunk->size[axis]) : 1;
    chunk_bytes *= (double)chunk->size[axis];
    within_layer |= chunk->size[axis] > 1;
  }
  double layer = chunks * chunk_bytes, bytes = LEAST_CACHE_BYTES;
  if (2 * layer > bytes && !is_filtered) {
    bytes = 0; /* the library then reads just the part of a chunk that is wanted */
  } else if (2 * layer > bytes) {
    bytes = fmax(chunk_bytes, fmin(2 * layer, ferry_host_memory_available() / 2));
    if (bytes < layer)
      ferry_array_note(file,
                       "a layer of its chunks takes %s, which is too much to keep, so reading may "
                       "be slow. Save it with fewer rows in a chunk.",
                       ferry_bytes_text(layer).text);
  }
  cache->bytes = (size_t)fmax((double)cache->bytes, bytes);
  cache->slots =
      (size_t)fmax((double)cache->slots, fmin(fmax(32 * chunks + 1, LEAST_SLOTS), MOST_SLOTS + 1));
}
