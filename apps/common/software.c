#include "common.h"

#include "device/vendor/gpu.h"
#include "program/program.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void name_library(const void *address, char *name, size_t room) {
  Dl_info found;
  char path[PATH_MAX];
  if (address && dladdr(address, &found) && realpath(found.dli_fname, path))
    snprintf(name, room, "%s", strrchr(path, '/') + 1);
}

software software_in_use(void) {
  software s = {0};
#ifdef __clang__
  snprintf(s.compiler, sizeof s.compiler, "Clang %d.%d.%d", __clang_major__, __clang_minor__,
           __clang_patchlevel__);
#else
  snprintf(s.compiler, sizeof s.compiler, "GCC %s", __VERSION__);
#endif
  const void *runtime = dlsym(RTLD_DEFAULT, "omp_target_alloc");
  name_library(runtime ? runtime : dlsym(RTLD_DEFAULT, "omp_get_num_threads"), s.runtime,
               sizeof s.runtime);
  name_library(ferry_gpu_driver_address(), s.driver, sizeof s.driver);
  ferry_mpi_name(s.mpi, sizeof s.mpi);
  return s;
}
