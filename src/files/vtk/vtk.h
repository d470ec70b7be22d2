/* What the files that write VTK's XML formats share. */
#ifndef FERRY_FILES_VTK_VTK_H
#define FERRY_FILES_VTK_VTK_H

#include "../state.h"

#include <stdio.h>

/* text.c */

/* Whether XML can hold it: UTF-8, with no control character but tabs and line ends. */
bool ferry_xml_can_hold(const char *text);

/* As the value of an attribute, with &#N; for all that has a meaning there. */
void ferry_xml_print(FILE *stream, const char *text);

/* The reverse, up to the closing quote. False if there is none, or no room. */
bool ferry_xml_scan(const char *value, char *text, size_t room);

/* With blanks between them, and decimal points in any locale. */
void ferry_xml_print_reals(FILE *stream, const double *values, int count);

#endif
