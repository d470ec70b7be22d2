/* A TIFF file has only a list of pages. What they stand for is in the first one's description. */
#include "stack.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  double planes; /* in all */
  int long_axes; /* of more than one plane */
  bool has_time;
} plane_axes;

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
  if (strncmp(text, "ImageJ=", strlen("ImageJ=")) == 0) {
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
