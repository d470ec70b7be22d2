/* MPICH before 4.2, on UCX, ends by closing its connections and then waiting in the launcher's
 * barrier. Closing one over TCP needs an answer from the peer, which gives none from within that
 * barrier, so a finished job hangs at random (github.com/pmodels/mpich/pull/6596).
 *
 * After our own barrier the connections have nothing left to deliver, and UCX frees them anyway
 * once all ranks have met. So MPICH's call to close them is redirected to a function that does
 * nothing. That is done at the last moment, in the loader's table of addresses: a function of the
 * same name here would also replace UCX's in programs that start and end MPI themselves. */
#include "program.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 40200000 && defined __LP64__ &&                \
    defined __GLIBC__

/* NULL means done. */
static void *leave_connected(void *endpoint) {
  (void)endpoint;
  return NULL;
}

// NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as integers
static Elf64_Xword dynamic_entry(const struct link_map *object, Elf64_Sxword tag) {
  const Elf64_Dyn *entry = object->l_ld;
  while (entry->d_tag != DT_NULL && entry->d_tag != tag)
    entry++;
  return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

static void redirect(const struct link_map *object, Elf64_Sxword table, Elf64_Sxword table_bytes) {
  const Elf64_Rela *relocations = (const Elf64_Rela *)dynamic_entry(object, table);
  const Elf64_Sym *symbols = (const Elf64_Sym *)dynamic_entry(object, DT_SYMTAB);
  const char *names = (const char *)dynamic_entry(object, DT_STRTAB);
  uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
  size_t count = dynamic_entry(object, table_bytes) / sizeof *relocations;
  for (size_t k = 0; relocations && symbols && names && k < count; k++) {
    const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(relocations[k].r_info)];
    uintptr_t slot = object->l_addr + relocations[k].r_offset;
    if (strcmp(names + symbol->st_name, "ucp_disconnect_nb") == 0 &&
        mprotect((void *)(slot / page * page), page, PROT_READ | PROT_WRITE) == 0)
      *(void *(**)(void *))slot = leave_connected;
  }
}
// NOLINTEND(performance-no-int-to-ptr)

static void avoid_deadlock(void) {
  char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
  int length;
  MPI_Get_library_version(version, &length);
  if (!strstr(version, "ch4:ucx"))
    return;
  for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next)
    if (strstr(object->l_name, "/libmpi")) {
      redirect(object, DT_JMPREL, DT_PLTRELSZ);
      redirect(object, DT_RELA, DT_RELASZ);
    }
}

#else

static void avoid_deadlock(void) {}

#endif

void ferry_finalize_mpi(void) {
  avoid_deadlock();
  MPI_Finalize();
}
