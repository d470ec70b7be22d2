/* A launcher gives a rank to the process that it starts, through the environment, and so to all of
 * that process's descendants. Only one of them can have it: MPI_Init in a second waits for ever.
 * This file climbs through /proc towards the launcher, to see whom the rank was meant for. */
#include "program.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Together they name one rank of one launch. */
static const char *const rank_variables[] = {
    "PMI_RANK",  "PMI_FD",         "PMI_PORT",     "PMI_ID",       "OMPI_COMM_WORLD_RANK",
    "PMIX_RANK", "PMIX_NAMESPACE", "SLURM_PROCID", "SLURM_STEP_ID"};
enum { RANK_VARIABLES = sizeof rank_variables / sizeof *rank_variables };

typedef struct {
  char text[64];
} proc_path;

static proc_path path_of(pid_t pid, const char *name) {
  proc_path path;
  snprintf(path.text, sizeof path.text, "/proc/%d/%s", (int)pid, name);
  return path;
}

/* Reads a file of /proc in records. One that cannot be opened has none. */
typedef struct {
  FILE *file;
  int separator;
  char *record;
  size_t room;
} proc_reader;

static proc_reader open_reader(pid_t pid, const char *name, int separator) {
  return (proc_reader){.file = fopen(path_of(pid, name).text, "re"), .separator = separator};
}

static bool read_record(proc_reader *reader) {
  char *record = reader->record;
  size_t room = reader->room;
  bool has_one = reader->file && getdelim(&record, &room, reader->separator, reader->file) > 0;
  reader->record = record;
  reader->room = room;
  return has_one;
}

static void close_reader(proc_reader *reader) {
  if (reader->file)
    fclose(reader->file);
  free(reader->record);
}

/* 0 if it is unknown. */
static pid_t parent_of(pid_t pid) {
  pid_t parent = 0;
  proc_reader status = open_reader(pid, "status", '\n');
  while (!parent && read_record(&status))
    if (strncmp(status.record, "PPid:", strlen("PPid:")) == 0)
      parent = (pid_t)strtol(status.record + strlen("PPid:"), NULL, 10);
  close_reader(&status);
  return parent;
}

static int count_rank_variables(void) {
  int count = 0;
  for (int k = 0; k < RANK_VARIABLES; k++)
    count += getenv(rank_variables[k]) != NULL;
  return count;
}

static bool has_our_rank_variables(pid_t pid) {
  int shared = 0;
  proc_reader environment = open_reader(pid, "environ", '\0');
  while (read_record(&environment)) {
    char *value = environment.record;
    const char *name = strsep(&value, "="), *ours = getenv(name);
    for (int k = 0; k < RANK_VARIABLES && value && ours; k++)
      shared += strcmp(name, rank_variables[k]) == 0 && strcmp(value, ours) == 0;
  }
  close_reader(&environment);
  return shared == count_rank_variables();
}

/* The inode of the socket that PMI_FD names, if this process has inherited it; otherwise 0. */
static ino_t pmi_socket(void) {
  const char *number = getenv("PMI_FD");
  int descriptor = number ? (int)strtol(number, NULL, 10) : -1;
  struct stat file;
  bool is_inherited = descriptor >= 0 && fcntl(descriptor, F_GETFD) == 0 &&
                      fstat(descriptor, &file) == 0 && S_ISSOCK(file.st_mode);
  return is_inherited ? file.st_ino : 0;
}

/* An mpiexec that a rank has started may hand out the same numbers, but not the same socket. */
static bool has_our_rank(pid_t pid) {
  if (!has_our_rank_variables(pid))
    return false;
  if (!pmi_socket())
    return true;
  char name[32];
  struct stat file;
  snprintf(name, sizeof name, "fd/%s", getenv("PMI_FD"));
  return stat(path_of(pid, name).text, &file) == 0 && file.st_ino == pmi_socket();
}

/* The library alone proves nothing, since a profiler may preload it into a wrapper script. MPI_Init
 * also maps shared memory, and MPI_Finalize closes PMI_FD. */
static bool has_started_mpi(pid_t pid) {
  bool has_library = false, shares_memory = false;
  proc_reader maps = open_reader(pid, "maps", '\n');
  while (read_record(&maps)) {
    has_library |= strstr(maps.record, "/libmpi") != NULL;
    shares_memory |= strstr(maps.record, " rw-s ") != NULL;
  }
  close_reader(&maps);
  return has_library && (shares_memory || (getenv("PMI_FD") && !pmi_socket()));
}

/* A shell, with options but no script, whose input is a terminal. */
static bool is_prompt(pid_t pid) {
  proc_reader words = open_reader(pid, "cmdline", '\0');
  size_t length = read_record(&words) ? strlen(words.record) : 0;
  bool is_bare_shell = length >= 2 && strcmp(words.record + length - 2, "sh") == 0;
  while (is_bare_shell && read_record(&words))
    is_bare_shell = words.record[0] == '-';
  close_reader(&words);
  char input[64] = "";
  return is_bare_shell && readlink(path_of(pid, "fd/0").text, input, sizeof input - 1) > 0 &&
         strstr(input, "/dev/pts/");
}

ferry_parent ferry_find_parent(void) {
  ferry_parent found = FERRY_PARENT_LAUNCHER;
  if (count_rank_variables() == 0)
    return found;
  for (pid_t pid = getppid(); pid > 0 && has_our_rank(pid); pid = parent_of(pid)) {
    if (has_started_mpi(pid))
      return FERRY_PARENT_MPI_RANK;
    if (is_prompt(pid))
      return FERRY_PARENT_PROMPT;
    found = FERRY_PARENT_WRAPPER;
  }
  return found;
}
