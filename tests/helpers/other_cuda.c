/* A stand-in for NVIDIA's driver, libcuda.so.1, with GPUs that can only be asked about.
 *
 *   OTHER_CUDA_GPUS=ab     the GPUs in sight, each named by a letter
 *   OTHER_CUDA_MODE=3      their compute mode
 *   OTHER_CUDA_REFUSAL=46  what opening one returns
 *   OTHER_CUDA_MAJOR=9     their architecture; OpenMP can use only sm_90
 */

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { COMPUTE_MODE = 20, CAPABILITY_MAJOR = 75, ERROR_NO_DEVICE = 100 }; /* from cuda.h */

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
  *value = attribute == COMPUTE_MODE       ? number("OTHER_CUDA_MODE", 0)
           : attribute == CAPABILITY_MAJOR ? number("OTHER_CUDA_MAJOR", 9)
                                           : 0;
  return 0;
}

int cuDevicePrimaryCtxRetain(void **context, int ordinal) {
  (void)context, (void)ordinal;
  return number("OTHER_CUDA_REFUSAL", 0);
}

#define NOT_SUPPORTED(name)                                                                        \
  int name(void) {                                                                                 \
    return 801;                                                                                    \
  }
NOT_SUPPORTED(cuCtxSetCurrent)
NOT_SUPPORTED(cuCtxSynchronize)
NOT_SUPPORTED(cuDeviceCanAccessPeer)
NOT_SUPPORTED(cuDeviceGetName)
NOT_SUPPORTED(cuDeviceGetPCIBusId)
NOT_SUPPORTED(cuDevicePrimaryCtxRelease_v2)
NOT_SUPPORTED(cuDevicePrimaryCtxSetFlags_v2)
NOT_SUPPORTED(cuDeviceTotalMem_v2)
NOT_SUPPORTED(cuMemAllocManaged)
NOT_SUPPORTED(cuMemFree_v2)
NOT_SUPPORTED(cuMemGetInfo_v2)
NOT_SUPPORTED(cuMemHostRegister_v2)
NOT_SUPPORTED(cuMemHostUnregister)
NOT_SUPPORTED(cuPointerGetAttribute)
