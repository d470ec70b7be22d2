/* Whole reads and writes at an offset. Failure leaves the reason in errno. */
#ifndef FERRY_FILES_IO_H
#define FERRY_FILES_IO_H

#include <stdbool.h>
#include <stdint.h>

bool ferry_read_at(int descriptor, void *to, int64_t bytes, int64_t offset);
bool ferry_write_at(int descriptor, const void *from, int64_t bytes, int64_t offset);

#endif
