/* What an axis is, by the CF conventions or by its name. */
#include "state.h"

#include "base/base.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

const char *const ferry_axis_attribute_names[] = {"units", "axis", "positive", "standard_name"};

static bool is_among(const char *word, size_t length, const char *words) {
  char wanted[FERRY_AXIS_ROOM + 2];
  snprintf(wanted, sizeof wanted, " %.*s ", (int)lesser((int64_t)length, FERRY_AXIS_ROOM - 1),
           word);
  return length > 0 && strcasestr(words, wanted);
}

/* Whether a part of a name such as x_2, valid_time or lat0 is one of the words. */
static bool has_word(const char *name, const char *words) {
  while (*name) {
    size_t length = 0;
    while (isalpha((unsigned char)name[length]))
      length++;
    if (is_among(name, length, words))
      return true;
    name += length ? length : 1;
  }
  return false;
}

bool ferry_names_time(const char *name) {
  return has_word(name, " time times date dates datetime step steps year month day hour ") ||
         strcasecmp(name, "t") == 0;
}

static char role_in_name(const char *name) {
  static const char *const words[] = {
      " x nx xc xf xh xt xu lon long longitude rlon east easting ",
      " y ny yc yf yh yt yv lat latitude rlat north northing ",
      " z nz zc zf zh zt zw depth height altitude elevation lev level plev layer bottom "};
  for (int k = 0; k < 3; k++)
    if (has_word(name, words[k]))
      return "XYZ"[k];
  return (char)(ferry_names_time(name) ? 'T' : 0);
}

static char role_in_units(const char *units) {
  if (strstr(units, " since ") ||
      is_among(units, strlen(units),
               " s sec second seconds ms ns min minutes h hr hour hours d day days months years "))
    return 'T';
  if (strncasecmp(units, "degree", 6) != 0)
    return 0;
  if (has_word(units, " east e degreee degreese "))
    return 'X';
  return (char)(has_word(units, " north n degreen degreesn ") ? 'Y' : 0);
}

static bool is_angle(const ferry_axis *axis) {
  return *axis->units ? has_word(axis->units, " degree degrees deg radian radians rad ") ||
                            strncasecmp(axis->units, "degree", 6) == 0 || strstr(axis->units, "°")
                      : has_word(axis->name, " lon long longitude rlon lat latitude rlat ");
}

void ferry_interpret_axis(ferry_axis *axis, const char *const texts[FERRY_AXIS_ATTRIBUTES],
                          double middle) {
  enum { UNITS, AXIS, POSITIVE, STANDARD_NAME };
  snprintf(axis->units, sizeof axis->units, "%.63s", texts[UNITS]);
  bool is_depth = has_word(axis->name, " depth ") || has_word(texts[STANDARD_NAME], " depth ");
  axis->points_down = *texts[POSITIVE] ? strcasecmp(texts[POSITIVE], "down") == 0
                                       : is_depth && middle > 0; /* negative ones are heights */
  axis->is_angle = is_angle(axis);
  /* The surest sign comes first. */
  const int roles[] = {
      role_in_units(axis->units),
      is_among(texts[AXIS], *texts[AXIS] != 0, " x y z t ") ? toupper(*texts[AXIS]) : '\0',
      *texts[POSITIVE] ? 'Z' : '\0', role_in_name(texts[STANDARD_NAME]), role_in_name(axis->name)};
  size_t k = 0;
  while (!roles[k] && k + 1 < sizeof roles / sizeof *roles)
    k++;
  axis->role = (char)roles[k];
}

void ferry_name_axis(ferry_axis *axis, const char *name) {
  if (!has_word(name, " dim ") || role_in_name(name)) /* else a library has made it up */
    snprintf(axis->name, sizeof axis->name, "%.63s", name);
  axis->role = role_in_name(axis->name);
}
