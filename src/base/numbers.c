#include "base.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* digits * 10^exponent, which keeps 9007199254740993 and 1.5e6 exact. */
typedef struct {
  int64_t digits, exponent;
} decimal;

/* Appends a run of digits, with single underscores between them, to *value.
 * Returns how many there were; 0 on overflow. */
static int read_digits(const char **text, int64_t *value) {
  int count = 0;
  for (; isdigit((unsigned char)**text); count++) {
    if (__builtin_mul_overflow(*value, 10, value) ||
        __builtin_add_overflow(*value, **text - '0', value))
      return 0;
    ++*text;
    if (**text == '_' && isdigit((unsigned char)(*text)[1]))
      ++*text;
  }
  return count;
}

static bool multiply_by_power(int64_t *value, int64_t base, int64_t exponent) {
  for (int64_t k = 0; k < exponent && *value != 0 && base != 1; k++)
    if (__builtin_mul_overflow(*value, base, value))
      return false;
  return true;
}

static bool read_decimal(const char **text, decimal *number) {
  int64_t power = 0;
  *number = (decimal){0};
  if (!read_digits(text, &number->digits))
    return false;
  if (**text == '^') {
    int64_t base = number->digits;
    ++*text;
    number->digits = 1;
    return read_digits(text, &power) && multiply_by_power(&number->digits, base, power);
  }
  if (**text == '.') {
    ++*text;
    number->exponent = -read_digits(text, &number->digits);
    if (number->exponent == 0)
      return false;
  }
  if (**text == 'e' || **text == 'E') {
    *text += (*text)[1] == '+' ? 2 : 1;
    if (!read_digits(text, &power))
      return false;
    number->exponent += power;
  }
  return true;
}

static bool whole_value(decimal number, int64_t unit, int64_t *value) {
  if (__builtin_mul_overflow(number.digits, unit, value))
    return false;
  for (; number.exponent < 0; number.exponent++) {
    if (*value % 10 != 0)
      return false;
    *value /= 10;
  }
  return multiply_by_power(value, 10, number.exponent);
}

bool ferry_parse_count(const char *text, int64_t *count) {
  decimal number;
  return read_decimal(&text, &number) && *text == '\0' && whole_value(number, 1, count);
}

bool ferry_parse_bytes(const char *text, int64_t *bytes) {
  static const struct {
    const char *name;
    int64_t size;
  } units[] = {{"", 1},
               {"B", 1},
               {"kB", 1000},
               {"KiB", 1 << 10},
               {"MB", 1000000},
               {"MiB", 1 << 20},
               {"GB", 1000000000},
               {"GiB", 1 << 30},
               {"TiB", 1LL << 40},
               {"TB", 1000000000000}};
  decimal number;
  if (!read_decimal(&text, &number))
    return false;
  text += *text == ' ';
  for (size_t k = 0; k < sizeof units / sizeof *units; k++)
    if (strcasecmp(text, units[k].name) == 0)
      return whole_value(number, units[k].size, bytes);
  return false;
}

int ferry_parse_list(const char *text, char separator, int64_t least, int64_t *counts, int room) {
  for (int k = 0; k < room; k++) {
    decimal number;
    if (!read_decimal(&text, &number) || !whole_value(number, 1, &counts[k]) || counts[k] < least)
      return 0;
    if (*text == '\0')
      return k + 1;
    if (tolower((unsigned char)*text++) != separator)
      return 0;
  }
  return 0;
}

ferry_short_text ferry_bytes_text(double bytes) {
  static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < sizeof units / sizeof *units; unit++)
    bytes /= 1024;
  ferry_short_text result;
  snprintf(result.text, sizeof result.text, "%.4g %s", bytes, units[unit]);
  return result;
}
