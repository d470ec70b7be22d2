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
  ferry_few_marks few;    /* if the kernel for one level can act on the marks itself */
  ferry_mark *few_marks;
} patch_list;

/* A box of a part that is compared with the CPU in the present step. */
typedef struct {
  ferry_box box;
  ferry_fields_mask *set;                  /* for each point, by the stages so far */
  void *before[FERRY_MOST_STENCIL_FIELDS]; /* of the fields that this pass overwrites */
} check_sample;

typedef struct {
  ferry_queue *queue;
  ferry_launcher launcher;
  patch_list lone_patches, fused_patches;
  double *signals, *traces; /* on the device, for a batch of steps */
  ferry_clock *clock;       /* likewise */
  ferry_clock seen;

  check_sample *samples;
  int64_t sample_count, next_window;
  double checked_points;
  double check_seconds, all_check_seconds; /* in this pass, and so far */
  bool inexact;
  int64_t failed_step; /* of the first fault, if `fault` is set */
  ferry_error fault;
} stepper_part;

/* What one pass does to which fields. */
typedef struct {
  int stage, levels;
  bool is_plain, by_pairs; /* the second is the plain kernel, with several points to a thread */
  ferry_fields_mask written;
  ferry_fields_mask moved; /* those that go to their spares; others are written in place */
} stencil_pass;

/* A pass of one level, and the halos that it needs. */
typedef struct {
  ferry_fields_mask written, moved, read, exchanged;
  int reach;
  unsigned char sides[FERRY_MOST_STENCIL_FIELDS]; /* for an exchange_load of those exchanged */
} stage_plan;

/* A way to take steps is the steps per pass, from 1 up; or else a pass for each stage. */
enum { BY_STAGES = 0, BY_PLAIN_STAGES = FERRY_MOST_FUSED + 1, WAYS = BY_PLAIN_STAGES + 1 };

static inline int steps_of_way(int way) {
  return way == BY_STAGES || way == BY_PLAIN_STAGES ? 1 : way;
}

typedef struct {
  bool offered;
  int trials;
  double seconds; /* per step */
  int64_t steps;
} depth_record;

/* The user's sources or probes, of which each is a weighted sum over some points. */
typedef struct {
  int count; /* of the user's */
  ferry_place *given;
  int *columns; /* for each point, the one that it is part of */
  double *weights;
} place_weights;

struct ferry_stepper {
  const ferry_job *job;
  const ferry_stencil *stencil;
  ferry_stepper_options options; /* with the points of its sources and probes as the places */
  place_weights sources, probes;
  ferry_stepper_facts facts;
  kernel_kind kind;
  int changing, moving; /* the first fields: those that update() sets; and with histories */
  stage_plan stages[FERRY_MOST_STAGES];
  ferry_fields_mask with_sources, with_spares, regional;
  ferry_region regions[FERRY_MOST_STENCIL_FIELDS];
  ferry_fields_mask read_by_time_step; /* at an offset */
  bool is_symmetric[AXES];             /* so that a mirror image in a halo stays one */
  double last_dt;
  bool in_place; /* some passes overwrite their input, and none is fused */
  ferry_field *fields[FERRY_MOST_STENCIL_FIELDS], *spares[FERRY_MOST_STENCIL_FIELDS];
  ferry_exchange *halos, *shallow_halos[FERRY_MOST_RADIUS]; /* the second by depth, or NULL */
  bool works_in_halos; /* so that one exchange serves several passes */
  int fresh;           /* layers of the moving fields' halos that are up to date */

  depth_record depths[WAYS];
  int most_levels; /* of a pass */
  int64_t passes, totallings, timings;

  int64_t batch_steps, batch_start; /* the most steps between two agreements, and the first */
  double *signals, *traces;         /* of the batch, on the host */
  stencil_pass *batch_passes;       /* so far */
  int batch_pass_count;
  int64_t clock_step; /* that the devices' clocks show */

  int part_count;
  stepper_part parts[];
};

/* Whether the device finds each step's length by itself. signal_at() runs on the host, and needs
 * the time. */
