/* A TIFF file has only a list of pages. What they stand for is in the first one's description. */
#include "stack.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  double planes; /* in all */
  int long_axes; /* of more than one plane */
  bool has_time;
} plane_axes;

static bool is_imagej(const char *text) {
  return strncmp(text, "ImageJ=", strlen("ImageJ=")) == 0;
}

static double count_after(const char *text, const char *key) {
  const char *found = strstr(text, key);
  return found ? fmax(1, (double)strtoll(found + strlen(key), NULL, 10)) : 1;
}

static plane_axes named_axes(const char *text, const char *z, const char *channel,
                             const char *time) {
  double slices = count_after(text, z), channels = count_after(text, channel);
  double frames = count_after(text, time);
  return (plane_axes){slices * channels * frames, (slices > 1) + (channels > 1) + (frames > 1),
                      frames > 1};
}

/* tifffile's {"shape": [5, 64, 64], "axes": "TYX"}. `list` is at the bracket. */
static plane_axes shaped_axes(const char *text, const char *list, const tiff_stack *stack) {
  static const char key[] = "\"axes\": \"";
  const char *names = strstr(text, key);
  names = names ? names + strlen(key) : "";
  plane_axes found = {1 / ((double)stack->width * (double)stack->height),
                      -(stack->width > 1) - (stack->height > 1)};
  for (char *end; *list == '[' || *list == ','; list = end, names += *names != '\0') {
    double size = (double)strtoll(list + 1, &end, 10);
    found.planes *= size;
    found.long_axes += size > 1;
    found.has_time |= size > 1 && *names == 'T';
  }
  found.planes = round(found.planes);
  return found;
}

bool ferry_tiff_promised_planes(const ferry_array_file *file, const tiff_stack *stack,
                                double *planes, ferry_error *error) {
  const char *text = "";
  TIFFGetField(stack->library, TIFFTAG_IMAGEDESCRIPTION, &text);
  const char *shape = strstr(text, "\"shape\": [");
  plane_axes found = {1};
  if (is_imagej(text)) {
    found = named_axes(text, "\nslices=", "\nchannels=", "\nframes=");
    found.planes = fmax(found.planes, count_after(text, "\nimages="));
  } else if (strstr(text, "<OME")) {
    found = named_axes(text, " SizeZ=\"", " SizeC=\"", " SizeT=\"");
  } else if (text[0] == '{' && shape) {
    found = shaped_axes(text, strchr(shape, '['), stack);
  }
  *planes = found.planes;
  return (found.long_axes <= 1 && !found.has_time) ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "the pages of %s run along %s, and Ferry takes pages as z. Save one time and "
                    "one channel, as a stack of slices.",
                    file->path, found.has_time ? "time" : "several axes");
}

/* The text after the key, up to the line's end or a quote. */
static ferry_name text_after(const char *text, const char *key, const char *absent) {
  const char *found = strstr(text, key);
  found = found ? found + strlen(key) : absent;
  ferry_name value;
  snprintf(value.text, sizeof value.text, "%.*s", (int)strcspn(found, "\n\""), found);
  return value;
}

/* In any locale; 0 if it is no number. */
static double length_after(const char *text, const char *key, double absent) {
  json_t *number = json_loads(text_after(text, key, "").text, JSON_DECODE_ANY, NULL);
  double length = strstr(text, key) ? json_number_value(number) : absent;
  json_decref(number);
  return length;
}

static double width_by_tag(TIFF *library, uint32_t tag) {
  float resolution = 1;
  TIFFGetField(library, tag, &resolution);
  return 1 / (double)resolution;
}

/* Inches come from a picture's dots per inch, which say nothing of the sample. */
void ferry_tiff_find_voxel(const tiff_stack *stack, double voxel[3]) {
  const char *text = "";
  TIFFGetField(stack->library, TIFFTAG_IMAGEDESCRIPTION, &text);
  ferry_name units[3] = {text_after(text, "\nunit=", "pixel")};
  if (is_imagej(text) && strncmp(units[0].text, "pixel", 5) != 0 &&
      strncmp(units[0].text, "inch", 4) != 0) {
    voxel[0] = width_by_tag(stack->library, TIFFTAG_XRESOLUTION);
    voxel[1] = width_by_tag(stack->library, TIFFTAG_YRESOLUTION);
    voxel[2] = length_after(text, "\nspacing=", 1);
    units[1] = text_after(text, "\nyunit=", units[0].text);
    units[2] = text_after(text, "\nzunit=", units[0].text);
  } else if (strstr(text, "<OME") && strstr(text, " PhysicalSizeX=\"")) {
    for (int a = 0; a < 3; a++) {
      char key[32];
      snprintf(key, sizeof key, " PhysicalSize%c=\"", "XYZ"[a]);
      bool is_given = strstr(text, key);
      voxel[a] = length_after(text, key, voxel[0]);
      snprintf(key, sizeof key, " PhysicalSize%cUnit=\"", "XYZ"[a]);
      units[a] = text_after(text, key, is_given ? "µm" : units[0].text);
    }
  } else {
    return;
  }
  for (int a = 0; a < 3; a++)
    if (!(voxel[a] > 0 && isfinite(voxel[a])) ||
        strcmp(ferry_symbol_of(units[a].text), ferry_symbol_of(units[0].text)) != 0)
      voxel[a] = NAN;
}
