/* Parses and describes tables of ferry_option. `tables` ends with NULL. */
#ifndef FERRY_OPTION_PARSER_H
#define FERRY_OPTION_PARSER_H

#include "ferry/error.h"
#include "ferry/options.h"

#include <stdio.h>

bool ferry_options_parse(const ferry_option *const *tables, int argc, char **argv,
                         ferry_error *error);

void ferry_options_print_help(FILE *out, const char *program, const char *summary,
                              const ferry_option *const *tables, const char *examples);

/* The index of the first `length` characters of `word` within "a|b|c", or -1. */
int ferry_choice_index(const char *choices, const char *word, size_t length);

/* Reads "all", or words from `choices` ("a|b|c") between commas, into a flag for each choice. */
bool ferry_parse_words(const char *option, const char *text, const char *choices, bool *chosen,
                       ferry_error *error);

#endif
