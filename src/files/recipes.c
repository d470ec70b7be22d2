/* Python that turns an HDF5 or netCDF array into a .npy file of the same meaning. It reads the
 * stored numbers and applies the attributes itself: h5py applies none, and netCDF4 passes over one
 * that the variable's type cannot hold exactly. */
#include "state.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((format(printf, 2, 3))) static void add(ferry_recipe *recipe, const char *format,
                                                      ...) {
  size_t used = strlen(recipe->text);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(recipe->text + used, sizeof recipe->text - used, format, arguments);
  va_end(arguments);
}

/* As bytes unless it is plain, since a name need not be UTF-8. */
static void add_name(ferry_recipe *recipe, const char *before, const char *name) {
  bool is_plain = true;
  for (const char *at = name; *at; at++)
    is_plain &= (unsigned char)*at <= '~';
  add(recipe, "%s%s'", before, is_plain ? "" : "b");
  for (const unsigned char *at = (const unsigned char *)name; *at; at++)
    add(recipe, *at < ' ' || *at > '~' || *at == '\'' || *at == '\\' ? "\\x%02x" : "%c", *at);
  add(recipe, "'");
}

/* With digits enough to be read back exactly. */
static void add_number(ferry_recipe *recipe, const char *before, long double value) {
  char text[32];
  snprintf(text, sizeof text, "%.15g", (double)value);
  if (isinf(value))
    add(recipe, "%s%snumpy.inf", before, value < 0 ? "-" : "");
  else if (value == floorl(value) && value >= -0x1p63L && value < 0x1p64L)
    add(recipe, "%s%.0Lf", before, value);
  else
    add(recipe, "%s%.*g", before, strtod(text, NULL) == value ? 15 : 17, (double)value);
}

static void add_gaps(ferry_recipe *recipe, const ferry_encoding *encoding) {
  const char *joint = "";
  for (int k = 0; k < encoding->marker_count + 2; k++) {
    long double value = k == 0   ? encoding->least
                        : k == 1 ? encoding->most
                                 : encoding->markers[k - 2];
    if (isnan(value))
      continue;
    add(recipe, "%s(a %s", joint, k == 0 ? "<" : k == 1 ? ">" : "==");
    add_number(recipe, " ", value);
    add(recipe, ")");
    joint = " | ";
  }
}

ferry_recipe ferry_recipe_for(const ferry_array_file *file, const char *filling) {
  const ferry_encoding *encoding = &file->encoding;
  ferry_recipe recipe = {""};
  add_name(&recipe, "import h5py, numpy; a = h5py.File(", file->stored_in);
  add_name(&recipe, ", 'r')[", file->stored_as);
  add(&recipe, "][...].astype('%c%d')%s; numpy.save('new.npy', ", file->layout.element.kind,
      file->layout.element.size, file->layout.fortran_order ? ".T" : "");
  if (encoding->masks) {
    add(&recipe, "numpy.where(");
    add_gaps(&recipe, encoding);
    add(&recipe, ", %s, ", filling);
  }
  add(&recipe, encoding->packed && encoding->in_f32  ? "a.astype('f4')"
               : encoding->packed || encoding->masks ? "a.astype('f8')"
                                                     : "a");
  if (encoding->packed) {
    add_number(&recipe, " * ", encoding->scale);
    add_number(&recipe, " + ", encoding->offset);
  }
  add(&recipe, encoding->masks ? "))" : ")");
  return recipe;
}

/* For a file that cannot be opened here. It follows lines that set `a`, `get` and `fill`. */
#define APPLY_ATTRIBUTES                                                                           \
  "unsigned = a.dtype.kind == 'i' and 'true' in str(get('_Unsigned')).lower()\n"                   \
  "cast = lambda x: numpy.array(x, a.dtype if a.dtype.kind == 'f' else float)\n"                   \
  "stored = lambda x: cast(x) % 256.0 ** a.itemsize if unsigned else cast(x)\n"                    \
  "ends = get('valid_range', [get('valid_min', numpy.nan), get('valid_max', numpy.nan)])\n"        \
  "marks = [get('_FillValue', [] if unsigned else fill), get('missing_value', [])]\n"              \
  "u, ends, marks = stored(a), stored(numpy.hstack(ends)), stored(numpy.hstack(marks))\n"          \
  "gaps = numpy.isin(u, marks) | (u < ends[0]) | (u > ends[1])\n"                                  \
  "scale, offset = numpy.hstack([get('scale_factor', 1), get('add_offset', 0)]).astype(float)\n"   \
  "numpy.save('new.npy', numpy.where(gaps, numpy.nan, u.astype(float) * scale + offset))"

const char ferry_netcdf_recipe[] =
    "\nimport netCDF4, numpy\n"
    "v = netCDF4.Dataset(FILE)[NAME]\n"
    "v.set_auto_maskandscale(False)\n"
    "a, get = numpy.array(v[...]), v.__dict__.get\n"
    "fill = netCDF4.default_fillvals[a.dtype.str[1:]] if a.itemsize > 1 else []\n" APPLY_ATTRIBUTES;

const char ferry_hdf5_recipe[] =
    "\nimport h5py, numpy\n"
    "v = h5py.File(FILE, 'r')[DATASET]\n"
    "a, get = v[...], v.attrs.get\n"
    "fill = v.fillvalue if v.fillvalue and '_NCProperties' in v.file.attrs else "
    "[]\n" APPLY_ATTRIBUTES;
