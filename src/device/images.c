/* For each emulated device and image, LLVM calls mkstemp("/tmp/tmpfile_XXXXXX"), writes the image,
 * closes the file and loads it by name. It never removes it. So its mkstemp is replaced by one that
 * makes a file in memory, and names that by its descriptor. */
#include "images.h"

#include "base/config.h"
#include "base/redirect.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define TEMPLATE "/tmp/tmpfile_XXXXXX"

/* A debugger opens the name too, so "self" serves only if the process's number does not fit. */
static bool name_descriptor(int descriptor, char name[sizeof TEMPLATE]) {
  char process[16] = "", path[64];
  if (readlink("/proc/self", process, sizeof process - 1) < 0)
    return false;
  snprintf(path, sizeof path, "/proc/%s/fd/%d", process, descriptor);
  if (strlen(path) > strlen(TEMPLATE))
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
  if (strlen(path) > strlen(TEMPLATE))
    return false;
  memcpy(name, path, strlen(path) + 1);
  return true;
}

/* The named descriptor is never closed: the loader would take a later image of the same name for
 * this one. */
static int make_file_in_memory(char *name) {
  int kept = strcmp(name, TEMPLATE) == 0 ? memfd_create("emulated device", MFD_CLOEXEC) : -1;
  if (kept < 0)
    return mkstemp(name);
  if (name_descriptor(kept, name))
    return fcntl(kept, F_DUPFD_CLOEXEC, 0);
  close(kept);
  return mkstemp(name);
}

void ferry_keep_images_in_memory(void) {
  if (FERRY_OFFLOAD && !FERRY_GPU_BUILD)
    ferry_redirect("/libomptarget", "mkstemp", NULL, (ferry_any_function *)make_file_in_memory);
}
