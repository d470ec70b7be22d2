#include "base.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20 };

static void *out_of_memory(double bytes, ferry_error *error) {
  ferry_error_set(error, FERRY_CANNOT_RUN,
                  "cannot allocate %s of host memory. Ask for more memory or more nodes.",
                  ferry_bytes_text(bytes).text);
  return NULL;
}

void *ferry_allocate(int64_t count, size_t size, ferry_error *error) {
  void *memory = count < 0 ? NULL : calloc(count ? (size_t)count : 1, size);
  return memory ? memory : out_of_memory((double)count * (double)size, error);
}

void *ferry_allocate_pages(int64_t bytes, ferry_error *error) {
  size_t page = bytes >= HUGE_PAGE ? HUGE_PAGE : (size_t)sysconf(_SC_PAGESIZE);
  size_t whole = bytes > 0 ? ((size_t)bytes + page - 1) / page * page : page;
  void *memory = bytes < 0 ? NULL : aligned_alloc(page, whole);
  if (!memory)
    return out_of_memory((double)bytes, error);
  if (page == HUGE_PAGE)
    madvise(memory, whole, MADV_HUGEPAGE); /* only a hint; it makes pinning much quicker */
  return memory;
}

/* The number after `label` at the start of a line of folder/name, or `otherwise`. */
static double number_in_file(const char *folder, const char *name, const char *label,
                             double otherwise) {
  char path[PATH_MAX + 64], line[256];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  FILE *file = fopen(path, "re");
  double number = otherwise;
  while (file && fgets(line, sizeof line, file))
    if (strncmp(line, label, strlen(label)) == 0) {
      char *end;
      double value = strtod(line + strlen(label), &end);
      number = end > line + strlen(label) ? value : otherwise;
      break;
    }
  if (file)
    fclose(file);
  return number;
}

/* A scheduler may set the limit on any ancestor. File cache counts as free. */
static double cgroup_available(const char *root, const char *group, const char *limit_file,
                               const char *used_label) {
  char folder[PATH_MAX];
  snprintf(folder, sizeof folder, "%s%s/", root, group);
  double least = INFINITY;
  for (char *slash; (slash = strrchr(folder + strlen(root), '/'));) {
    *slash = '\0';
    least = fmin(least, number_in_file(folder, limit_file, "", INFINITY) -
                            number_in_file(folder, "memory.stat", used_label, 0));
  }
  return least;
}

double ferry_host_memory_available(void) {
  double available = 1024 * number_in_file("/proc", "meminfo", "MemAvailable:", INFINITY);
  char line[PATH_MAX / 2];
  FILE *groups = fopen("/proc/self/cgroup", "re");
  while (groups && fgets(line, sizeof line, groups)) {
    line[strcspn(line, "\n")] = '\0';
    const char *version_1 = strstr(line, ":memory:");
    if (strncmp(line, "0::", 3) == 0)
      available =
          fmin(available, cgroup_available("/sys/fs/cgroup", line + 3, "memory.max", "anon "));
    else if (version_1)
      available = fmin(available, cgroup_available("/sys/fs/cgroup/memory", version_1 + 8,
                                                   "memory.limit_in_bytes", "total_rss "));
  }
  if (groups)
    fclose(groups);
  return available;
}
