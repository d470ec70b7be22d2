#include "program.h"

#include "base/base.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

int ferry_choice_index(const char *choices, const char *word, size_t length) {
  for (int index = 0;; index++) {
    size_t choice_length = strcspn(choices, "|");
    if (choice_length == length && strncmp(choices, word, length) == 0)
      return index;
    if (choices[choice_length] == '\0')
      return -1;
    choices += choice_length + 1;
  }
}

static bool store_whole_number(const ferry_option *option, const char *text, ferry_error *error) {
  int64_t value = 0;
  if (!(option->count ? ferry_parse_count(text, &value) : ferry_parse_bytes(text, &value)))
    return ferry_fail(error, FERRY_BAD_INPUT, "%s '%s' is not %s, from 0 to 2^63 - 1.",
                      option->name, text,
                      option->count ? "a whole number such as 2000000, 2_000_000, 2e6 or 2^21"
                                    : "a number of bytes such as 4096, 64MiB or 2GB");
  if (value < option->least)
    return ferry_fail(error, FERRY_BAD_INPUT, "%s %s is too small: the least is %" PRId64 ".",
                      option->name, text, option->least);
  if (option->most && value > option->most)
    return ferry_fail(error, FERRY_BAD_INPUT, "%s %s is too large: the most is %" PRId64 ".",
                      option->name, text, option->most);
  *(option->count ? option->count : option->bytes) = value;
  return true;
}

static bool store_real(const ferry_option *option, const char *text, ferry_error *error) {
  char *end;
  double value = strtod(text, &end);
  bool any = option->sign == FERRY_ANY_SIGN, zero = option->sign == FERRY_NOT_NEGATIVE;
  if (*end != '\0' || !isfinite(value) || !(any || value > 0 || (zero && value == 0)))
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "%s '%s' is not a finite number%s, such as 0.25 or 1e-8.", option->name, text,
                      any    ? ""
                      : zero ? " of zero or more"
                             : " above zero");
  *option->real = value;
  return true;
}

static bool store(const ferry_option *option, const char *text, ferry_error *error) {
  if (*text == '\0')
    return ferry_fail(error, FERRY_BAD_INPUT, "%s has an empty value; is a shell variable unset?",
                      option->name);
  if (option->count || option->bytes)
    return store_whole_number(option, text, error);
  if (option->real)
    return store_real(option, text, error);
  if (option->choice) {
    *option->choice = ferry_choice_index(option->placeholder, text, strlen(text));
    if (*option->choice < 0)
      return ferry_fail(error, FERRY_BAD_INPUT, "%s '%s' is not one of %s.", option->name, text,
                        option->placeholder);
  } else if (option->text) {
    *option->text = text;
  }
  return true;
}

/* A one-letter name such as --n may also be typed -n. */
static bool is_named(const char *name, const char *typed, size_t length) {
  if (name && length == 2 && strlen(name) == 3)
    name++;
  return name && strlen(name) == length && strncmp(name, typed, length) == 0;
}

static const ferry_option *find_named(const ferry_option *const *tables, const char *typed,
                                      size_t length) {
  for (; *tables; tables++)
    for (const ferry_option *option = *tables; option->name; option++)
      if (is_named(option->name, typed, length) || is_named(option->alias, typed, length))
        return option;
  return NULL;
}

static const ferry_option *find_plain(const ferry_option *const *tables, int position) {
  for (; *tables; tables++)
    for (const ferry_option *option = *tables; option->name; option++)
      if (option->name[0] != '-' && position-- == 0)
        return option;
  return NULL;
}

