/* ParaView's .pvd file, which lists snapshots by their steps; or by their times, with the step
 * beside each. It is its own memory: each snapshot reads it and writes it anew, so a restarted run
 * carries it on. */
#include "vtk.h"

#include "base/base.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_COLLECTION = 1 << 30 };

static const char opening[] = "<VTKFile type=\"Collection\" version=\"1.0\">\n  <Collection>\n";
static const char before_time[] = "    <DataSet timestep=\"", before_step[] = "\" step=\"";
static const char before_file[] = "\" file=\"";
static const char after_file[] = "\"/>\n", closing[] = "  </Collection>\n</VTKFile>\n";

typedef struct {
  int64_t step;
  char file[PATH_MAX];
} entry;

/* What follows `start`; NULL if the text is NULL, or begins otherwise. */
static const char *after(const char *text, const char *start) {
  return text && strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

/* Returns the next line, or NULL if this one is not an entry. */
static const char *scan_entry(const char *line, entry *found) {
  char *end = NULL;
  line = after(line, before_time);
  const char *step = line ? after(strchr(line, '"'), before_step) : NULL;
  if (line)
    found->step = strtoll(step ? step : line, &end, 10);
  line = after(end, before_file);
  return line && ferry_xml_scan(line, found->file, sizeof found->file)
             ? after(strchr(line, '"'), after_file)
             : NULL;
}

static bool is_collection(const char *text) {
  entry found;
  const char *line = after(text, opening);
  for (const char *next; (next = scan_entry(line, &found));)
    line = next;
  return line && strcmp(line, closing) == 0;
}

/* The file's text, for free(). It is empty if there is no file. */
static char *load(const char *path, ferry_error *error) {
  struct stat status;
  int64_t bytes = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
  bytes = lesser(bytes, LONGEST_COLLECTION);
  char *text = ferry_allocate(bytes + 1, 1, error);
  if (!text || !bytes)
    return text;
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0 || !ferry_read_at(descriptor, text, bytes, 0))
    ferry_error_set(error, FERRY_BAD_INPUT, "cannot read %s: %s.", path, strerror(errno));
  else if (!is_collection(text))
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "cannot add snapshots to %s: it is not a list as Ferry writes it. Give the "
                    "snapshots another name, or remove this file.",
                    path);
  if (descriptor >= 0)
    close(descriptor);
  return text;
}

/* The real path of a file's folder, with a slash at its end. */
static bool find_folder(const char *path, char *folder) {
  char copy[PATH_MAX];
  snprintf(copy, sizeof copy, "%s", path);
  if (!realpath(dirname(copy), folder))
    return false;
  size_t length = strlen(folder);
  snprintf(folder + length, PATH_MAX - length, "%s", length > 1 ? "/" : "");
  return true;
}

/* The way from the list's folder to a file, so that they can be moved together. */
static bool find_way(const char *folder, const char *path, char *way) {
  char other[PATH_MAX];
  if (!find_folder(path, other))
    return false;
  size_t shared = 0;
  for (size_t k = 0; folder[k] && folder[k] == other[k]; k++)
    shared = folder[k] == '/' ? k + 1 : shared;
  int used = 0;
  for (const char *rest = folder + shared; *rest && used < PATH_MAX - 4; rest++)
    used += *rest == '/' ? snprintf(way + used, 4, "../") : 0;
  const char *slash = strrchr(path, '/');
  errno = ENAMETOOLONG;
  return snprintf(way + used, (size_t)(PATH_MAX - used), "%s%s", other + shared,
                  slash ? slash + 1 : path) < PATH_MAX - used;
}

static bool exists(const char *folder, const char *file) {
  char path[2 * PATH_MAX];
  snprintf(path, sizeof path, "%s%s", folder, file);
  return access(path, F_OK) == 0;
}

/* Those before `step`, less the last ones if their files are gone, as a cleared run's are. */
static void print_earlier_entries(FILE *xml, const char *text, const char *folder, int64_t step) {
  entry found;
  const char *first = after(text, opening), *end = first;
  for (const char *next; (next = scan_entry(end, &found)) && found.step < step;)
    end = next;
  while (end != first) {
    const char *last = (const char *)memrchr(text, '\n', (size_t)(end - 1 - text)) + 1;
    if (scan_entry(last, &found) && exists(folder, found.file))
      break;
    end = last;
  }
  if (end != first)
    fwrite(first, 1, (size_t)(end - first), xml);
}

static bool prepare(const char *path, const char *snapshot, char *folder, entry *added,
                    ferry_error *error) {
  if (!ferry_has_suffix(path, ".pvd ") || (snapshot && !ferry_names_vtk_image(snapshot)))
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "cannot list %s in %s: a collection is a .pvd file, and lists .vti files.",
                      snapshot ? snapshot : "snapshots", path);
  if (!find_folder(path, folder) || (snapshot && !find_way(folder, snapshot, added->file)))
    return ferry_fail(error, FERRY_BAD_INPUT, "cannot list %s in %s: %s. Do their folders exist?",
                      snapshot ? snapshot : "snapshots", path, strerror(errno));
  const char *slash = strrchr(path, '/');
  return ferry_xml_can_hold(snapshot ? added->file
                            : slash  ? slash + 1
                                     : path) ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "cannot list %s in %s: XML takes only names in UTF-8, without control "
                    "characters.",
                    snapshot ? snapshot : "snapshots", path);
}

bool ferry_collection_draft(ferry_draft *draft, const char *path, const char *snapshot,
                            ferry_stamp when, bool anew, ferry_error *error) {
  char folder[PATH_MAX], *contents = NULL;
  entry added = {when.step};
  char *text = prepare(path, snapshot, folder, &added, error) ? load(path, error) : NULL;
  size_t bytes = 0;
  FILE *xml = text && !error->status ? open_memstream(&contents, &bytes) : NULL;
  if (xml) {
    fputs(opening, xml);
    if (!anew)
      print_earlier_entries(xml, text, folder, when.step);
    fputs(before_time, xml);
    if (when.has_time) {
      ferry_xml_print_reals(xml, &when.time, 1);
      fputs(before_step, xml);
    }
    fprintf(xml, "%" PRId64 "%s", when.step, before_file);
    ferry_xml_print(xml, added.file);
    fprintf(xml, "%s%s", after_file, closing);
    bool is_whole = !ferror(xml);
    if (fclose(xml) == 0 && is_whole)
      ferry_draft_write(draft, path, contents, (int64_t)bytes, error);
  }
  if (!draft->draft_path[0])
    ferry_write_failed(path, error);
  free(contents);
  free(text);
  return !error->status;
}
