/* Changes to a file of several arrays. Its library never writes to the file itself, but to a copy,
 * which then takes the file's name. So any reader finds it whole at any moment. */
#ifndef FERRY_FILES_UPDATE_UPDATE_H
#define FERRY_FILES_UPDATE_UPDATE_H

#include "../state.h"

/* original.c: the file as it is before a change. While it is open, other jobs wait. */

typedef struct {
  char path[PATH_MAX]; /* with links followed */
  int descriptor;      /* -1 if there is no file, and then the status is all zero */
  struct stat status;
  ferry_lock turn;
} original;

/* Waits `patience` seconds for another program that is writing it. Close it after a failure too. */
bool ferry_original_open(original *old, const ferry_array_file *file, double patience,
                         ferry_error *error);
void ferry_original_close(original *old);

/* Whether its name still leads to it, and it has not been written to. */
bool ferry_original_is_current(const original *old);

/* Makes a draft with its contents, for a library to open, if the disk has room for the array too.
 * It is the spare, if `takes_spare` and there is a valid one. */
bool ferry_original_copy(const original *old, const ferry_array_file *file, bool takes_spare,
                         ferry_draft *draft, ferry_error *error);

/* spare.c */

/* Puts a valid spare in the draft's place, and removes any other. */
bool ferry_spare_take(const original *old, const ferry_draft *draft);

/* Gives the original the spare's name too, before the draft takes its own. */
bool ferry_spare_link(const original *old);

/* Once the draft has: whether the original may be changed. */
bool ferry_spare_is_free(const original *old, const ferry_array_file *file);

/* Marks it as equal to the file of that status, or with NULL removes it. */
void ferry_spare_settle(const original *old, const struct stat *equal);

#endif
