#include "ferry/chunks.h"

ferry_chunks ferry_chunks_of_count(ferry_range all, int64_t count) {
  if (all.size <= 0 || count <= 0)
    return (ferry_chunks){all, 0};
  return (ferry_chunks){all, count < all.size ? count : all.size};
}

ferry_chunks ferry_chunks_of_size(ferry_range all, int64_t size) {
  if (all.size <= 0 || size <= 0)
    return (ferry_chunks){all, 0};
  return (ferry_chunks){all, (all.size - 1) / size + 1};
}

/* ceil(size * k / count); the product needs 126 bits. */
static int64_t indices_before(ferry_chunks chunks, int64_t k) {
  __extension__ __int128 product = (__int128)chunks.all.size * k;
  return (int64_t)((product + chunks.count - 1) / chunks.count);
}

ferry_range ferry_chunk(ferry_chunks chunks, int64_t k) {
  if (k < 0 || k >= chunks.count)
    return (ferry_range){chunks.all.begin, 0};
  int64_t before = indices_before(chunks, k);
  return (ferry_range){chunks.all.begin + before, indices_before(chunks, k + 1) - before};
}
