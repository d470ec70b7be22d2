#include "allocations.h"

#include <dlfcn.h>
#include <link.h>
#include <omp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static allocations counted;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

allocations allocations_since(void) {
  pthread_mutex_lock(&lock);
  allocations result = counted;
  counted = (allocations){.most_bytes = result.still_bytes, .still_bytes = result.still_bytes};
  pthread_mutex_unlock(&lock);
  return result;
}

#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define SANITIZED
#endif
#endif
#if !defined(SANITIZED) && !defined(__SANITIZE_ADDRESS__)

static uintptr_t code_begin, code_end;

static int find_code(struct dl_phdr_info *object, size_t size, void *context) {
  for (int k = 0; strstr(object->dlpi_name, "libferry.so") && k < object->dlpi_phnum; k++)
    if (object->dlpi_phdr[k].p_type == PT_LOAD && object->dlpi_phdr[k].p_flags & PF_X) {
      code_begin = object->dlpi_addr + object->dlpi_phdr[k].p_vaddr;
      code_end = code_begin + object->dlpi_phdr[k].p_memsz;
    }
  (void)size;
  (void)context;
  return 0;
}

__attribute__((constructor)) static void find_library(void) {
  dl_iterate_phdr(find_code, NULL);
}

static void count_call(const void *caller) {
  if ((uintptr_t)caller < code_begin || (uintptr_t)caller >= code_end)
    return;
  pthread_mutex_lock(&lock);
  counted.calls++;
  pthread_mutex_unlock(&lock);
}

#define VISIBLE __attribute__((visibility("default")))
#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))
#define STAND_IN(type, name, parameters, call)                                                     \
  VISIBLE type name parameters {                                                                   \
    count_call(__builtin_return_address(0));                                                       \
    return call;                                                                                   \
  }

/* dlsym may allocate, so the commonest go to glibc by its own names for them. */
void *glibc_malloc(size_t) __asm__("__libc_malloc");
void *glibc_calloc(size_t, size_t) __asm__("__libc_calloc");
void *glibc_realloc(void *, size_t) __asm__("__libc_realloc");

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
STAND_IN(void *, malloc, (size_t size), glibc_malloc(size))
STAND_IN(void *, calloc, (size_t count, size_t size), glibc_calloc(count, size))
STAND_IN(void *, realloc, (void *old, size_t size), glibc_realloc(old, size))
STAND_IN(void *, reallocarray, (void *old, size_t count, size_t size),
         NEXT(reallocarray)(old, count, size))
STAND_IN(void *, aligned_alloc, (size_t unit, size_t size), NEXT(aligned_alloc)(unit, size))
STAND_IN(int, posix_memalign, (void **memory, size_t unit, size_t size),
         NEXT(posix_memalign)(memory, unit, size))

enum { MOST_BLOCKS = 1 << 14 };
static struct {
  void *memory;
  int64_t bytes;
} blocks[MOST_BLOCKS];

/* Replaces one block in the list by another; NULL is a free place. */
static void replace_block(const void *old, void *memory, size_t bytes) {
  pthread_mutex_lock(&lock);
  for (int k = 0; k < MOST_BLOCKS; k++)
    if (blocks[k].memory == old) {
      counted.still_bytes += (int64_t)bytes - blocks[k].bytes;
      blocks[k].memory = memory;
      blocks[k].bytes = (int64_t)bytes;
      break;
    }
  if (counted.still_bytes > counted.most_bytes)
    counted.most_bytes = counted.still_bytes;
  pthread_mutex_unlock(&lock);
}

VISIBLE void *omp_target_alloc(size_t bytes, int device) {
  count_call(__builtin_return_address(0));
  void *memory = NEXT(omp_target_alloc)(bytes, device);
  replace_block(NULL, memory, memory ? bytes : 0);
  return memory;
}

VISIBLE void omp_target_free(void *memory, int device) {
  replace_block(memory, NULL, 0);
  NEXT(omp_target_free)(memory, device);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

#endif
