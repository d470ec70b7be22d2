/* Numbers as a file stores them, and their conversion to the types of ferry_type. */
#ifndef FERRY_FILES_ELEMENT_H
#define FERRY_FILES_ELEMENT_H

#include "ferry/array_file.h"

typedef struct {
  char kind; /* NumPy's letters: f, i, u, or b for bool */
  int size;
  bool swapped; /* not in this machine's byte order */
} ferry_element;

ferry_element ferry_element_of(ferry_type type);
bool ferry_element_is_readable(ferry_element element);
bool ferry_element_is(ferry_element element, ferry_type type);

long double ferry_decode(ferry_element element, const char *from);

/* Converts `count` adjacent elements into to[0], to[stride], ... Returns how many were converted
 * before one that an integer type cannot hold. */
int64_t ferry_convert(ferry_element element, const char *from, int64_t count, ferry_type type,
                      char *to, int64_t stride);

#endif
