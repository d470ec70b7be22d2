/* Numbers as users type and read them. */
#ifndef FERRY_NUMBERS_H
#define FERRY_NUMBERS_H

#include <stdbool.h>
#include <stdint.h>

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

#endif
