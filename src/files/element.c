#include "state.h"

#include <math.h>
#include <string.h>

typedef union {
  unsigned char bytes[sizeof(long double)];
  long double extended;
  double f64;
  float f32;
  uint64_t u64;
  uint32_t u32;
  uint16_t u16;
  uint8_t u8;
} any_number;

ferry_element ferry_element_of(ferry_type type) {
  static const ferry_element elements[] = {
      [FERRY_F64] = {'f', 8}, [FERRY_F32] = {'f', 4}, [FERRY_I64] = {'i', 8},
      [FERRY_I32] = {'i', 4}, [FERRY_I16] = {'i', 2}, [FERRY_I8] = {'i', 1},
      [FERRY_U64] = {'u', 8}, [FERRY_U32] = {'u', 4}, [FERRY_U16] = {'u', 2},
      [FERRY_U8] = {'u', 1}};
  return elements[type];
}

bool ferry_element_is_readable(ferry_element element) {
  bool wide = element.size == 2 || element.size == 4 || element.size == 8;
  if (element.kind == 'f')
    return wide || element.size == sizeof(long double);
  if (element.kind == 'i' || element.kind == 'u')
    return wide || element.size == 1;
  return element.kind == 'b' && element.size == 1;
}

bool ferry_element_is(ferry_element element, ferry_type type) {
  ferry_element wanted = ferry_element_of(type);
  return element.kind == wanted.kind && element.size == wanted.size && !element.swapped;
}

static double from_half(uint16_t bits) {
  int exponent = bits >> 10 & 31, fraction = bits & 1023;
  double magnitude = exponent == 0   ? ldexp(fraction, -24)
                     : exponent < 31 ? ldexp(fraction + 1024, exponent - 25)
                     : fraction      ? NAN
                                     : INFINITY;
  return bits >> 15 ? -magnitude : magnitude;
}

/* A long double holds every 64-bit integer, so each value is rounded only once. */
long double ferry_decode(ferry_element element, const char *from) {
  any_number number = {{0}};
  for (int k = 0; k < element.size; k++)
    number.bytes[k] = (unsigned char)from[element.swapped ? element.size - 1 - k : k];
  if (element.kind == 'f')
    return element.size == 2   ? from_half(number.u16)
           : element.size == 4 ? number.f32
           : element.size == 8 ? number.f64
                               : number.extended;
  if (element.kind == 'i')
    return element.size == 1   ? (int8_t)number.u8
           : element.size == 2 ? (int16_t)number.u16
           : element.size == 4 ? (int32_t)number.u32
                               : (int64_t)number.u64;
  if (element.kind == 'b')
    return number.u8 != 0;
  return element.size == 1   ? number.u8
         : element.size == 2 ? number.u16
         : element.size == 4 ? number.u32
                             : number.u64;
}

ferry_attribute ferry_decode_list(ferry_element element, const char *from, int count) {
  ferry_attribute list = {.count = count, .is_f32 = ferry_element_is(element, FERRY_F32)};
  for (int64_t k = 0; k < count; k++)
    list.values[k] = ferry_decode(element, from + k * element.size);
  return list;
}

static bool encode_integer(ferry_element element, long double value, char *to) {
  long double end = ldexpl(1, 8 * element.size - (element.kind == 'i'));
  if (!(value < end && value >= (element.kind == 'i' ? -end : 0) && value == floorl(value)))
    return false;
  uint64_t bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
  any_number number = element.size == 1   ? (any_number){.u8 = (uint8_t)bits}
                      : element.size == 2 ? (any_number){.u16 = (uint16_t)bits}
                      : element.size == 4 ? (any_number){.u32 = (uint32_t)bits}
                                          : (any_number){.u64 = bits};
  memcpy(to, number.bytes, (size_t)element.size);
  return true;
}

void ferry_copy_line(ferry_line line, int size) {
  if (line.from_step == size && line.to_step == size) {
    memcpy(line.to, line.from, (size_t)(line.count * size));
    return;
  }
  for (int64_t k = 0; k < line.count; k++)
    if (size == sizeof(double)) /* a size that the compiler knows needs no call */
      memcpy(line.to + k * line.to_step, line.from + k * line.from_step, sizeof(double));
    else
      memcpy(line.to + k * line.to_step, line.from + k * line.from_step, (size_t)size);
}

bool ferry_is_missing(const ferry_encoding *encoding, long double stored) {
  bool missing = encoding->masks && (stored < encoding->least || stored > encoding->most);
  for (int k = 0; k < encoding->marker_count; k++)
    missing |= stored == encoding->markers[k];
  return missing;
}

static double unpacked(const ferry_encoding *encoding, long double stored) {
  return encoding->in_f32 ? (float)stored * (float)encoding->scale + (float)encoding->offset
                          : (double)stored * encoding->scale + encoding->offset;
}

int64_t ferry_convert_line(ferry_line line, ferry_element element, const ferry_encoding *encoding,
                           ferry_type type) {
  ferry_element wanted = ferry_element_of(type);
  bool from_f64 = ferry_element_is(element, FERRY_F64);
  bool from_f32 = ferry_element_is(element, FERRY_F32);
  for (int64_t k = 0; k < line.count; k++) {
    const char *source = line.from + k * line.from_step;
    char *target = line.to + k * line.to_step;
    long double value = from_f64   ? *(const double *)source
                        : from_f32 ? *(const float *)source
                                   : ferry_decode(element, source);
    if (encoding->masks && ferry_is_missing(encoding, value))
      return k;
    if (encoding->packed)
      value = unpacked(encoding, value);
    if (type == FERRY_F64)
      *(double *)target = (double)value;
    else if (type == FERRY_F32)
      *(float *)target = (float)value;
    else if (!encode_integer(wanted, value, target))
      return k;
  }
  return line.count;
}
