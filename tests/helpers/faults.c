/* A library that tests preload into a program, to make emulated devices and links misbehave.
 *
 *   FAULT=stuck    a byte in the middle of each omp_target_alloc keeps one value
 *   FAULT=lazy     kernels do not run, except for the first that proves the device
 *   FAULT=slow     the clock gains FAULT_SECONDS, or one, with every kernel and copy
 *   FAULT=noisy    the same, but from 100 to 1600, in an irregular sequence
 *   FAULT=crawl    copies to the host take 10 ms more
 *   FAULT=hang     copies never end
 *   FAULT=freeze   the whole process stops at a copy
 *   FAULT=refuse   copies of 8 bytes to the host fail
 *   FAULT=kill     the process is killed at a kernel
 *   FAULT=dawdle   every third kernel starts 3 ms late
 *   FAULT=unshared no shared memory can be made
 *   FAULT=foreign  shared memory that another process made is out of reach
 *   FAULT=garble   messages of over 8 bytes are changed on the way
 *   FAULT=drop     messages are lost
 *   FAULT=count    nothing goes wrong, and each rank prints its traffic as it ends
 *
 * FAULT_DEVICE and FAULT_RANK confine it; FAULT_FROM and FAULT_UNTIL count the chances that it has.
 */
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <time.h>
#include <unistd.h>

enum { MOST_BLOCKS = 256, EMULATED_DEVICES = 4, ANY_DEVICE = -1 };

static struct {
  unsigned char *start;
  size_t bytes;
  int device;
} blocks[MOST_BLOCKS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static atomic_long seconds_gained, messages_sent, bytes_gathered;

static long number(const char *variable, long otherwise) {
  const char *text = getenv(variable);
  return text ? strtol(text, NULL, 10) : otherwise;
}

static bool strikes(const char *fault, long device) {
  static atomic_long chances;
  const char *chosen = getenv("FAULT");
  long rank = number("OMPI_COMM_WORLD_RANK", number("PMI_RANK", 0));
  if (!chosen || strcmp(chosen, fault) != 0 || device >= EMULATED_DEVICES ||
      number("FAULT_RANK", rank) != rank ||
      (device != ANY_DEVICE && number("FAULT_DEVICE", device) != device))
    return false;
  long chance = chances++;
  return chance >= number("FAULT_FROM", 0) && chance < number("FAULT_UNTIL", chance + 1);
}

/* The byte is the highest of an aligned 8, and so holds the exponent of a float of either size. */
static void after_work(int device) {
  static atomic_uint steps;
  seconds_gained += strikes("slow", device) * number("FAULT_SECONDS", 1);
  if (strikes("noisy", device)) {
    unsigned step = ++steps;
    seconds_gained += 100L * (1 + (step * step * 2654435761U >> 28));
  }
  pthread_mutex_lock(&lock);
  for (int k = 0; k < MOST_BLOCKS; k++)
    if (blocks[k].start && blocks[k].device == device)
      blocks[k].start[blocks[k].bytes / 16 * 8 + 7] = 0x45;
  pthread_mutex_unlock(&lock);
}

/* Stores the function that this library hides. */
static void find_next(const char *name, void *slot) {
  void *function = dlsym(RTLD_NEXT, name);
  memcpy(slot, (const void *)&function, sizeof function);
}

// NOLINTBEGIN(bugprone-reserved-identifier)
void *omp_target_alloc(size_t bytes, int device);
void omp_target_free(void *memory, int device);
int omp_target_memcpy(void *to, const void *from, size_t bytes, size_t to_offset,
                      size_t from_offset, int to_device, int from_device);
int __tgt_target_kernel(void *place, int64_t device, int teams, int threads, void *kernel,
                        void *arguments);

void *omp_target_alloc(size_t bytes, int device) {
  void *(*next)(size_t, int);
  find_next("omp_target_alloc", (void *)&next);
  void *memory = next(bytes, device);
  bool stuck = memory && bytes >= 16 && strikes("stuck", device);
  pthread_mutex_lock(&lock);
  for (int k = 0; stuck && k < MOST_BLOCKS; k++)
    if (!blocks[k].start) {
      blocks[k].start = memory;
      blocks[k].bytes = bytes;
      blocks[k].device = device;
      break;
    }
  pthread_mutex_unlock(&lock);
  return memory;
}

void omp_target_free(void *memory, int device) {
  void (*next)(void *, int);
  find_next("omp_target_free", (void *)&next);
  pthread_mutex_lock(&lock);
  for (int k = 0; k < MOST_BLOCKS; k++)
    if (blocks[k].start == memory)
      blocks[k].start = NULL;
  pthread_mutex_unlock(&lock);
  next(memory, device);
}

int omp_target_memcpy(void *to, const void *from, size_t bytes, size_t to_offset,
                      size_t from_offset, int to_device, int from_device) {
  int (*next)(void *, const void *, size_t, size_t, size_t, int, int);
  find_next("omp_target_memcpy", (void *)&next);
  int device = to_device < EMULATED_DEVICES ? to_device : from_device;
  if (strikes("freeze", device))
    raise(SIGSTOP);
  if (strikes("hang", device))
    for (;;)
      pause();
  if (to_device >= EMULATED_DEVICES && bytes == 8 && strikes("refuse", device))
    return 1;
  if (to_device >= EMULATED_DEVICES && strikes("crawl", device))
    usleep(10000);
  int result = next(to, from, bytes, to_offset, from_offset, to_device, from_device);
  after_work(device);
  return result;
}

int __tgt_target_kernel(void *place, int64_t device, int teams, int threads, void *kernel,
                        void *arguments) {
  static void *proof;
  int (*next)(void *, int64_t, int, int, void *, void *), (*default_device)(void);
  find_next("__tgt_target_kernel", (void *)&next);
  find_next("omp_get_default_device", (void *)&default_device);
  device = device < 0 ? default_device() : device;
  proof = proof ? proof : kernel;
  if (kernel != proof && strikes("lazy", device))
    return 0;
  if (strikes("kill", device))
    raise(SIGKILL);
  static atomic_int kernels;
  if (strikes("dawdle", device) && kernels++ % 3 == 0)
    usleep(3000);
  int result = next(place, device, teams, threads, kernel, arguments);
  after_work((int)device);
  return result;
}

/* MPI's own segments are smaller than Ferry's. */
enum { FERRYS_SEGMENT = 8 << 20 };

int shmget(key_t __key, size_t __size, int __shmflg) {
  int (*next)(key_t, size_t, int);
  find_next("shmget", (void *)&next);
  return __size >= FERRYS_SEGMENT && strikes("unshared", ANY_DEVICE)
             ? -1
             : next(__key, __size, __shmflg);
}

int shmctl(int __shmid, int __cmd, struct shmid_ds *__buf) {
  int (*next)(int, int, struct shmid_ds *);
  find_next("shmctl", (void *)&next);
  int result = next(__shmid, __cmd, __buf);
  bool is_others = result == 0 && __cmd == IPC_STAT && __buf->shm_segsz >= FERRYS_SEGMENT &&
                   __buf->shm_cpid != getpid();
  return is_others && strikes("foreign", ANY_DEVICE) ? -1 : result;
}

int clock_gettime(clockid_t __clock_id, struct timespec *__tp) {
  int (*next)(clockid_t, struct timespec *);
  find_next("clock_gettime", (void *)&next);
  int result = next(__clock_id, __tp);
  __tp->tv_sec += __clock_id == CLOCK_MONOTONIC ? seconds_gained : 0;
  return result;
}
// NOLINTEND(bugprone-reserved-identifier)

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request) {
  int (*next)(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);
  find_next("PMPI_Isend", (void *)&next);
  messages_sent++;
  if (count > 8 && strikes("garble", ANY_DEVICE))
    ((unsigned char *)buf)[count - 1] ^= 1;
  return next(buf, count, datatype, strikes("drop", ANY_DEVICE) ? MPI_PROC_NULL : dest, tag, comm,
              request);
}