static inline bool ferry_times_on_device(const ferry_stepper *s) {
  return s->stencil->time == FERRY_ADAPTIVE_STEP && ferry_job_ranks(s->job) == 1 &&
         s->part_count == 1 && !(s->options.source_count && s->stencil->has_signal);
}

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

/* places.c: not collective. */

/* The points round a place that have a weight: up to 8. Returns how many there are. */
int ferry_points_round(const ferry_grid_options *grid, ferry_place place, const double *shifts,
                       ferry_place *points, double *weights);

/* Puts those of all places in their stead. Free the new list in any case. */
void ferry_spread_places(const ferry_grid_options *grid, const ferry_place **places, int *count,
                         const double (*shifts)[3], place_weights *weights, ferry_error *error);
void ferry_free_weights(place_weights *weights);

/* task.c */

double ferry_parameter(const ferry_stepper *s, int index);

/* With the grid's size and the parameters alone, for the functions that run on the host. */
ferry_task ferry_host_task(const ferry_stepper *s);

/* The same with one made-up point, on which the host can call the point function. */
ferry_task ferry_lone_point_task(const ferry_stepper *s);

/* Over a whole part. */
ferry_task ferry_part_task(const ferry_stepper *s, int part, stencil_pass pass);

/* For a kernel that makes no pass, and finds the fields in `from`. */
ferry_task ferry_looking_task(const ferry_stepper *s, int part);

/* Where a pass leaves a field, until the swap. */
static inline ferry_field *output_of(const ferry_stepper *s, stencil_pass pass, int field) {
  return (pass.moved >> field & 1 ? s->spares : s->fields)[field];
}

/* For a pass that starts in the present step. */
ferry_call ferry_part_call(const ferry_stepper *s, int part);

/* Sets the clocks to the present step. At the start of a batch, that ends an alarm too. */
void ferry_set_clocks(ferry_stepper *s);
void ferry_restart_clocks(ferry_stepper *s); /* for a kernel outside any batch */

/* The alarm that such a pass would raise; and that of a part, or 0. The second waits, and leaves
 * the rest of the part's clock in `seen`. */
int64_t ferry_alarm_at(const ferry_stepper *s, int stage);
int64_t ferry_read_alarm(ferry_stepper *s, int part, ferry_error *error);

/* Makes the spares the fields, after that pass; or undoes that. */
void ferry_swap_fields(ferry_stepper *s, stencil_pass pass, bool back);

/* Returns how many there are. */
int ferry_list_fields(const ferry_stepper *s, ferry_fields_mask which, const ferry_field **list);
void ferry_fill_halos(ferry_stepper *s, ferry_fields_mask which);

/* plan.c: which fields each stage moves. */

/* Refuses regions that are not in the grid, or that have changed since the first call. */
bool ferry_check_regions(ferry_stepper *s, bool is_first, ferry_error *error);

/* Collective. As if every field that is written could be overwritten where it is. */
void ferry_plan_stages(ferry_stepper *s);

/* The fields that would then need a spare. */
ferry_fields_mask ferry_moved_by_stages(const ferry_stepper *s);

/* Once the depths are offered. */
void ferry_settle_plan(ferry_stepper *s);

/* Whether a lone level has another kernel than the plain one. */
bool ferry_has_quick_level(const ferry_stepper *s);

/* With the quickest kernel or the plain one. */
stencil_pass ferry_pass_of(const ferry_stepper *s, int stage, int levels, bool is_plain);

/* patches.c */

/* Where passes of up to `levels` levels need the patch kernel. */
void ferry_patches_create(patch_list *list, const ferry_stepper *s, int part, int levels,
                          ferry_error *error);
void ferry_patches_destroy(patch_list *list, const ferry_device *device);
bool ferry_has_patches(const ferry_stepper *s, int part, stencil_pass pass);
void ferry_run_patches(ferry_stepper *s, int part, stencil_pass pass, ferry_error *error);

/* Whether the pass's own kernel does the work of its patches; and what that needs. */
bool ferry_takes_marks(const ferry_stepper *s, int part, stencil_pass pass);
void ferry_give_marks(const ferry_stepper *s, int part, ferry_task *task, ferry_call *call);

