#include "redirect.h"

#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Where the loader is known to leave whole addresses in the dynamic section. */
#if defined __GLIBC__ && (defined __x86_64__ || defined __aarch64__ || defined __powerpc64__)

typedef struct dl_phdr_info loaded_object;

typedef struct {
  const char *library, *function;
  ferry_any_function *replacement;
  const void *address; /* of the function, if libraries may have looked it up */
} redirection;

// NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as integers
static const Elf64_Phdr *segment_of(const loaded_object *object, Elf64_Word type) {
  for (int k = 0; k < object->dlpi_phnum; k++)
    if (object->dlpi_phdr[k].p_type == type)
      return &object->dlpi_phdr[k];
  return NULL;
}

static Elf64_Xword dynamic_entry(const loaded_object *object, Elf64_Sxword tag) {
  const Elf64_Dyn *entry =
      (const Elf64_Dyn *)(object->dlpi_addr + segment_of(object, PT_DYNAMIC)->p_vaddr);
  while (entry->d_tag != DT_NULL && entry->d_tag != tag)
    entry++;
  return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* A page that the loader has made read-only is so again afterwards. */
static void overwrite(const loaded_object *object, Elf64_Addr offset, ferry_any_function *value) {
  const Elf64_Phdr *sealed = segment_of(object, PT_GNU_RELRO);
  uintptr_t size = (uintptr_t)sysconf(_SC_PAGESIZE), slot = object->dlpi_addr + offset;
  uintptr_t begin = sealed ? object->dlpi_addr + sealed->p_vaddr : 0;
  bool is_sealed = sealed && slot >= begin && slot / size < (begin + sealed->p_memsz) / size;
  void *page = (void *)(slot / size * size);
  if (is_sealed && mprotect(page, size, PROT_READ | PROT_WRITE) != 0)
    return;
  *(ferry_any_function **)slot = value;
  if (is_sealed)
    mprotect(page, size, PROT_READ);
}

/* Overwrites the addresses that the loader has filled in, or would. */
static void redirect_table(const loaded_object *object, Elf64_Sxword table,
                           Elf64_Sxword table_bytes, const redirection *wanted) {
  const Elf64_Rela *relocations = (const Elf64_Rela *)dynamic_entry(object, table);
  const Elf64_Sym *symbols = (const Elf64_Sym *)dynamic_entry(object, DT_SYMTAB);
  const char *names = (const char *)dynamic_entry(object, DT_STRTAB);
  size_t count = dynamic_entry(object, table_bytes) / sizeof *relocations;
  for (size_t k = 0; relocations && symbols && names && k < count; k++)
    if (strcmp(names + symbols[ELF64_R_SYM(relocations[k].r_info)].st_name, wanted->function) == 0)
      overwrite(object, relocations[k].r_offset, wanted->replacement);
}

/* Overwrites the addresses that the library has got from dlsym, and keeps in its own data. */
static void redirect_data(const loaded_object *object, const redirection *wanted) {
  const Elf64_Phdr *end = object->dlpi_phdr + object->dlpi_phnum;
  for (const Elf64_Phdr *segment = object->dlpi_phdr; segment < end; segment++)
    for (Elf64_Addr at = (segment->p_vaddr + 7) / 8 * 8;
         segment->p_type == PT_LOAD && (segment->p_flags & PF_W) &&
         at + 8 <= segment->p_vaddr + segment->p_memsz;
         at += 8)
      if (*(const void *const *)(object->dlpi_addr + at) == wanted->address)
        overwrite(object, at, wanted->replacement);
}
// NOLINTEND(performance-no-int-to-ptr)

static int redirect_object(loaded_object *object, size_t size, void *context) {
  const redirection *wanted = context;
  (void)size;
  if (strstr(object->dlpi_name, wanted->library)) {
    redirect_table(object, DT_JMPREL, DT_PLTRELSZ, wanted);
    redirect_table(object, DT_RELA, DT_RELASZ, wanted);
    if (wanted->address)
      redirect_data(object, wanted);
  }
  return 0;
}

void ferry_redirect(const char *library, const char *function, const void *address,
                    ferry_any_function *replacement) {
  dl_iterate_phdr(redirect_object, &(redirection){library, function, replacement, address});
}

#else

void ferry_redirect(const char *library, const char *function, const void *address,
                    ferry_any_function *replacement) {
  (void)library, (void)function, (void)address, (void)replacement;
}

#endif
