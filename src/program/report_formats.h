/* A report is a JSON document; the table and the CSV are views of it. */
#ifndef FERRY_REPORT_FORMATS_H
#define FERRY_REPORT_FORMATS_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

void ferry_print_table(FILE *out, json_t *document);
bool ferry_print_csv(FILE *out, json_t *document);

/* "2 x NVIDIA H100, 1 x NVIDIA A100": each device counts once, however many ranks share it. */
void ferry_summarise_devices(json_t *document, char *text, size_t room);

/* A JSON string in which bytes that are not UTF-8, as a file name may hold, become U+FFFD. */
json_t *ferry_json_text(const char *text);

#endif
