/* The parts of ferry-poisson, in the order in which they build on each other. */
#ifndef POISSON_H
#define POISSON_H

#include "poisson/solver.h"

#include <ferry/progress.h>

/* settings.c: the command line. A number that is zero, or a text that is NULL, was not given. */

typedef struct {
  const char *source, *initial, *output, *image, *checkpoint, *restart;
  int64_t iterations, checkpoint_every;
  double tolerance, time_limit;
  bool iterations_given;
  poisson_options solver; /* with the size that was typed */
} settings;

/* Starts the job with this program's options; see ferry_job_start. */
bool settings_start_job(settings *s, ferry_job **job, int argc, char **argv, ferry_error *error);

static inline bool is_jacobi(const settings *s) {
  return s->solver.method == POISSON_JACOBI;
}

/* --iterations alone: so many are made, whatever the residual. */
static inline bool is_exact_count(const settings *s) {
  return s->iterations_given && !s->tolerance;
}

/* convergence.c: when to stop. All ranks hold the same numbers here, so they decide alike. */

typedef enum {
  GOING_ON,
  MET_TOLERANCE,
  AT_FLOOR,    /* rounding allows no better */
  OSCILLATING, /* Jacobi on a singular problem */
  AT_LIMIT,    /* of iterations */
  INTERRUPTED, /* by a signal or the time limit */
  OVERFLOWED   /* the residual is not finite */
} ending;

/* What a checkpoint keeps, so that a restart stops where an unbroken run would. */
typedef struct {
  int64_t iterations;
  double reference; /* the norm that residuals are relative to */
  double best;      /* the least weighted residual at a check */
  int64_t stalls;   /* checks in a row that gained too little */
} history;

typedef struct {
  const settings *settings;
  const poisson_facts *facts;
  double tolerance;
  int64_t limit, iterations_per_check;

  /* Norms from before the first iteration. */
  double residual_at_edge_mean, source, first_variation;

  history so_far;
  int64_t recorded;  /* the iterations at the last check that went into the history */
  poisson_norms now; /* at the last check */
  double residual;   /* relative */
  ending ending;
} convergence;

convergence convergence_create(const settings *s, const poisson_facts *facts);

/* The iterations at which the next check is due: fixed, whatever the fusion or restarts. */
int64_t convergence_next_check(const convergence *c);

/* Takes the norms after so_far.iterations, and sets c->ending if a check is due there. */
void convergence_check(convergence *c, poisson_norms now);

bool convergence_reached(const convergence *c);

/* Whether the ending gives exit 5; and whether rounding has left a field that is of no use. */
bool convergence_fell_short(const convergence *c);
bool convergence_is_spoilt(const convergence *c);

/* About the most residual that the rounding of u explains. */
double convergence_rounding(const convergence *c);

/* From 0 to 1, for the progress bar. */
double convergence_fraction(const convergence *c);

/* Says why the solve ended short of its tolerance: a notice, or the error that gives exit 5. */
void convergence_conclude(const convergence *c, const ferry_job *job, ferry_error *error);

/* One run of the program. The functions that take it are collective. */
typedef struct {
  const ferry_job *job;
  const settings *settings;
  ferry_array_file *source, *initial; /* both NULL for the built-in problem */
  bool rounds_initial;                /* the precision changes a value of this rank's share */
  poisson_solver *solver;
  const poisson_facts *facts;
  ferry_stop *stop;

  convergence convergence;
  int64_t first_iteration; /* not 0 after a restart */
  double first_residual;   /* its norm */

  double bandwidth;             /* the devices', in bytes per second */
  double seconds, file_seconds; /* both without what poisson_load took */
  double error;                 /* the built-in problem's largest */
  ferry_picture picture;
  bool written, keeps_initial; /* the second: in place of writing --output over it */
} run_state;

/* inputs.c: checks the files' headers, and sets the grid's size; then checks and loads their
 * values. */
bool inputs_open(run_state *run, int64_t *size, ferry_error *error);
bool inputs_load(run_state *run, ferry_error *error);
void inputs_close(run_state *run);

/* checkpoint.c. The first finds out before the inputs are loaded whether --restart could be from
 * this problem, and the second loads it into u and the history, if it is. */
bool checkpoint_check(const run_state *run, ferry_error *error);
bool checkpoint_read(run_state *run, ferry_error *error);
bool checkpoint_write(run_state *run, ferry_error *error);

/* iterate.c: iterates until the convergence has an ending, with the checkpoints that are due. */
bool iterate(run_state *run, ferry_error *error);

/* output.c: writes the field and its picture, and closes the inputs. */
bool output_write(run_state *run, ferry_error *error);

/* summary.c: prints the report. `error` holds any failure so far. */
void summary_print(const run_state *run, ferry_error *error);

#endif
