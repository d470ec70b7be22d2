/* Splits a range of indices into parts whose sizes differ by at most one. The longer
 * parts are spread evenly, as by Chapel's RangeChunk: 1..10 in 4 is 1-3 4-5 6-8 9-10. */
#ifndef FERRY_CHUNKS_H
#define FERRY_CHUNKS_H

#include "version.h"

#include <stdint.h>

FERRY_API_BEGIN

/* As in an OpenMP array section: values[begin : size]. */
typedef struct {
  int64_t begin, size;
} ferry_range;

typedef struct {
  ferry_range all;
  int64_t count;
} ferry_chunks;

/* No chunk is empty, so a short range has fewer than `count` chunks. */
ferry_chunks ferry_chunks_of_count(ferry_range all, int64_t count);

/* The fewest chunks of at most `size`. */
ferry_chunks ferry_chunks_of_size(ferry_range all, int64_t size);

/* Chunk k. Outside 0..count-1 it is empty, which suits a rank or device with no share. */
ferry_range ferry_chunk(ferry_chunks chunks, int64_t k);

FERRY_API_END

#endif
