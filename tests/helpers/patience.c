/* Preloaded into every test's programs. MPI waits by spinning, which takes the cores from the rank
 * that it waits for when tests run side by side. With this, a wait that goes on sleeps. */
#include <dlfcn.h>
#include <time.h>

enum { IDLE_POLLS = 20, NAP_NANOSECONDS = 50000 };

unsigned ucp_worker_progress(void *worker);

/* Returns how many events it has handled. */
unsigned ucp_worker_progress(void *worker) {
  static _Thread_local unsigned (*progress)(void *);
  static _Thread_local int idle;
  if (!progress)
    *(void **)&progress = dlsym(dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD), __func__);
  unsigned events = progress(worker);
  idle = events ? 0 : idle + 1;
  if (idle == IDLE_POLLS) {
    nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
    idle = 0;
  }
  return events;
}
