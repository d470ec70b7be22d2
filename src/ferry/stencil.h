/* Time steps of a point function, on every device of a job. docs/stencils.md has the whole story.
 *
 *   #define STENCIL_AXES 2
 *   #define STENCIL_RADIUS 1
 *   #define STENCIL_FIELDS u
 *   #include <ferry/stencil.h>
 *
 *   static void update(const point *p, next_values *next) {
 *     next->u = 0.25 * (AT(u, -1, 0) + AT(u, 1, 0) + AT(u, 0, -1) + AT(u, 0, 1));
 *   }
 *   static void start(const point *p, start_values *first) { first->u = p->x == 0; }
 *
 * A C file that defines STENCIL_FIELDS gets the kernels for its functions, and the constant
 * `const ferry_stencil stencil`. A stepper, made from that, holds the fields and advances them.
 */
#ifndef FERRY_STENCIL_H
#define FERRY_STENCIL_H

#include "grid.h"

FERRY_API_BEGIN

enum {
  FERRY_MOST_STENCIL_FIELDS = 64, /* of all roles together, with each component counted */
  FERRY_FIELD_NAME_ROOM = 96,
  FERRY_MOST_PARAMETERS = 16,
  FERRY_MOST_STENCIL_TOTALS = 8,
  FERRY_MOST_FUSED = 12
};

typedef enum {
  FERRY_CHANGING,
  FERRY_HISTORY,
  FERRY_CONSTANT,
  FERRY_TEMPORARY,
  FERRY_REGIONAL /* it has no device pointer and no halo, and reads as zero outside its region */
} ferry_field_role;

/* Whether a stencil knows the time, and where its steps' length comes from. */
typedef enum { FERRY_TIMELESS, FERRY_STEP_AS_PARAMETER_0, FERRY_ADAPTIVE_STEP } ferry_time_rule;

/* Step `first` begins at `origin`, and steps take `dt` from there on. */
typedef struct {
  double origin, dt;
  int64_t first;
} ferry_step_times;

/* Each component of an array such as f[19] is a field. */
typedef struct {
  const char *name; /* "u" or "f[3]" */
  ferry_field_role role;
  int of;                    /* the field whose history it is */
  const char *array;         /* the name without an index */
  int component, components; /* both 0 unless it has an index */
  bool is_mask;              /* a constant field of FERRY_U8 */
} ferry_stencil_field;

/* What the STENCIL_ macros declare. Only this header makes these. */
typedef struct {
  const struct ferry_stencil_code *code; /* the library's business */
  int axes, radius, stages;
  ferry_type type;
  const char *sides; /* as for --bc, or NULL */
  bool has_signal;
  ferry_time_rule time;
  uint64_t source_sum; /* of the file's code, by which a restart knows it; 0: unknown */
  int field_count, parameter_count, total_count;
  const ferry_stencil_field *fields; /* changing, regional, temporary, history, constant */
  struct {
    const char *name;
    double preset;
    const char *help; /* may be NULL */
    bool is_integer, has_integer_preset;
  } parameters[FERRY_MOST_PARAMETERS]; /* the real ones come first */
  const char *totals[FERRY_MOST_STENCIL_TOTALS];
} ferry_stencil;

/* A point of a FERRY_CHANGING field, by its index in `fields`. */
typedef struct {
  int field;
  int64_t at[3];
} ferry_place;

typedef enum { FERRY_KERNEL_BEST, FERRY_KERNEL_PORTABLE, FERRY_KERNEL_PLAIN } ferry_stencil_kernel;

typedef struct {
  /* If no side is set, they are STENCIL_SIDES. At a fixed side, the outermost `radius` layers of
   * points keep their values. The stepper widens the halo to what it needs. */
  ferry_grid_options grid;
  const double *parameters; /* NULL: the presets. Read at every call, so they may change */
  int64_t first_step;       /* the steps that are done already, after a restart */
  ferry_step_times timing;  /* likewise, from that run's facts */
  double until;             /* unless 0, the time at which steps end; the last may be shorter */

  /* The same on all ranks. After each step, sources add their signal, and then probes record. */
  const ferry_place *sources, *probes;
  int source_count, probe_count;

  /* Unless NULL, how far each lies beyond its point along x, y and z: from 0 to below 1. A probe
   * interpolates linearly between the points round it, and a source has the same weights. */
  const double (*source_shifts)[3], (*probe_shifts)[3];

  int fused; /* steps per pass over memory, lowered to what there is a kernel for; 0: the fastest */
  ferry_stencil_kernel kernel;
  bool check; /* compare with the plain loop on the CPU: all of a small run, samples of a large one
               */
} ferry_stepper_options;

typedef struct ferry_stepper ferry_stepper;

/* These are collective if they take an `error`, and do nothing if any rank's is already set. */

/* The fields start with the values that start() gives them. */
ferry_stepper *ferry_stepper_create(const ferry_job *job, const ferry_stencil *stencil,
                                    const ferry_stepper_options *options, ferry_error *error);

/* Calls start() again, once you have set the fields that are marked in `given`. It sees their
 * values, and gives all others theirs. */
bool ferry_stepper_start(ferry_stepper *stepper, const bool *given, ferry_error *error);

/* After any fields of your own on its grid. Accepts NULL. */
void ferry_stepper_destroy(ferry_stepper *stepper);

/* Field `index`, for any call of <ferry/grid.h> and for your own loops. Ask for its parts' values
 * anew after each advance, and fill its halos before you read them. NULL if there is none. */
ferry_field *ferry_stepper_field(const ferry_stepper *stepper, int index);

/* `signals` has a row of `source_count` values for each step; if NULL, the stencil's signal_at()
 * gives them. `traces`, unless NULL, gets a row of `probe_count` values for each step.
 * A value that is not finite, or that the check refuses, is FERRY_WRONG_RESULT with its field,
 * point and step. Steps count from 0, as p->step does. It takes fewer if it reaches `until`. */
bool ferry_stepper_advance(ferry_stepper *stepper, int64_t steps, const double *signals,
                           double *traces, ferry_error *error);

/* Fills `total_count` totals by the stencil's measure(), over the points that are not fixed.
 * Returns what its finished() says of them; false after an error. */
bool ferry_stepper_totals(ferry_stepper *stepper, double *totals, ferry_error *error);

typedef struct {
  ferry_grid *grid;
  int64_t step; /* the next one */
  double time;  /* at which that begins */
  ferry_step_times timing;
  bool is_at_until;
  const char *kernel; /* "warp", "portable", "blocked" or "plain" */
  int fused;          /* steps per pass in most of the steps so far, or else in the first */

  /* For each point: the values that a device holds, and those that a step reads and writes if each
   * stage is a pass. */
  int stored_values, moved_values;

  /* On this rank. `seconds` includes the halos but not the check. */
  double seconds, halo_seconds, check_seconds;
  double checked_points; /* times the steps in which they were checked */
  bool inexact;          /* the check met values that differ, but only as a maths library may */
} ferry_stepper_facts;

const ferry_stepper_facts *ferry_stepper_describe(const ferry_stepper *stepper);

FERRY_API_END

#endif

#if defined STENCIL_FIELDS && !defined FERRY_STENCIL_KERNELS
#define FERRY_STENCIL_KERNELS
#include "stencil/instance.inc"
#endif
