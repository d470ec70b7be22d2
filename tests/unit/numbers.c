#include "base/base.h"
#include "tap.h"

#include <inttypes.h>

enum { REFUSED = -1 };
typedef struct {
  const char *text;
  int64_t value;
} example;

static const example counts[] = {{"2000000", 2000000},
                                 {"2_000_000", 2000000},
                                 {"2e6", 2000000},
                                 {"2E+6", 2000000},
                                 {"2^21", 2097152},
                                 {"1.5e3", 1500},
                                 {"0", 0},
                                 {"010", 10},
                                 {"7.0", 7},
                                 {"0^0", 1},
                                 {"9007199254740993", 9007199254740993},
                                 {"9223372036854775807", INT64_MAX},
                                 {"2^62", INT64_C(1) << 62},
                                 {"1^999999999999999", 1},
                                 {"9223372036854775808", REFUSED},
                                 {"2^63", REFUSED},
                                 {"2^64", REFUSED},
                                 {"1e19", REFUSED},
                                 {"1e999999999999", REFUSED},
                                 {"-1", REFUSED},
                                 {"1.5", REFUSED},
                                 {"1e-3", REFUSED},
                                 {"", REFUSED},
                                 {"1,000", REFUSED},
                                 {"_1", REFUSED},
                                 {"1__0", REFUSED},
                                 {"0x10", REFUSED},
                                 {"5 ", REFUSED},
                                 {"2^", REFUSED},
                                 {"64MiB", REFUSED},
                                 {"nan", REFUSED}};

static const example sizes[] = {{"64MiB", 64 << 20}, {"2GB", 2000000000}, {"1.5GiB", 3 << 29},
                                {"4096", 4096},      {"8 kib", 8192},     {"2^10KiB", 1 << 20},
                                {"0.5B", REFUSED},   {"1G", REFUSED},     {"9e6TiB", REFUSED}};

static void test(const example *e, bool (*parse)(const char *, int64_t *), const char *kind) {
  int64_t value = REFUSED;
  char name[96];
  snprintf(name, sizeof name, "the %s '%s' gives %" PRId64, kind, e->text, e->value);
  check(parse(e->text, &value) ? value == e->value && value >= 0 : e->value == REFUSED, name);
}

int main(void) {
  for (size_t k = 0; k < sizeof counts / sizeof *counts; k++)
    test(&counts[k], ferry_parse_count, "count");
  for (size_t k = 0; k < sizeof sizes / sizeof *sizes; k++)
    test(&sizes[k], ferry_parse_bytes, "byte size");

  int64_t list[2];
  check(ferry_parse_list("3X2", 'x', 1, list, 2) == 2 && list[0] == 3 && list[1] == 2, "a list");
  check(!ferry_parse_list("1x2x3", 'x', 1, list, 2) && !ferry_parse_list("1x", 'x', 1, list, 2) &&
            !ferry_parse_list("0x2", 'x', 1, list, 2),
        "lists that are too long, cut short or too small");
  return finish();
}
