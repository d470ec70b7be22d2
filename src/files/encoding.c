/* What stored numbers stand for, by the attributes of the CF conventions. Neither netCDF's library
 * nor HDF5's applies them. */
#include "state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Some writers give a number as text. */
static ferry_attribute numbers_of(const ferry_array_file *file, const char *name) {
  ferry_attribute found = file->reader->attribute(file, name);
  char *end;
  double value = strtod(found.text, &end);
  return found.text[0] && !*end ? (ferry_attribute){.count = 1, .values = {value}} : found;
}

static double single(ferry_attribute attribute, double if_absent) {
  return attribute.count == 0   ? if_absent
         : attribute.count == 1 ? (double)attribute.values[0]
                                : NAN;
}

static bool take_packing(ferry_array_file *file, ferry_error *error) {
  ferry_attribute scale = numbers_of(file, "scale_factor"), offset = numbers_of(file, "add_offset");
  ferry_encoding *encoding = &file->encoding;
  ferry_element element = file->layout.element;
  encoding->scale = single(scale, 1);
  encoding->offset = single(offset, 0);
  encoding->packed = encoding->scale != 1 || encoding->offset != 0;
  encoding->in_f32 = (!scale.count || scale.is_f32) && (!offset.count || offset.is_f32) &&
                     element.size <= (element.kind == 'f' ? 4 : 2);
  if (!isfinite(encoding->scale) || !isfinite(encoding->offset))
    return ferry_fail(
        error, FERRY_BAD_INPUT,
        "%s cannot be unpacked: its %s is not one finite number. Correct that attribute.",
        file->path, isfinite(encoding->scale) ? "add_offset" : "scale_factor");

  /* HDF-EOS's products differ on how their two attributes combine. */
  ferry_attribute foreign = numbers_of(file, "ScaleFactor");
  return scale.count || !foreign.count ||
         (single(foreign, 1) == 1 && single(numbers_of(file, "Offset"), 0) == 0) ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "%s cannot be unpacked: products differ on what ScaleFactor and Offset mean. "
                    "Give it scale_factor and add_offset, for stored * scale_factor + add_offset.",
                    file->path);
}

/* An attribute's value as the array would hold it, or NaN, which matches and bounds nothing. */
static long double as_stored(const ferry_array_file *file, long double value) {
  ferry_element element = file->layout.element;
  if (element.kind == 'f')
    return element.size == 4 ? (float)value : value;
  if (file->signed_in_file && value < 0)
    value += ldexpl(1, 8 * element.size);
  return value == floorl(value) ? value : NAN;
}

static void add_markers(ferry_array_file *file, const ferry_attribute *list) {
  ferry_encoding *encoding = &file->encoding;
  for (int k = 0; k < list->count && encoding->marker_count < FERRY_MOST_MARKERS; k++)
    if (!isnan(as_stored(file, list->values[k])))
      encoding->markers[encoding->marker_count++] = as_stored(file, list->values[k]);
}

static void take_mask(ferry_array_file *file) {
  static const char *const names[] = {"_FillValue", "missing_value", "MissingValue"};
  ferry_encoding *encoding = &file->encoding;
  for (int k = 0; k < 3; k++) {
    ferry_attribute list = numbers_of(file, names[k]);
    add_markers(file, k == 0 && list.count <= 0 && !file->signed_in_file ? &file->fills : &list);
    if (list.count < 0)
      ferry_array_note(file, "its %s is not a short list of numbers, and is ignored.", names[k]);
  }
  ferry_attribute range = numbers_of(file, "valid_range");
  bool has_range = range.count == 2;
  encoding->least =
      as_stored(file, has_range ? range.values[0] : single(numbers_of(file, "valid_min"), NAN));
  encoding->most =
      as_stored(file, has_range ? range.values[1] : single(numbers_of(file, "valid_max"), NAN));
  encoding->masks = encoding->marker_count || !isnan(encoding->least) || !isnan(encoding->most);
}

bool ferry_take_encoding(ferry_array_file *file, ferry_error *error) {
  file->signed_in_file = file->layout.element.kind == 'i' &&
                         strcasecmp(file->reader->attribute(file, "_Unsigned").text, "true") == 0;
  if (file->signed_in_file)
    file->layout.element.kind = 'u';
  take_mask(file);
  return take_packing(file, error);
}
