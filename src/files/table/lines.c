/* The lines of a text, whatever its encoding and its line ends. */
#include "table.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_LINE = 256 << 20, FIRST_ROOM = 256, END_OF_DOS_FILE = 0x1a };

bool ferry_lines_open(text_lines *lines, const ferry_array_file *file, ferry_error *error) {
  char mark[4] = "";
  ferry_read_at(file->descriptor, mark, 3, 0);
  bool is_wide = ferry_starts_as_utf16(mark);
  *lines = (text_lines){.path = file->path,
                        .unit_bytes = is_wide ? 2 : 1,
                        .big_endian = mark[0] == '\xfe',
                        .start.offset = is_wide ? 2 : 3 * (strcmp(mark, "\xef\xbb\xbf") == 0),
                        .text = malloc(FIRST_ROOM),
                        .room = FIRST_ROOM};
  int descriptor = fcntl(file->descriptor, F_DUPFD_CLOEXEC, 0);
  if (descriptor >= 0 && !(lines->stream = fdopen(descriptor, "r")))
    close(descriptor);
  if (!lines->stream || !lines->text)
    return ferry_fail(error, FERRY_CANNOT_RUN, "cannot open %s: %s.", file->path, strerror(errno));
  ferry_lines_seek(lines, lines->start);
  return true;
}

void ferry_lines_close(text_lines *lines) {
  if (lines->stream)
    fclose(lines->stream);
  free(lines->text);
}

void ferry_lines_seek(text_lines *lines, text_place place) {
  fseeko(lines->stream, place.offset, SEEK_SET);
  lines->next = place;
}

/* UTF-16's characters beyond ASCII become question marks. */
static int next_character(text_lines *lines) {
  int first = getc_unlocked(lines->stream);
  lines->next.offset += first == EOF ? 0 : lines->unit_bytes;
  if (first == EOF || lines->unit_bytes == 1)
    return first;
  int second = getc_unlocked(lines->stream);
  int low = lines->big_endian ? second : first, high = lines->big_endian ? first : second;
  return high == 0 && low >= 0 && low < 128 ? low : '?';
}

/* CR ends a line alone, before LF, and before CR LF, as Python's csv module writes on Windows. */
static void finish_return(text_lines *lines) {
  text_place after = lines->next;
  int character = next_character(lines);
  if (character != '\n' && (character != '\r' || next_character(lines) != '\n'))
    ferry_lines_seek(lines, after);
}

static bool make_room(text_lines *lines, ferry_error *error) {
  char *text = lines->room < LONGEST_LINE ? realloc(lines->text, 2 * (size_t)lines->room) : NULL;
  if (!text)
    return ferry_refuse_line(lines, lines->next.line + 1, error,
                             "it is too long. A line may have up to %d MiB.", LONGEST_LINE >> 20);
  lines->text = text;
  lines->room *= 2;
  return true;
}

static bool read_line(text_lines *lines, ferry_error *error) {
  int64_t length = 0;
  int character;
  while ((character = next_character(lines)) != EOF && character != '\n' && character != '\r') {
    if (character == 0)
      return ferry_refuse_line(lines, lines->next.line + 1, error,
                               "it has a zero byte, so the file is damaged or is not text.");
    if (length + 1 == lines->room && !make_room(lines, error))
      return false;
    lines->text[length++] = (char)(character == END_OF_DOS_FILE ? ' ' : character);
  }
  if (ferror_unlocked(lines->stream))
    return ferry_fail(error, FERRY_BAD_INPUT, "cannot read %s: %s.", lines->path, strerror(errno));
  if (character == '\r')
    finish_return(lines);
  lines->text[length] = '\0';
  lines->next.line++;
  return character != EOF || length > 0;
}

bool ferry_lines_next(text_lines *lines, ferry_error *error) {
  while (read_line(lines, error)) {
    char *first = lines->text + strspn(lines->text, " \t\""), *hash = strchr(first, '#');
    if (hash && ferry_is_error_mark(hash))
      return true;
    if (first == hash || *first == '%' || strncmp(first, "//", 2) == 0)
      continue;
    if (hash && strchr(" \t", hash[-1])) /* otherwise it is part of a word */
      *hash = '\0';
    return true;
  }
  return false;
}