/* Ferry gathers bytes, and reduces numbers of at most 8. */
int MPI_Iallgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request) {
  int (*next)(const void *, int, MPI_Datatype, void *, int, MPI_Datatype, MPI_Comm, MPI_Request *);
  int (*size_of)(MPI_Comm, int *), ranks;
  find_next("PMPI_Iallgather", (void *)&next);
  find_next("PMPI_Comm_size", (void *)&size_of);
  size_of(comm, &ranks);
  bytes_gathered += (long)ranks * recvcount;
  return next(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, request);
}

int MPI_Iallreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm, MPI_Request *request) {
  int (*next)(const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm, MPI_Request *);
  find_next("PMPI_Iallreduce", (void *)&next);
  bytes_gathered += 8L * count;
  return next(sendbuf, recvbuf, count, datatype, op, comm, request);
}

__attribute__((destructor)) static void print_traffic(void) {
  if (bytes_gathered && strikes("count", ANY_DEVICE))
    fprintf(stderr, "traffic: %ld messages, %ld bytes\n", (long)messages_sent,
            (long)bytes_gathered);
}

/* With FAULT_AVAILABLE, the machine says that it has so many KiB of memory left. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved
FILE *fopen(const char *path, const char *mode) {
  static char text[64];
  const char *available = getenv("FAULT_AVAILABLE");
  if (!available || strcmp(path, "/proc/meminfo") != 0)
    return ((__typeof__(&fopen))dlsym(RTLD_NEXT, "fopen"))(path, mode);
  return fmemopen(text, (size_t)snprintf(text, sizeof text, "MemAvailable: %s kB\n", available),
                  "r");
}
