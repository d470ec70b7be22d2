/* The members of a file, for messages, and to find its only array. */
#include "state.h"

#include <stdio.h>
#include <string.h>

enum { MOST_LISTED = 12 };

const char *const ferry_helper_attributes[] = {
    "coordinates",         "bounds",        "climatology", "grid_mapping",
    "ancillary_variables", "cell_measures", NULL};

static bool is_helper(const ferry_listing *list, const char *name) {
  char word[FERRY_MEMBER_ROOM];
  snprintf(word, sizeof word, " %s ", basename(name));
  return strstr(list->helpers, word);
}

void ferry_listing_add_helpers(ferry_listing *list, const char *name, ferry_attribute names) {
  char *rest = names.text;
  for (const char *word; (word = strtok_r(rest, " ", &rest));) {
    size_t used = strlen(list->helpers);
    if (!is_helper(list, word) && strcmp(basename(word), basename(name)) != 0)
      snprintf(list->helpers + used, sizeof list->helpers - used, " %s ", basename(word));
  }
}

bool ferry_listing_add(ferry_listing *list, const char *name, ferry_member_kind kind, int axes) {
  if (kind == FERRY_DATA && is_helper(list, name))
    kind = FERRY_ANY_ARRAY;
  if (kind > list->wanted || list->count > MOST_LISTED)
    return list->count > MOST_LISTED;
  if (list->count++ == 0 || axes > list->most_axes) {
    snprintf(list->likeliest, sizeof list->likeliest, "/%s", name);
    list->most_axes = axes;
  }
  size_t used = strlen(list->names);
  snprintf(list->names + used, sizeof list->names - used,
           list->count > MOST_LISTED ? " and more" : " /%s", name);
  return list->count > MOST_LISTED;
}

ferry_listing ferry_list(ferry_lister lister, ferry_member_kind wanted) {
  ferry_listing list = {.wanted = wanted, .context = lister.context, .seeks_helpers = true};
  if (wanted == FERRY_DATA)
    lister.visit(&list);
  list.seeks_helpers = false;
  lister.visit(&list);
  if (!list.count)
    strcpy(list.names, " (none)");
  return list;
}

/* A lone scalar or coordinate will do, and anything else is then refused with its cause. */
bool ferry_choose_member(ferry_array_file *file, ferry_lister lister, ferry_error *error) {
  char *name = file->member;
  if (file->dataset_name && *file->dataset_name)
    return snprintf(name, FERRY_MEMBER_ROOM, "%s", file->dataset_name) > 0;
  ferry_listing list = ferry_list(lister, FERRY_DATA);
  while (list.count == 0 && list.wanted != FERRY_ANY_MEMBER)
    list = ferry_list(lister, list.wanted + 1);
  memcpy(name, list.likeliest, FERRY_MEMBER_ROOM);
  if (list.count == 0)
    return ferry_fail(error, FERRY_BAD_INPUT, "%s holds no array of real numbers.",
                      file->disk_path);
  return list.count == 1 ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "%s holds several datasets:%s\nName a dataset, as in %s:%s", file->disk_path,
                    list.names, file->disk_path, list.likeliest);
}

bool ferry_refuse_member(const ferry_array_file *file, ferry_lister lister, const char *fault,
                         ferry_error *error) {
  if (fault)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "%s is not an array of real numbers: %s. The file's arrays are:%s",
                      file->path, fault, ferry_list(lister, FERRY_ANY_ARRAY).names);
  return ferry_fail(error, FERRY_BAD_INPUT, "%s is not a dataset of that file, which has:%s",
                    file->path, ferry_list(lister, FERRY_ANY_MEMBER).names);
}
