/* INT and TERM remove the process's drafts, and then end it as they would have. Signals belong to
 * the process, and so does this state. A handler may run on any thread, so it takes no lock. */
#include "state.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum { MOST_DRAFTS = 256 };
enum { FREE, TAKEN, WATCHED };

static struct {
  atomic_int state;
  char path[PATH_MAX];
} drafts[MOST_DRAFTS];

static atomic_int owner; /* 0 in a guest; a forked child must leave its parent's drafts alone */
static atomic_int deferrals, pending;

static void end_process(int number) {
  for (int k = 0; k < MOST_DRAFTS && owner == getpid(); k++)
    if (drafts[k].state == WATCHED)
      unlink(drafts[k].path);
  signal(number, SIG_DFL);
  kill(getpid(), number);
}

/* A later handler of the program's may call this as the one before it. It then ends nothing. */
static void interrupt(int number) {
  struct sigaction current;
  if (sigaction(number, NULL, &current) != 0 || current.sa_handler != interrupt)
    return;
  pending = number;
  if (!deferrals)
    end_process(number);
}

void ferry_remove_drafts_on_interrupt(void) {
  const int numbers[] = {SIGINT, SIGTERM};
  owner = getpid();
  for (int k = 0; k < 2; k++) {
    struct sigaction current, action = {.sa_handler = interrupt, .sa_flags = SA_RESTART};
    if (sigaction(numbers[k], NULL, &current) == 0 && current.sa_handler == SIG_DFL)
      sigaction(numbers[k], &action, NULL);
  }
}

void ferry_watch_draft(const char *path) {
  for (int k = 0; k < MOST_DRAFTS && owner; k++)
    if (atomic_compare_exchange_strong(&drafts[k].state, &(int){FREE}, TAKEN)) {
      memcpy(drafts[k].path, path, strnlen(path, PATH_MAX - 1) + 1);
      drafts[k].state = WATCHED;
      return;
    }
}

void ferry_forget_draft(const char *path) {
  for (int k = 0; k < MOST_DRAFTS && owner; k++)
    if (drafts[k].state == WATCHED && strcmp(drafts[k].path, path) == 0)
      drafts[k].state = FREE;
}

void ferry_defer_interrupts(void) {
  deferrals++;
}

void ferry_resume_interrupts(void) {
  if (--deferrals == 0 && pending)
    end_process(pending);
}