static bool refuse_unknown(const ferry_option *const *tables, const char *typed,
                           ferry_error *error) {
  const char *stem = typed + strspn(typed, "-"), *likely = NULL;
  size_t longest = 2;
  for (; *tables; tables++)
    for (const ferry_option *option = *tables; option->name; option++) {
      size_t shared = 0;
      while (option->name[0] == '-' && stem[shared] && stem[shared] == option->name[2 + shared])
        shared++;
      if (shared > longest) {
        longest = shared;
        likely = option->name;
      }
    }
  if (likely)
    return ferry_fail(error, FERRY_BAD_INPUT, "unknown option '%s'; did you mean %s?", typed,
                      likely);
  return ferry_fail(error, FERRY_BAD_INPUT, "unknown option '%s'; --help lists them.", typed);
}

/* Parses the option at argv[*at], and moves *at on to its value if that is a word of its own. */
static bool parse_named(const ferry_option *const *tables, int argc, char **argv, int *at,
                        ferry_error *error) {
  const char *typed = argv[*at];
  size_t length = strcspn(typed, "=");
  const ferry_option *option = find_named(tables, typed, length);
  if (!option)
    return refuse_unknown(tables, typed, error);
  bool value_follows = *at + 1 < argc && strncmp(argv[*at + 1], "--", 2) != 0;
  bool is_flag = option->flag && !(option->real && (typed[length] || value_follows));
  if (option->given)
    *option->given = true;
  if (is_flag) {
    *option->flag = true;
    return !typed[length] ||
           ferry_fail(error, FERRY_BAD_INPUT, "%s takes no value: '%s'.", option->name, typed);
  }
  if (!typed[length] && !value_follows)
    return ferry_fail(error, FERRY_BAD_INPUT, "%s needs a value: %s %s.", option->name,
                      option->name, option->placeholder);
  const char *value = typed[length] ? typed + length + 1 : argv[++*at];
  if (option->typed)
    *option->typed = value;
  return store(option, value, error);
}

bool ferry_parse_words(const char *option, const char *text, const char *choices, bool *chosen,
                       ferry_error *error) {
  bool all = strcmp(text, "all") == 0;
  int last = 0;
  for (const char *at = choices; *at; at++) {
    last += *at == '|';
    chosen[last] = all;
  }
  for (const char *word = all ? NULL : text; word;) {
    size_t length = strcspn(word, ",");
    int index = ferry_choice_index(choices, word, length);
    if (index < 0)
      return ferry_fail(error, FERRY_BAD_INPUT, "%s '%s' is not all, or a list from %s.", option,
                        text, choices);
    chosen[index] = true;
    word = word[length] ? word + length + 1 : NULL;
  }
  return true;
}

/* A negative number is a plain argument where a real one is due. */
static bool is_option(const ferry_option *const *tables, const ferry_option *plain,
                      const char *word) {
  bool is_number = word[0] == '-' && (isdigit((unsigned char)word[1]) || word[1] == '.');
  return word[0] == '-' &&
         !(is_number && plain && plain->real && !find_named(tables, word, strcspn(word, "=")));
}

bool ferry_options_parse(const ferry_option *const *tables, int argc, char **argv,
                         ferry_error *error) {
  for (const ferry_option *const *table = tables; *table; table++)
    for (const ferry_option *option = *table; option->name; option++)
      if (option->preset && !store(option, option->preset, error))
        return false;

  /* Goes on after an error, so that a later --help is still seen. */
  int position = 0;
  for (int at = 1; at < argc; at++) {
    const ferry_option *plain = find_plain(tables, position);
    if (is_option(tables, plain, argv[at])) {
      parse_named(tables, argc, argv, &at, error);
    } else if (plain) {
      store(plain, argv[at], error);
      position++;
    } else {
      ferry_error_set(error, FERRY_BAD_INPUT, "unexpected argument '%s'; --help shows the usage.",
                      argv[at]);
    }
  }
  const ferry_option *missing = find_plain(tables, position);
  if (missing && !missing->preset)
    ferry_error_set(error, FERRY_BAD_INPUT, "%s is missing: %s.", missing->name,
                    missing->placeholder);
  return error->status == FERRY_OK;
}
