/* What the files of the stepper share, in the order in which they build on each other. A level is
 * one stage of one step, and a pass is the levels that one trip through memory makes. */
#ifndef FERRY_STENCIL_STATE_H
#define FERRY_STENCIL_STATE_H

#include "grid/grid.h"
#include "launcher.h"
#include "stencil.h"

/* On the device. */
typedef struct {
  ferry_patch *patches;
  ferry_mark *marks;
  int64_t count;
  int64_t scratch_values; /* for the largest */
} patch_list;

typedef struct {
  const ferry_device *device;
  ferry_launcher inner, rim; /* they may work at the same time */
  patch_list lone_patches, fused_patches;
  double *signals, *traces; /* on the device, for a batch of steps */
  int *blown;

  double checked_points, check_seconds;
  bool inexact;
  int64_t failed_step; /* of the first fault, if `fault` is set */
  ferry_error fault;
} stepper_part;

/* Steps per pass, from 1 up; 0 stands for a pass for each stage. */
typedef struct {
  bool offered;
  int trials;
  double seconds; /* per step */
  int64_t steps;
} depth_record;

struct ferry_stepper {
  const ferry_job *job;
  const ferry_stencil *stencil;
  ferry_stepper_options options; /* with its own copies of the places */
  ferry_stepper_facts facts;
  kernel_kind kind;
  int moving; /* fields that have a spare */
  ferry_field *fields[FERRY_MOST_STENCIL_FIELDS], *spares[FERRY_MOST_STENCIL_FIELDS];
  ferry_exchange *halos;
  bool works_in_halos; /* so that one exchange serves several passes */
  int fresh;           /* layers of the moving fields' halos that are up to date */

  depth_record depths[FERRY_MOST_FUSED + 1];
  int most_levels; /* of a pass */
  int64_t passes, totallings;

  int64_t batch_steps, batch_start; /* the most steps between two agreements, and the first */
  double *signals, *traces;         /* of the batch, on the host */

  int part_count;
  stepper_part parts[];
};

/* rules.c: not collective. */
bool ferry_stepper_check_options(const ferry_stencil *stencil, const ferry_stepper_options *options,
                                 ferry_error *error);
bool ferry_check_parameters(const ferry_stencil *stencil, const double *given, ferry_error *error);

/* The points of the grid, and beyond sides that are not fixed, that change. */
ferry_box ferry_movable_box(const ferry_stencil *stencil, const ferry_grid_options *grid);

/* "(3, 4)" */
typedef struct {
  char text[72];
} point_text;
point_text ferry_point_text(const int64_t *at, int axes);

/* task.c */

/* With the grid's size and the parameters alone, for the functions that run on the host. */
ferry_task ferry_host_task(const ferry_stepper *s);

/* The same with one made-up point, on which the host can call the point function. */
ferry_task ferry_lone_point_task(const ferry_stepper *s);

/* From the fields to their spares, over a whole part. */
ferry_task ferry_part_task(const ferry_stepper *s, int part, int stage, int levels);

void ferry_fill_halos(ferry_stepper *s, int first_field, int count, ferry_error *error);

/* patches.c */

/* Where passes of up to `levels` levels need the patch kernel. */
void ferry_patches_create(patch_list *list, const ferry_stepper *s, int part, int levels,
                          ferry_error *error);
void ferry_patches_destroy(patch_list *list, const ferry_device *device);
void ferry_run_patches(ferry_stepper *s, int part, int stage, int levels, ferry_error *error);

/* definition.c: a box of a part, and what the plain loop on the CPU makes of it. */

typedef struct {
  ferry_box box;  /* the results */
  int nudges[2];  /* as in ferry_watch */
  bool on_device; /* the part's plain kernel takes the CPU's place */

  ferry_box stored; /* the results with their margins */
  int64_t stride[AXES], bytes;
  char *values; /* the fields, and then as many again */
  void *results[FERRY_MOST_STENCIL_FIELDS];
} cpu_window;

/* Sets the part's fault if the point function breaks a rule. Free `values` in any case. */
bool ferry_define_window(cpu_window *w, ferry_stepper *s, int part, int stage, int levels,
                         ferry_error *error);

/* Sets the part's fault if measure() reads beyond the radius in that box. */
void ferry_watch_totals(ferry_stepper *s, int part, ferry_box box, ferry_error *error);

/* Copies the window's stored box of a field from the device. */
bool ferry_fetch_window(const cpu_window *w, const ferry_field *field, int part, void *to,
                        ferry_error *error);

/* Keeps the fault of the earliest step. */
void ferry_set_fault(stepper_part *part, int64_t step, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* compare.c */

typedef struct {
  int field;
  int64_t at[AXES]; /* in the part */
  double found, expected;
  bool on_device; /* whether that is what its plain kernel gives, or the CPU */
} bad_value;

/* Whether the spares differ in that box from what so many levels make of the fields. */
bool ferry_window_differs(ferry_stepper *s, int part, ferry_box box, int stage, int levels,
                          bad_value *bad, ferry_error *error);

/* faults.c: both look at a part after a pass, while the fields still hold its input. If something
 * is wrong, they make the pass again, a level more each time, to find where that began. */

void ferry_compare_window(ferry_stepper *s, int part, ferry_box box, int stage, int levels,
                          ferry_error *error);
void ferry_find_blow_up(ferry_stepper *s, int part, int stage, int levels, ferry_error *error);

/* Collective. Gives all ranks the fault of the earliest step, which is the cause of the others. */
bool ferry_agree_on_faults(ferry_stepper *s, ferry_error *error);

/* Whether a large run is checked after so many earlier passes, or totals: ever more rarely. */
static inline bool is_sampled(int64_t earlier) {
  return (earlier & (earlier + 1)) == 0;
}

/* check.c: those boxes of a part whose turn it is. */
void ferry_check_totals(ferry_stepper *s, int part, ferry_error *error);
void ferry_check_part(ferry_stepper *s, int part, int stage, int levels, ferry_error *error);

/* pass.c: collective. Takes max(depth, 1) steps, and returns the seconds without the check. */
double ferry_take_pass(ferry_stepper *s, int depth, ferry_error *error);

/* depths.c */

/* Returns the most levels that a pass may have. */
int ferry_offer_depths(ferry_stepper *s);

/* Collective. Takes one pass of at most `steps` steps. */
void ferry_take_best_pass(ferry_stepper *s, int64_t steps, ferry_error *error);

#endif
