/* The parts of ferry-poisson, in the order in which they build on each other. */
#ifndef POISSON_H
#define POISSON_H

#include <ferry/poisson.h>
#include <ferry/progress.h>
#include <ferry/run.h>

#include <stdio.h>
#include <stdlib.h>

static inline void *allocate(int64_t count, size_t size, ferry_error *error) {
  void *memory = calloc((size_t)count, size);
  if (!memory)
    ferry_error_set(error, FERRY_CANNOT_RUN, "the host is out of memory.");
  return memory;
}

static inline int64_t box_extent(ferry_box box, int axis) {
  return box.high[axis] - box.low[axis];
}

static inline int64_t box_values(ferry_box box) {
  return box_extent(box, 0) * box_extent(box, 1) * box_extent(box, 2);
}

/* arguments.c: the options whose values are lists, or either a number or a file. */

/* The inputs. There is a coefficient for each axis, and a value for each side. */
enum { SOURCE, INITIAL, SHIFT, FIXED, COEFFICIENT };
enum { SIDE = COEFFICIENT + 3, INPUTS = SIDE + 6 };

/* The files of --coordinates come after them. */
enum { POSITIONS = INPUTS, ARGUMENTS = POSITIONS + 3 };

typedef struct {
  const char *option; /* NULL: it was not given */
  const char *path;   /* NULL: it is a number */
  double number;
  char *name; /* "--source f.npy"; it holds the path */
} argument;

/* `text` may be NULL. Coefficients come as up to `most`, between commas, and are not negative. */
bool parse_file(argument *a, const char *option, const char *text, ferry_error *error);
bool parse_side_value(argument *a, const char *option, const char *text, ferry_error *error);
bool parse_coefficients(argument *list, int most, const char *option, const char *text,
                        ferry_error *error);

/* The k of each label in a segmented image. */
enum { MOST_PHASES = 256 };
typedef struct {
  int count;
  double labels[MOST_PHASES], k[MOST_PHASES];
} phase_list;

/* The list's count, if it has no such label. */
static inline int place_of_label(const phase_list *phases, double label) {
  int k = 0;
  while (k < phases->count && phases->labels[k] != label)
    k++;
  return k;
}

bool parse_phases(phase_list *phases, const char *text, ferry_error *error);

/* These return how many there were, or 0 after an error. A single one stands for all. */
int parse_spacings(double *spacings, const char *text, ferry_error *error);
int parse_boundaries(ferry_poisson_options *options, const char *text, ferry_error *error);

/* settings.c: the command line. A number that is zero, or a text that is NULL, was not given. */

typedef struct {
  argument inputs[ARGUMENTS];
  bool on_faces, has_centring;
  phase_list phases;
  const char *output, *output_flux, *image, *history, *checkpoint, *restart;
  const char *boundaries, *spacings, *process_grid; /* whose lengths depend on the axes */
  int64_t iterations, checkpoint_every, fuse;
  double tolerance, time_limit;
  bool iterations_given, force;
  ferry_poisson_options solver; /* without those three, and with the size that was typed */
} settings;

/* Starts the job with this program's options; see ferry_job_start. */
bool settings_start_job(settings *s, ferry_job **job, int argc, char **argv, ferry_error *error);
void settings_free(settings *s);

/* Nothing but numbers for k and c was given. */
bool is_built_in(const settings *s);

/* --iterations alone: so many are made, whatever the residual. */
static inline bool is_exact_count(const settings *s) {
  return s->iterations_given && !s->tolerance;
}

static inline int axes_of(const ferry_poisson_options *options) {
  return options->size[2] ? 3 : 2;
}

/* From side to side, in spacings. */
static inline int64_t intervals_along(const ferry_poisson_options *options, int axis) {
  int low_side = 2 * axis;
  return options->size[axis] - !(options->cells || options->sides[low_side] == FERRY_BC_PERIODIC);
}

/* Whether the side passes through points, and fixes them. */
static inline bool holds_points(const ferry_poisson_options *options, int side) {
  return !options->cells && options->sides[side] == FERRY_BC_DIRICHLET;
}

/* waves.c: the eigenfunctions along one axis, in units of its spacing. */

typedef struct {
  ferry_bc ends[2];
  double robin[2]; /* H h / k */
  bool cells;
  double length;
} wave_axis;

/* sine * sin(number * x) + cosine * cos(number * x), with x from the low side. */
typedef struct {
  double number, sine, cosine;
} wave;

/* Whether nothing anchors the axis, so that mode 0 is constant. */
bool floats_along(const wave_axis *a);

/* Of the second derivative, or of its `discrete` form; mode 0 is the smoothest. */
wave wave_of(const wave_axis *a, int mode, bool discrete);
double wave_at(const wave_axis *a, wave w, int64_t index);

/* built_in.c: a problem with a known solution. The solver gets it in units of hx. */

typedef struct {
  int axes;
  wave_axis along[3];
  double stiffness[3]; /* k / h^2 */
  double shift;
  double unit; /* hx */
} built_in;

/* Also brings `options` into those units. */
bool built_in_create(built_in *b, const settings *s, ferry_poisson_options *options,
                     ferry_error *error);

/* A ferry_box_function, whose context is a built_in. */
void built_in_source(void *context, ferry_box box, void *values, ferry_error *error);

/* One run of the program. The functions that take it are collective. */

typedef struct {
  ferry_array_file *file;   /* NULL for a number, or if it was not given */
  int rank, axes[3];        /* the grid's axes that the file has, x first */
  int longer;               /* the axis along which it has one more entry, or -1 */
  const phase_list *phases; /* if it has labels; else NULL */
} input;

