/* The library reads zeros beyond the end of a netCDF-3 file, and believes any count in its header.
 * So the header is first walked, as the format's specification has it, to see that all is there. */
#include "variables.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

/* Sizes are doubles, which cannot overflow. Beyond the file's end, every number reads as 0. */
typedef struct {
  int descriptor, count_bytes;
  double at, end;
} header;

static double take(header *h, int bytes) {
  unsigned char digits[8] = {0};
  if (h->at + bytes <= h->end)
    ferry_read_at(h->descriptor, digits, bytes, (int64_t)h->at);
  h->at += bytes;
  double number = 0;
  for (int k = 0; k < bytes; k++)
    number = 256 * number + digits[k];
  return number;
}

static double padded(double bytes) {
  return 4 * ceil(bytes / 4);
}

static void skip_values(header *h, double size) {
  double count = take(h, h->count_bytes);
  h->at += padded(count * size);
}

/* A list that the file has no room for ends the walk. */
static int64_t take_length(header *h, double least_bytes_each) {
  double count = take(h, h->count_bytes);
  if (h->at + count * least_bytes_each <= h->end)
    return (int64_t)count;
  h->at += count * least_bytes_each;
  return 0;
}

static int64_t take_list(header *h) {
  h->at += 4;
  return take_length(h, 2 * h->count_bytes);
}

static double take_type_size(header *h) {
  static const double sizes[NC_UINT64 + 1] = {0, 1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8};
  double type = take(h, 4);
  return sizes[type <= NC_UINT64 ? (int)type : 0];
}

static void skip_attributes(header *h) {
  for (int64_t left = take_list(h); left > 0 && h->at <= h->end; left--) {
    skip_values(h, 1);
    skip_values(h, take_type_size(h));
  }
}

/* The values in it, or in one of its records. */
static double take_shape(header *h, const double *lengths, int64_t dimensions, bool *has_records) {
  double values = 1;
  for (int64_t left = take_length(h, h->count_bytes); left > 0; left--) {
    double id = take(h, h->count_bytes),
           length = id < (double)dimensions ? lengths[(int64_t)id] : 1;
    *has_records |= length == 0;
    values *= fmax(length, 1);
  }
  return values;
}

static double needed_bytes(int descriptor, int64_t file_bytes) {
  header h = {descriptor, .at = 3, .end = (double)file_bytes};
  double version = take(&h, 1);
  h.count_bytes = version == 5 ? 8 : 4;
  double records = take(&h, h.count_bytes);
  int64_t dimensions = take_list(&h), with_records = 0;
  double *lengths = calloc((size_t)dimensions + 1, sizeof *lengths);
  if (!lengths)
    return INFINITY;
  for (int64_t k = 0; k < dimensions && h.at <= h.end; k++) {
    skip_values(&h, 1);
    lengths[k] = take(&h, h.count_bytes);
  }
  skip_attributes(&h);
  double ends[2] = {0, 0}, record = 0; /* of the other variables, and of the first record */
  for (int64_t left = take_list(&h); left > 0 && h.at <= h.end; left--) {
    bool has_records = false;
    skip_values(&h, 1);
    double bytes = take_shape(&h, lengths, dimensions, &has_records);
    skip_attributes(&h);
    bytes *= take_type_size(&h);
    h.at += h.count_bytes;
    ends[has_records] = fmax(ends[has_records], take(&h, version == 1 ? 4 : 8) + bytes);
    if (has_records) /* a lone one has no padding */
      record = with_records++ ? padded(record) + padded(bytes) : bytes;
  }
  free(lengths);
  return fmax(fmax(h.at, ends[0]), records > 0 ? ends[1] + (records - 1) * record : 0);
}

bool ferry_nc_check_classic(const char *path, ferry_error *error) {
  struct stat status;
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  bool is_classic = descriptor >= 0 && fstat(descriptor, &status) == 0 &&
                    ferry_format_of(descriptor, status.st_size)->reading == FERRY_AS_NETCDF;
  double needed = is_classic ? needed_bytes(descriptor, status.st_size) : 0;
  if (descriptor >= 0)
    close(descriptor);
  return !is_classic || needed <= (double)status.st_size ||
         ferry_fail(
             error, FERRY_BAD_INPUT,
             "%s is truncated or damaged: its header asks for %.15g bytes, and it has %.15g. "
             "Was a copy cut short?",
             path, needed, (double)status.st_size);
}