/* definition.c: a box of a part, and what the plain loop on the CPU makes of it. */

typedef struct {
  const check_sample *sample; /* with the box of results */
  int nudges[2];              /* as in ferry_watch */
  bool on_device;             /* the part's plain kernel takes the CPU's place */

  ferry_box stored; /* the results with their margins */
  int64_t stride[AXES], bytes;
  char *values; /* the fields, and then as many again */
  void *results[FERRY_MOST_STENCIL_FIELDS];
} cpu_window;

/* Sets all from `stored` to `bytes`, for a pass of so many levels. */
void ferry_lay_out_window(cpu_window *w, const ferry_stencil *stencil, int levels);

/* Sets the part's fault if the point function breaks a rule. Free `values` in any case. */
bool ferry_define_window(cpu_window *w, ferry_stepper *s, int part, int stage, int levels,
                         ferry_error *error);

/* Sets the part's fault if measure(), or else time_step(), reads beyond the radius in that box. */
void ferry_watch_totals(ferry_stepper *s, int part, ferry_box box, bool of_time_step,
                        ferry_error *error);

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

/* Whether the pass's results differ in that box from what the CPU makes of its input. */
bool ferry_window_differs(ferry_stepper *s, int part, const check_sample *sample, stencil_pass pass,
                          bad_value *bad, ferry_error *error);

/* faults.c: these two look at a pass before its swap. If a fused one is wrong, they make it again,
 * a level more each time, to find where that began. The second comes after a batch. */

void ferry_compare_window(ferry_stepper *s, int part, const check_sample *sample, stencil_pass pass,
                          ferry_error *error);
void ferry_find_blow_up(ferry_stepper *s, ferry_error *error);

void ferry_refuse_time_step(stepper_part *part, int64_t step, const ferry_step_times *timing);

/* Collective. Gives all ranks the fault of the earliest step, which is the cause of the others. */
bool ferry_agree_on_faults(ferry_stepper *s, ferry_error *error);

/* Whether a large run is checked after so many earlier passes, or totals: ever more rarely. */
static inline bool is_sampled(int64_t earlier) {
  return (earlier & (earlier + 1)) == 0;
}

/* check.c: those boxes of a part whose turn it is. */
void ferry_check_totals(ferry_stepper *s, int part, ferry_error *error);
bool ferry_check_time_step(ferry_stepper *s, ferry_error *error); /* collective */

/* A step's first pass chooses the samples. Any field is kept before a pass overwrites it. */
void ferry_choose_samples(ferry_stepper *s, int part, stencil_pass pass, ferry_error *error);
void ferry_keep_samples(ferry_stepper *s, int part, ferry_fields_mask fields, ferry_error *error);
void ferry_check_samples(ferry_stepper *s, int part, stencil_pass pass, ferry_error *error);

/* time.c */

/* Makes the facts those between two steps. */
void ferry_settle_time(ferry_stepper *s);

/* Collective. How many of those steps the next batch may take; it then has their length. */
int64_t ferry_time_batch(ferry_stepper *s, int64_t steps, ferry_error *error);

/* Before each step, if the device finds its length. */
void ferry_queue_time_step(ferry_stepper *s, ferry_error *error);

/* totals.c: a reducing kernel over a part's points that are not fixed. It needs `call`. */
ferry_reducing ferry_part_reduction(ferry_stepper *s, int part, ferry_device_kernel *kernel,
                                    ferry_reduction reduction, ferry_call *call,
                                    ferry_error *error);

/* pass.c: collective. Queues `count` times the steps of that way. */
void ferry_take_passes(ferry_stepper *s, int way, int64_t count, ferry_error *error);

/* depths.c */

/* Returns the most levels that a pass may have. */
int ferry_offer_depths(ferry_stepper *s);

/* Sets the facts' kernel and depth. */
void ferry_name_most_used_way(ferry_stepper *s);

/* Collective. Takes some passes, of at most `steps` steps in all. */
void ferry_take_best_passes(ferry_stepper *s, int64_t steps, ferry_error *error);

#endif
