/* What every layer uses: whole numbers, host memory, numbers as text, and threads. */
#ifndef FERRY_BASE_H
#define FERRY_BASE_H

#include "ferry/error.h"

#include <sched.h>
#include <stdint.h>

static inline int64_t lesser(int64_t a, int64_t b) {
  return a < b ? a : b;
}

static inline int64_t greater(int64_t a, int64_t b) {
  return a > b ? a : b;
}

static inline int64_t clamped(int64_t value, int64_t least, int64_t most) {
  return lesser(greater(value, least), most);
}

/* These two are for a count that is not negative. */
static inline int64_t groups_of(int64_t count, int64_t size) {
  return (count + size - 1) / size;
}

static inline int64_t rounded_up(int64_t count, int64_t unit) {
  return groups_of(count, unit) * unit;
}

/* allocate.c */

/* Zeroed; for free(). A count of 0 is allowed. */
void *ferry_allocate(int64_t count, size_t size, ferry_error *error);

/* Uninitialised and page-aligned, in huge pages if large; for free(). */
void *ferry_allocate_pages(int64_t bytes, ferry_error *error);

/* What this process may still use: the least of the node's and its cgroups' free memory. */
double ferry_host_memory_available(void);

/* numbers.c */

/* These refuse anything that is negative, fractional or beyond 2^63 - 1. */
bool ferry_parse_count(const char *text, int64_t *count);
bool ferry_parse_bytes(const char *text, int64_t *bytes);

/* Reads counts of at least `least` between separators, as in "3x2" or "0,2".
 * Returns how many there are, or 0 if the text is malformed or has more than `room`. */
int ferry_parse_list(const char *text, char separator, int64_t least, int64_t *counts, int room);

/* "1.5 GiB". Returned by value, so that `.text` can stand in a printf call. */
typedef struct {
  char text[32];
} ferry_short_text;
ferry_short_text ferry_bytes_text(double bytes);

/* threads.c */

/* The cores on which this process's threads may run. */
cpu_set_t ferry_own_cores(void);

enum { FERRY_MOST_THREADS = 2048 }; /* in a pool */

typedef struct ferry_thread_pool ferry_thread_pool;

ferry_thread_pool *ferry_thread_pool_create(ferry_error *error);
void ferry_thread_pool_destroy(ferry_thread_pool *pool);

/* Makes sure of `count` threads; the calling thread is number 0. */
bool ferry_thread_pool_reserve(ferry_thread_pool *pool, int count, ferry_error *error);

/* Calls work(context, thread) on the first `count` threads at once, and waits for all. */
void ferry_thread_pool_run(ferry_thread_pool *pool, int count, void (*work)(void *, int),
                           void *context);

/* The same, for work that is soon followed by more: threads spin that long before they sleep. */
void ferry_thread_pool_run_awake(ferry_thread_pool *pool, int count, void (*work)(void *, int),
                                 void *context, double spin_seconds);

enum { FERRY_MOST_HELPERS = 8 };

/* How many threads a piece of work on the host may take: 1 on a thread that is one of several. */
int ferry_helping_threads(void);

/* Calls `work` on up to FERRY_MOST_HELPERS threads of a pool of its own. False if any of them
 * fails; the error is then that of the first. */
bool ferry_run_at_once(int count, void (*work)(void *context, int thread, ferry_error *error),
                       void *context, ferry_error *error);

#endif
