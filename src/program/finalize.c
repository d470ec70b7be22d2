/* MPICH before 4.2, on UCX, ends by closing its connections and then waiting in the launcher's
 * barrier. Closing one over TCP needs an answer from the peer, which gives none from within that
 * barrier, so a finished job hangs at random (github.com/pmodels/mpich/pull/6596).
 *
 * After our own barrier the connections have nothing left to deliver, and UCX frees them anyway
 * once all ranks have met. So MPICH's call to close them is redirected to a function that does
 * nothing. That is done at the last moment, in the loader's table of addresses: a function of the
 * same name here would also replace UCX's in programs that start and end MPI themselves. */
#include "program.h"

#include "base/redirect.h"

#include <string.h>

#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 40200000

/* NULL means done. */
static void *leave_connected(void *endpoint) {
  (void)endpoint;
  return NULL;
}

static void avoid_deadlock(void) {
  char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
  int length;
  MPI_Get_library_version(version, &length);
  if (strstr(version, "ch4:ucx"))
    ferry_redirect("/libmpi", "ucp_disconnect_nb", NULL, (ferry_any_function *)leave_connected);
}

#else

static void avoid_deadlock(void) {}

#endif

void ferry_finalize_mpi(void) {
  avoid_deadlock();
  MPI_Finalize();
}
