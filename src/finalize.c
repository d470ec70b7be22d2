/* MPICH before 4.2, on UCX, ends by closing its connections and then waiting in the launcher's
 * barrier. Closing one over TCP needs an answer from the peer, which gives none from within that
 * barrier, so a finished job hangs at random (github.com/pmodels/mpich/pull/6596).
 *
 * After our own barrier the connections have nothing left to deliver. So MPICH's call to close them
 * is caught here and skipped; UCX frees them anyway, once all ranks have met. */
#include "finalize.h"

#include <dlfcn.h>
#include <mpi.h>
#include <stdbool.h>
#include <string.h>

#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 40200000

static bool skips_closing;

/* NULL means done. It is weak so as to give way to a UCX that is linked statically. */
__attribute__((weak)) void *ucp_disconnect_nb(void *endpoint);

void *ucp_disconnect_nb(void *endpoint) {
  void *(*in_ucx)(void *);
  void *symbol = skips_closing ? NULL : dlsym(RTLD_NEXT, "ucp_disconnect_nb");
  memcpy((void *)&in_ucx, (const void *)&symbol, sizeof symbol);
  return symbol ? in_ucx(endpoint) : NULL;
}

void ferry_finalize_mpi(void) {
  char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
  int length;
  MPI_Get_library_version(version, &length);
  skips_closing = strstr(version, "ch4:ucx") != NULL;
  MPI_Finalize();
}

#else

void ferry_finalize_mpi(void) {
  MPI_Finalize();
}

#endif