/* Of the inputs, as checkpoint.c defines them. */
typedef struct {
  uint64_t source, given_held, held; /* the held values as they came, and as rounded */
  uint64_t whole[INPUTS];
} checksums;

typedef struct {
  FILE *stream; /* into `text` */
  char *text;
  size_t bytes;
  double earlier_seconds; /* of the runs that this one continues */
  struct {
    int64_t iteration; /* -1 before the first */
    double residual, seconds;
  } last;
} history;

enum { OUTPUT, IMAGE, HISTORY, FLUX, FLUX_Y, FLUX_Z, OUTPUTS };

typedef struct {
  const ferry_job *job;
  const settings *settings;
  ferry_run *rules; /* for these files, and for stopping */
  ferry_run_file input_files[ARGUMENTS], outputs[OUTPUTS];
  char *flux_paths[3];
  input inputs[INPUTS];
  input guess;                    /* a checkpoint of another problem, which --force has let in */
  ferry_poisson_options options;  /* complete, and in the user's units */
  ferry_coordinates *coordinates; /* the inputs' */
  double origin[3];
  built_in built_in;
  checksums sums;

  ferry_poisson *solver;
  const ferry_poisson_facts *facts;
  ferry_poisson_result result;
  int64_t first_iteration; /* not 0 after a restart */
  history history;

  double bandwidth;    /* the devices', in bytes per second */
  double file_seconds; /* without what the solver took to load */
  double error;        /* the built-in problem's largest */
  double fluxes[6], fixed_net, fixed_outward;
  double effective_k, tortuosity; /* of --phases, or NaN */
  double porosity, mean_k;        /* with --phases: the first is the part with a k above 0 */
  ferry_picture picture;
  bool written;
} run_state;

/* built_in.c: the error is no more than the stencil and the residual explain. */
bool built_in_verify(run_state *run, ferry_error *error);

/* positions.c: not collective. The first takes --coordinates, which has numbers and files, and the
 * second the inputs' own where they are uneven. Free them with the third. */
bool positions_read(run_state *run, ferry_error *error);
bool positions_complete(run_state *run, ferry_error *error);
void positions_free(run_state *run);

/* For free(): the n + 1 faces along an axis, which for points begin and end on the sides. */
double *positions_of_faces(const run_state *run, int axis, ferry_error *error);

/* geometry.c: not collective. The grid's sides, spacings, origin and ranks, once it has its size.
 */
bool geometry_complete(run_state *run, ferry_error *error);

/* shapes.c: opens and aligns the files, checks their shapes, and sets the size in run->options. */
bool inputs_open(run_state *run, ferry_error *error);
void inputs_close(run_state *run);

/* inputs.c: their values. */

/* A ferry_box_function, whose context is an input with a file. */
void input_read(void *context, ferry_box box, void *values, ferry_error *error);

/* Whether a side holds that point, and with which values. */
typedef enum { INSIDE, HELD_AT_INITIAL, HELD_AT_SIDE_VALUE } edge_role;
edge_role role_of(const run_state *run, const int64_t *at);

bool inputs_set_coefficients(run_state *run, ferry_error *error);
ferry_poisson_problem inputs_problem(run_state *run);

/* checksums.c: reads the inputs for run->sums; or one of them, for the mean of its values. */
bool checksums_take(run_state *run, ferry_error *error);

/* Gives each of this rank's values to `take`. */
typedef void value_taker(void *context, double value);
void input_visit(run_state *run, int k, value_taker *take, void *context, ferry_error *error);

/* phases.c: collective. It warns of labels that look like a mistake. */
bool phases_survey(run_state *run, ferry_error *error);

/* flows.c: the fluxes of the report, and the files of --output-flux. */
void flows_take(run_state *run, ferry_error *error);
bool flows_check_output(const run_state *run, ferry_error *error);
bool flows_write(run_state *run, ferry_run_moment moment, ferry_error *error);

/* checkpoint.c. The first takes the checksums if they are needed, and finds out whether --restart
 * is from this problem. The second resumes a solve that has begun. */
bool checkpoint_prepare(run_state *run, ferry_error *error);
bool checkpoint_read(run_state *run, ferry_error *error);
bool checkpoint_write(run_state *run, ferry_error *error);

/* history.c: --history. Adding takes run->result as it is now, and is not collective. */
bool history_start(run_state *run, ferry_error *error);
void history_resume(run_state *run); /* keeps the rows of the runs that this one continues */
void history_add(run_state *run);
bool history_write(run_state *run, const char *path, ferry_error *error);
void history_free(run_state *run);

/* endings.c: what to tell the user. */

/* Whether the ending gives exit 5. */
bool fell_short(const run_state *run);

/* Before the iterations: what they are unlikely to do. */
void explain_problem(const run_state *run);
void explain_method(const run_state *run);

/* Says why the solve ended short of its tolerance: a notice, or the error that gives exit 5. */
void explain_ending(const run_state *run, ferry_error *error);

/* iterate.c: the solve, with the checkpoints that are due. True if there is a result to report,
 * which may be a wrong one. */
bool iterate(run_state *run, ferry_error *error);

/* files.c: makes run->rules, and writes the field, its picture and the history. */
bool files_claim(run_state *run, ferry_error *error);
bool files_write(run_state *run, ferry_error *error);
void files_release(run_state *run);

/* summary.c: prints the report. `error` holds any failure so far. */
void summary_print(const run_state *run, ferry_error *error);

#endif
