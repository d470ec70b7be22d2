/* What Ferry's own programs use of this layer, beyond the installed headers. */
#ifndef FERRY_PROGRAM_PROGRAM_H
#define FERRY_PROGRAM_PROGRAM_H

#include "ferry/report.h"

#include <stdio.h>

/* start.c: as ferry_job_start, for programs that diagnose a job. A rank without a device gets the
 * host; see ferry_job_absence. MPI is asked for the level `threads`, and may grant less. */
bool ferry_job_start_anyway(ferry_job **job, const ferry_program *program, int threads, int argc,
                            char **argv, ferry_error *error);

/* command.c: how the program was started. */
typedef struct {
  const char *name;
  char *const *words; /* argv */
  bool json, csv;
  bool started_mpi;
  double started; /* by ferry_now, before MPI was */
} ferry_command;

/* Never NULL; for a job of ferry_job_create, it has only a name. */
const ferry_command *ferry_job_command(const ferry_job *job);
bool ferry_job_keep_command(const ferry_job *job, const ferry_command *command, ferry_error *error);

/* option_parser.c and option_help.c. `tables` ends with NULL. */
bool ferry_options_parse(const ferry_option *const *tables, int argc, char **argv,
                         ferry_error *error);
void ferry_options_print_help(FILE *out, const char *program, const char *summary,
                              const ferry_option *const *tables, const char *examples);

/* The index of the first `length` characters of `word` within "a|b|c", or -1. */
int ferry_choice_index(const char *choices, const char *word, size_t length);

/* Reads "all", or words from `choices` ("a|b|c") between commas, into a flag for each choice. */
bool ferry_parse_words(const char *option, const char *text, const char *choices, bool *chosen,
                       ferry_error *error);

/* ancestors.c: what lies between the launcher and this process, which has inherited its rank. */
typedef enum {
  FERRY_PARENT_LAUNCHER, /* nothing that can be seen */
  FERRY_PARENT_WRAPPER,  /* a script or a tool, which hands the rank on */
  FERRY_PARENT_PROMPT,   /* a shell that reads from a terminal */
  FERRY_PARENT_MPI_RANK  /* a program that has taken the rank for itself */
} ferry_parent;

ferry_parent ferry_find_parent(void);

/* launcher.c: what mpiexec or srun says in the environment, whichever MPI it belongs to. */
typedef struct {
  const char *variable; /* NULL: no launcher */
  long ranks, rank;
  ferry_parent parent;
} ferry_launcher;

/* Before MPI has started, it also removes the variables of a launcher that did not mean this
 * process, so that MPI makes it a job of its own. */
ferry_launcher ferry_find_launcher(void);

/* "srun" if that started the job, else the mpiexec that configure found. */
const char *ferry_launcher_command(void);

/* Fails if the launcher started several processes that MPI takes for separate jobs. */
bool ferry_launcher_check(ferry_launcher launcher, int mpi_ranks, ferry_error *error);

/* The first line of MPI's description of itself. */
void ferry_mpi_name(char *name, int room);

/* finalize.c: MPI_Finalize, without a deadlock of MPICH's. Call it after a barrier, when no message
 * is under way. */
void ferry_finalize_mpi(void);

/* signals.c: TERM and USR1 stay pending while MPI starts, because MPICH takes USR1 for the death of
 * a rank. After that they only set a flag. */
void ferry_hold_signals(void);
void ferry_catch_signals(void);
int ferry_caught_signal(void); /* 0: none */

/* Until ferry_end_start_monitor, a TERM that is held ends the process after a few seconds, and
 * `advice`, unless it is NULL, is printed once if the start takes long. */
void ferry_begin_start_monitor(const char *program, const char *advice);
void ferry_end_start_monitor(void);

/* stop.c: the command that ferry_stop_explain had no room for in its message, or NULL. */
const char *ferry_long_restart_command(const ferry_job *job);

/* report.c */

/* Cells that are null where there is nothing to say; the host, or NULL, has no device number. */
void ferry_report_count_if(bool known, ferry_report *report, const char *key, int64_t value);
void ferry_report_flag_if(bool known, ferry_report *report, const char *key, bool value);
void ferry_report_device(ferry_report *report, const char *key, const ferry_device *device);

/* Collective. Moves the rows that each rank has added since the last call to rank 0, in rank
 * order. */
void ferry_report_collect(const ferry_job *job, ferry_report *report);

/* Has this rank print the report, though it is not rank 0. */
void ferry_report_print_here(ferry_report *report);

/* Frees the report without printing it. */
void ferry_report_discard(ferry_report *report);

#endif
