/* Links with chunks.c and timer.c alone, which shows that they need nothing else. */
#include "ferry/chunks.h"
#include "ferry/timer.h"
#include "tap.h"

#include <time.h>

static bool begins_are(ferry_chunks chunks, int count, const int64_t *begins) {
  for (int k = 0; k < count; k++)
    if (ferry_chunk(chunks, k).begin != begins[k] ||
        ferry_chunk(chunks, k).size != begins[k + 1] - begins[k])
      return false;
  return chunks.count == count;
}

/* Chunk k follows chunk k - 1, is not empty, and is within one of the mean size. */
static bool is_sound(ferry_chunks chunks, int64_t k) {
  ferry_range chunk = ferry_chunk(chunks, k), before = ferry_chunk(chunks, k - 1);
  int64_t extra = chunk.size - chunks.all.size / chunks.count;
  return chunk.size > 0 && (extra == 0 || extra == 1) &&
         chunk.begin == before.begin + before.size &&
         (k < chunks.count - 1 || chunk.begin + chunk.size == chunks.all.begin + chunks.all.size);
}

static void test_random_ranges(void) {
  bool by_count = true, by_size = true;
  for (int trial = 0; trial < 100000; trial++) {
    int64_t size = 1 + random_below(INT64_MAX >> random_below(63));
    ferry_range all = {-random_below(1000), size};
    int64_t wish = 1 + random_below(INT64_MAX >> random_below(63));
    ferry_chunks counted = ferry_chunks_of_count(all, wish),
                 sized = ferry_chunks_of_size(all, wish);
    by_count &= counted.count == (wish < size ? wish : size) && is_sound(counted, 0) &&
                is_sound(counted, random_below(counted.count)) &&
                is_sound(counted, counted.count - 1);
    int64_t k = random_below(sized.count);
    by_size &= is_sound(sized, k) && ferry_chunk(sized, k).size <= wish &&
               sized.count == size / wish + (size % wish != 0);
  }
  check(by_count, "random ranges up to 2^63 split evenly by count");
  check(by_size, "random ranges up to 2^63 split into the fewest chunks of a size");
}

static void slow_at_first(void *calls) {
  if (++*(int *)calls == 1)
    nanosleep(&(struct timespec){.tv_nsec = 300000000}, NULL);
}

static void test_timing(void) {
  ferry_timing odd = ferry_timing_of((double[]){9, 1, 4}, 3);
  check(odd.median == 4 && odd.least == 1 && odd.most == 9 && odd.spread == 2, "median of three");
  check(ferry_timing_of((double[]){8, 2, 100, 4}, 4).median == 6, "median of four");

  int calls = 0;
  ferry_time(slow_at_first, &calls, NULL);
  check(calls == 6, "by default, one warm-up and five samples");
  calls = 0;
  ferry_timing cold = ferry_time(slow_at_first, &calls, &(ferry_timing_options){-1, 2});
  check(calls == 2 && cold.most >= 0.3, "without a warm-up, the first call is a sample");
}

int main(void) {
  check(begins_are(ferry_chunks_of_count((ferry_range){1, 10}, 4), 4, (int64_t[]){1, 4, 6, 9, 11}),
        "1..10 in 4 is 1-3 4-5 6-8 9-10");
  check(begins_are(ferry_chunks_of_count((ferry_range){0, 10}, 6), 6,
                   (int64_t[]){0, 2, 4, 5, 7, 9, 10}),
        "0..9 in 6 is 0-1 2-3 4 5-6 7-8 9");
  check(begins_are(ferry_chunks_of_count((ferry_range){5, 2}, 7), 2, (int64_t[]){5, 6, 7}),
        "a short range has fewer chunks");
  check(ferry_chunks_of_count((ferry_range){0, 0}, 3).count == 0 &&
            ferry_chunks_of_size((ferry_range){0, -5}, 3).count == 0 &&
            ferry_chunks_of_size((ferry_range){0, 5}, 0).count == 0,
        "nothing to split gives no chunks");
  check(ferry_chunk(ferry_chunks_of_count((ferry_range){0, 2}, 5), 2).size == 0,
        "a chunk past the last is empty");
  test_random_ranges();
  test_timing();
  return finish();
}
