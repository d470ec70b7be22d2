#include "ferry/error.h"

#include <stdarg.h>
#include <stdio.h>

void ferry_error_set(ferry_error *error, ferry_status status, const char *format, ...) {
  if (error->status != FERRY_OK)
    return;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(error->message, sizeof error->message, format, arguments);
  va_end(arguments);
  error->status = status;
}
