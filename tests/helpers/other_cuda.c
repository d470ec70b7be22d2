/* A stand-in for NVIDIA's driver, libcuda.so.1, with GPUs that run nothing.
 *
 *   OTHER_CUDA_GPUS=ab     the GPUs in sight, each named by a letter
 *   OTHER_CUDA_MODE=3      their compute mode
 *   OTHER_CUDA_REFUSAL=46  what opening one returns
 *   OTHER_CUDA_MAJOR=9     their architecture; OpenMP can use only sm_90
 *   OTHER_CUDA_FLAGS=4     their primary contexts' first flags
 *   OTHER_CUDA_WSL=1       kernels cannot use the host's addresses of registered memory
 *   OTHER_CUDA_TELLS=1     print how memory is pinned, and the flags that are set
 */

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* From cuda.h. */
enum { COMPUTE_MODE = 20, CAPABILITY_MAJOR = 75, USES_HOST_POINTERS = 91, ERROR_NO_DEVICE = 100 };

static _Thread_local void *current;
static struct {
  bool is_set;
  unsigned flags;
} contexts[8];

static int number(const char *variable, int otherwise) {
  const char *text = getenv(variable);
  return text ? (int)strtol(text, NULL, 10) : otherwise;
}

static const char *gpus(void) {
  const char *letters = getenv("OTHER_CUDA_GPUS");
  return letters ? letters : "a";
}

/* In place of omp_get_num_devices, which counts the GPUs that OpenMP could open. */
int other_cuda_usable_gpus(void) {
  bool usable = number("OTHER_CUDA_REFUSAL", 0) == 0 && number("OTHER_CUDA_MAJOR", 9) == 9;
  return usable ? (int)strlen(gpus()) : 0;
}

int cuInit(unsigned flags) {
  (void)flags;
  return *gpus() ? 0 : ERROR_NO_DEVICE;
}

int cuGetErrorString(int result, const char **text) {
  *text = result == 2 ? "out of memory" : "busy or unavailable";
  return 0;
}

int cuDeviceGetCount(int *count) {
  *count = (int)strlen(gpus());
  return 0;
}

int cuDeviceGetUuid_v2(unsigned char *uuid, int ordinal) {
  memset(uuid, gpus()[ordinal], 16);
  return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int ordinal) {
  (void)ordinal;
  *value = attribute == COMPUTE_MODE         ? number("OTHER_CUDA_MODE", 0)
           : attribute == CAPABILITY_MAJOR   ? number("OTHER_CUDA_MAJOR", 9)
           : attribute == USES_HOST_POINTERS ? !number("OTHER_CUDA_WSL", 0)
                                             : 0;
  return 0;
}

int cuDevicePrimaryCtxRetain(void **context, int ordinal) {
  *context = &contexts[ordinal];
  return number("OTHER_CUDA_REFUSAL", 0);
}

static int tell(const char *word) {
  if (getenv("OTHER_CUDA_TELLS"))
    printf("%s, ", word);
  return 0;
}

int cuDevicePrimaryCtxGetState(int ordinal, unsigned *flags, int *is_active) {
  *flags =
      contexts[ordinal].is_set ? contexts[ordinal].flags : (unsigned)number("OTHER_CUDA_FLAGS", 0);
  *is_active = 1;
  return 0;
}

int cuDevicePrimaryCtxSetFlags_v2(int ordinal, unsigned flags) {
  contexts[ordinal].is_set = true;
  contexts[ordinal].flags = flags;
  return tell((const char *[]){"auto", "spin", "yield", "", "sleep"}[flags]);
}

int cuCtxGetCurrent(void **context) {
  *context = current;
  return 0;
}

int cuCtxSetCurrent(void *context) {
  current = context;
  return 0;
}

int cuMemHostRegister_v2(void) {
  return tell("registered");
}

int cuMemHostUnregister(void) {
  return tell("unregistered");
}

/* In place of LLVM's llvm_omp_target_alloc_host and its partner. */
void *other_cuda_alloc_host(size_t bytes) {
  tell("allocated");
  return malloc(bytes);
}

void other_cuda_free_host(void *memory) {
  tell("freed");
  free(memory);
}

/* Every address is on the last GPU. */
int cuDeviceGetByPCIBusId(int *ordinal) {
  *ordinal = (int)strlen(gpus()) - 1;
  return 0;
}

int cuPointerGetAttribute(int *ordinal) {
  return cuDeviceGetByPCIBusId(ordinal);
}

int cuCtxSynchronize(void) {
  return current ? 0 : 201;
}

int cuDevicePrimaryCtxRelease_v2(void) {
  return 0;
}

#define NOT_SUPPORTED(name)                                                                        \
  int name(void) {                                                                                 \
    return 801;                                                                                    \
  }
NOT_SUPPORTED(cuDeviceCanAccessPeer)
NOT_SUPPORTED(cuDeviceGetName)
NOT_SUPPORTED(cuDeviceGetPCIBusId)
NOT_SUPPORTED(cuDeviceTotalMem_v2)
NOT_SUPPORTED(cuMemAllocManaged)
NOT_SUPPORTED(cuMemFree_v2)
NOT_SUPPORTED(cuMemGetInfo_v2)
