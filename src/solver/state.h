/* What the files of the solver share, in the order in which they build on each other. Functions
 * that take the solver and an error are collective. */
#ifndef SOLVER_STATE_H
#define SOLVER_STATE_H

#include "device/vendor/gpu.h"
#include "equation.h"
#include "ferry/poisson.h"
#include "regions.h"

#include <fenv.h>
#include <float.h>

/* The solver computes with infinities and NaNs on purpose, which a caller may have set to trap.
 * This holds that off until the block ends, and then restores the caller's flags and its GPU. */
#define KEEP_CALLERS_STATE                                                                         \
  KEEP_CALLERS_GPU;                                                                                \
  __attribute__((cleanup(fesetenv))) fenv_t callers_environment;                                   \
  feholdexcept(&callers_environment)

enum { SIDES = 2 * AXES, LONGEST_AXIS = (1 << 30) - 1 /* kernels count in 32 bits */ };

typedef struct solver_method solver_method;
typedef struct separation separation;

/* What a method needs of the grid for u. */
typedef struct {
  ferry_side neumann; /* what the halo holds beyond such a side */
  int halo;
  bool deepens; /* where that saves exchanges */
} halo_kind;

/* u, b and any stored coefficients, in one allocation: each would cost as much as a sweep. */
typedef struct {
  ferry_grid *grid;
  halo_kind kind;
  ferry_exchange *halos;
  char *storage;
  void *u, *b, *stored;
  void *first_u; /* where u lay at first; a method may move it to a field of its own */
  void *operand; /* the storage of a field for ferry_poisson_apply, or NULL */
  int count;
  bool is_fresh; /* u is still all zeros */
} fine_fields;

/* For each point of a side whose values go into b: b before and after that. Their difference is the
 * value as the equation has it, to the bit. */
typedef struct {
  void *values; /* NULL until they are needed */
  int64_t stride[AXES];
} side_terms;

INLINE int64_t side_term_index(const side_terms *terms, run r) {
  return r.x * terms->stride[0] + r.y * terms->stride[1] + r.z * terms->stride[2];
}

/* The closed region whose sources balance least. */
typedef struct {
  int64_t first, points;
  double source;   /* their sum, in the units of b */
  double residual; /* the norm that all such regions leave, times the scale */
} unbalanced_region;

/* What loading finds out about a problem. */
typedef struct {
  double magnitude; /* the largest size of b at an unknown, or of a fixed value */
  double scale;     /* of all norms: a power of two that brings that near 1 */
  double edge_mean; /* of the fixed values */
  bool u_is_zero, guess_is_uniform;
  unbalanced_region unbalanced;
} problem_facts;

/* Each table has the whole axis, or is NULL if that is even. */
typedef struct {
  point_metric *on_host[AXES], *on_device[AXES];
  ferry_coordinates *coordinates; /* for files; NULL if none were given */
  double low_side[AXES];
} grid_metric;

/* What makes geometric multigrid slow. */
typedef struct {
  double by_holes,
      rough; /* the parts of the unknowns with a closed face, and with very unequal ones */
  int64_t islands;
} hardness;

enum { FIXED_NET = SIDES, FIXED_OUTWARD, FLUXES };

struct ferry_poisson {
  const ferry_job *job;
  ferry_poisson_options options;
  ferry_poisson_facts facts;
  int axes;
  ferry_grid *domain; /* with no halo and no field; all other grids are cut as it is */
  grid_metric metric;
  ferry_queue *queue;
  double *sums; /* pinned: FERRY_MOST_REDUCED, for the method */
  band_buffers bands;
  void *other_bands[FERRY_MOST_DEVICES]; /* for fields on the rank's other devices */

  /* The coefficients. */
  bool has_coefficients, is_stored, has_drifted, is_set_up;
  equation equation, *equation_on_device;
  double unit;           /* b is f times this */
  double volume;         /* of the unknowns */
  double strength[AXES]; /* how strongly each axis couples the points */
  bool singular;         /* nothing anchors u */
  bool has_gaps;         /* some face between unknowns is closed */
  hardness hardness;
  link_units link_units;
  double weakest_link;   /* beside the strongest of the same point */
  double weakest_anchor; /* the same, of the links that an island hangs by; 1 if there is none */
  closed_regions regions;
  separation *separation;

  fine_fields fine;
  side_terms side_terms[SIDES];
  ferry_field solution;
  const solver_method *method;
  void *state;          /* the method's */
  char *method_storage; /* on the device */

  /* What the choice of a method remembers. */
  struct {
    unsigned too_large; /* a bit for each ferry_poisson_method that did not fit in memory */
    bool multigrid_was_slow;
    int64_t first_iteration;
    double first_residual, least_residual;
  } choice;

  /* The solve. */
  enum { NO_ANSWER, SOLVING, ANSWERED, HAS_FLUXES } phase;
  ferry_poisson_problem problem;
  problem_facts data;
  ferry_poisson_result result;
  double tolerance;
  int64_t limit;
  char guess_notice[512]; /* waits until it is clear that the guess is not replaced by a saved u */
  bool has_solved;        /* notices about a problem are given for the first one only */
  double fluxes[FLUXES];
};

static inline void hand_out_solution(ferry_poisson *s) {
  s->fine.is_fresh = false;
  s->facts.solution = &s->solution;
}

static inline double epsilon_of(const ferry_poisson *s) {
  return s->options.type == FERRY_F32 ? FLT_EPSILON : DBL_EPSILON;
}

static inline double smallest_of(const ferry_poisson *s) {
  return s->options.type == FERRY_F32 ? FLT_MIN : DBL_MIN;
}

static inline double largest_of(const ferry_poisson *s) {
  return s->options.type == FERRY_F32 ? FLT_MAX : DBL_MAX;
}

/* The error that is allowed, relative to u's variation. Wide enough that on most problems the
 * residual decides alone. */
static inline double error_tolerance(const ferry_poisson *s) {
  return fmin(1000 * s->tolerance, sqrt(s->tolerance));
}

static inline const char *side_name(int side) {
  static const char *const names[SIDES] = {"the west side",  "the east side",   "the south side",
                                           "the north side", "the bottom side", "the top side"};
  return names[side];
}

static inline bool is_open(const ferry_poisson *s) {
  return s->options.sides[0] == FERRY_BC_OPEN;
}

static inline bool fixes_points(const ferry_poisson *s, int side) {
  return !s->options.cells && s->options.sides[side] == FERRY_BC_DIRICHLET;
}

/* From a sum of b, or of a residual, times volumes. */
static inline double as_flow(const ferry_poisson *s, double sum) {
  sum /= s->unit;
  for (int a = 0; a < s->axes; a++)
    sum *= s->facts.spacing[a];
  return sum;
}

static inline ferry_box own_box(const ferry_grid *grid) {
  return box_from(grid->subdomain, grid->subdomain.low);
}

/* A grid's whole subdomain, with runs of one length on a GPU and of another on a CPU. */
static inline walk over_level(ferry_poisson *s, const ferry_grid *grid, int vector, int on_gpu,
                              int on_cpu) {
  return (walk){grid, own_box(grid), vector, s->queue->device->kind == FERRY_GPU ? on_gpu : on_cpu,
                .seconds = &s->facts.halo_seconds};
}

/* These take one point at a time. The second is for a box of the whole grid, and this rank's
 * totals. */
static inline walk over_subdomain(ferry_poisson *s) {
  return over_level(s, s->domain, 1, 32, 1);
}

static inline walk over_box(ferry_poisson *s, ferry_box box) {
  walk w = over_subdomain(s);
  w.box = box_from(box, s->domain->subdomain.low);
  w.totals = OF_THIS_RANK;
  return w;
}

static inline walk queued(walk w) {
  w.totals = QUEUED;
  return w;
}

/* grids.c: grids that are cut as another is, and their fields. Not collective. */

/* A copy whose `cuts` are written out, to be changed, and given to grid_on. */
bool copy_decomposition(const ferry_grid *grid, grid_decomposition *copy, ferry_error *error);
ferry_grid *grid_on(const ferry_grid *like, grid_decomposition *decomposition, int halo,
                    ferry_error *error);

/* The same points on fewer ranks, if messages would cost more than the work; `wholly`, on one.
 * Otherwise NULL. */
ferry_grid *gathered_grid(const ferry_grid *spread, bool wholly, ferry_error *error);

/* A field's storage, in values. */
int64_t field_length(const ferry_grid *grid);

/* The decomposition, with such halos. */
ferry_grid *fine_grid(const ferry_poisson *s, halo_kind halos, ferry_error *error);

/* Hands out device memory from `base`, or without one only counts it. */
typedef struct {
  char *base;
  int64_t bytes;
} layout;

void *take_bytes(layout *m, int64_t bytes);

/* Returns the first one's first point. */
void *take_fields(layout *m, const ferry_grid *grid, int count, int value_size);

/* Where the storage of a field begins, from its first point. */
void *field_storage(const ferry_grid *grid, void *field, int value_size);

void *allocate_fields(ferry_queue *queue, int64_t bytes, ferry_error *error); /* zeroed */
void zero_field(const ferry_poisson *s, const ferry_grid *grid, void *field); /* of u's type */

/* Collective. The second is for a field like u, and the third for totals that were queued. */
void exchange(ferry_poisson *s, field_move move);
void fill_halos(ferry_poisson *s, void *field);
#define add_over_ranks(s, totals, signs)                                                           \
  join_ranks((s)->job, (ferry_reduction){signs}, totals, &(s)->facts.halo_seconds)

/* metric.c: not collective. The first sets the spacing of each axis that has coordinates. */
bool measure_axes(ferry_poisson *s, ferry_error *error);
bool upload_metric(ferry_poisson *s, ferry_error *error);
void release_metric(ferry_poisson *s);

/* values.c: the caller's values, as pieces on the solver's device. Not collective. */

/* `view` starts at the box's first point. For a number, it has no values. */
typedef void piece_function(void *context, grid_view view, ferry_box box, ferry_error *error);

bool check_values(const ferry_poisson *s, const ferry_values *values, const char *name,
                  ferry_box box, ferry_error *error);
void stream_values(ferry_poisson *s, const ferry_values *values, ferry_box box, bool inward,
                   piece_function *function, void *context, ferry_error *error);
void release_bands(ferry_poisson *s);

/* Collective: what decides which messages are sent must be the same on all ranks. */
bool check_ranks_agree(const ferry_poisson *s, const double *numbers, int count, const char *what,
                       ferry_error *error);

/* intake.c: values on their way into a field, checked and scaled. Not collective. */

/* A leftover is what an array for the solution happens to hold. What is of no use in it becomes 0.
 */
typedef enum { AS_SOURCE, AS_GUESS, AS_LEFTOVER, AS_COEFFICIENT, AS_MASK } intake_role;

typedef struct {
  intake_role role;
  const char *name; /* unless the values have one */
  void *field;
  double factor, less; /* a value is stored times the one, less the other */
} intake;

/* Returns the largest size. Of a source, only the unknowns count, and of a guess, only fixed values
 * that are too small for the type. */
double take_in(ferry_poisson *s, const ferry_values *values, ferry_box box, intake how,
               ferry_error *error);

/* A kernel that reads a piece keeps the largest fault_mark of its bad points. */
INLINE double fault_mark(const int *low, const int *size, run point) {
  return -(point.x - low[0] + size[0] * (point.y - low[1] + (double)size[1] * (point.z - low[2])));
}

typedef struct {
  grid_view view;
  double number;
  int low[AXES], size[AXES]; /* from the subdomain's first point */
} piece;

piece piece_of(const ferry_poisson *s, const ferry_values *values, grid_view view, ferry_box box);

INLINE int64_t piece_offset(const piece *p, run point) {
  const int64_t *stride = p->view.stride;
  return (point.x - p->low[0]) * stride[0] + (point.y - p->low[1]) * stride[1] +
         (point.z - p->low[2]) * stride[2];
}

INLINE double piece_value(const piece *p, run point) {
  return p->view.values ? value_at(p->view.values, p->view.type, piece_offset(p, point))
                        : p->number;
}

/* Names the value at that mark, its place, and what is wrong with it. */
void refuse_piece(const ferry_poisson *s, const piece *p, double mark, const char *name,
                  intake_role role, ferry_error *error);

/* labels.c: collective, for a stored equation. It uses b as scratch. Links are closed if they are
 * 0, or less than `weak` times another of the same point. Release the labels after a failure too.
 */
bool label_regions(ferry_poisson *s, double weak, labelling *l, ferry_error *error);
void release_labels(const ferry_poisson *s, labelling *l);
const crossing_piece *find_crossing(const labelling *l, piece_label label); /* or NULL */

/* regions.c: sets s->regions and s->weakest_anchor, for new coefficients. */
bool find_regions(ferry_poisson *s, ferry_error *error);
void release_regions(ferry_poisson *s);

/* means.c: collective. Volumes are the weights, and sums are over the unknowns. */

typedef struct {
  double mean, root_mean_square; /* times the scale */
} moments;

/* Subtracts `amount` over the scale, and returns the moments of what is left. */
moments shift_unknowns(ferry_poisson *s, void *field, double amount);
void set_unknowns(ferry_poisson *s, void *field, double value);

/* Notes the means that `centre` gives u in the closed regions: those that it has now, or else 0.
 * If the problem is singular, the mean of the whole is taken from all of them. */
void keep_means_of_guess(ferry_poisson *s, bool has_guess);
void centre(ferry_poisson *s);

/* Removes the means of a residual that is divided by the sizes of the rows. Each point gives up in
 * proportion to that size, as it gained by rounding. */
void centre_residual(ferry_poisson *s, float *residual);

/* For values that are no field. It takes this rank's sums from the tables: those of the chunks, if
 * the regions are listed. The means become the tables' amounts. */
void turn_sums_into_means(ferry_poisson *s);

/* Removes the means of b. Once the reference is known, the second ends the solve if that was more
 * than the tolerance allows. */
unbalanced_region balance_regions(ferry_poisson *s);
void look_for_imbalance(ferry_poisson *s);

/* sides.c */

/* Puts the sides' values into u where they fix points, or else into b. Returns the largest size. */
double apply_sides(ferry_poisson *s, bool into_u, ferry_error *error);
ferry_box side_box(const ferry_poisson *s, int side);
int64_t side_term_bytes(const ferry_poisson *s);
void allocate_side_terms(ferry_poisson *s, ferry_error *error); /* unless that is done */
void release_side_terms(ferry_poisson *s);

/* load.c: fills u, b and s->data from s->problem. */
bool load_problem(ferry_poisson *s, ferry_error *error);

/* constants.c: sets the equation for these coefficients, but for its strides and fields. */
void describe_axes(ferry_poisson *s);
bool describe_constants(ferry_poisson *s, const double *k, double shift, ferry_error *error);
bool choose_unit(ferry_poisson *s, const double *k, double shift, ferry_error *error);

/* For the host, with indices from the grid's first point, of coefficients that are constant. */
equation whole_equation(const ferry_poisson *s);

/* A side's link, from the k beside it. Both are scaled, and `robin` is a Robin side's H. */
INLINE double side_link(ferry_bc kind, bool cells, double face, double robin) {
  if (kind == FERRY_BC_OPEN)
    return face;
  if (kind == FERRY_BC_DIRICHLET)
    return cells ? 2 * face : 0;
  if (kind != FERRY_BC_ROBIN || !(face > 0 && robin > 0))
    return 0;
  return cells ? 1 / (1 / robin + 1 / (2 * face)) : robin;
}

static inline ferry_box coefficient_box(const ferry_poisson *s,
                                        const ferry_poisson_coefficients *given, int axis) {
  ferry_box box = s->domain->subdomain;
  box.high[axis] += given->on_faces && !box_is_empty(box);
  return box;
}

/* stored.c: fills the equation's fields, and sets what follows from them. */
bool store_coefficients(ferry_poisson *s, const ferry_poisson_coefficients *given,
                        ferry_error *error);

/* convergence.c: when a solve ends, whatever its method. */

/* What a method knows of u. These are 2-norms over the unknowns, times the scale. */
typedef struct {
  double residual, rounding; /* the true one, and about the most that u's last digit explains */
  double error;              /* the most that it may be, apart from that digit */
  double variation, size;    /* of u */
  double source_effect;      /* the most that the source changes u; 0 if that is not known */

  ferry_poisson_ending stall; /* AT_FLOOR, OSCILLATING or STALLED, once iterations gain no more */
  bool wants_more;            /* though it may be accurate, while iterations are left */
  bool is_between_checks;     /* then only the limit ends the solve */
  const char *steps;          /* what its iterations are called */
} assessment;

/* A unit in the last digit of u, and whether the source could change u by so many. */
double last_digit(const ferry_poisson *s, const assessment *a);
bool hardly_varies(const ferry_poisson *s, const assessment *a);
bool source_shows(const ferry_poisson *s, const assessment *a, double units);

bool error_is_within(const ferry_poisson *s, const assessment *a, double fraction);
bool is_accurate(const ferry_poisson *s, const assessment *a);

/* Sets the result's residual, ending, reason and remark, and whether it has converged. */
void judge(ferry_poisson *s, const assessment *a);

/* For the check at the end. */
bool residual_has_grown(const assessment *a, double first_residual);
void fail_as_diverged(const ferry_poisson *s, double first_residual, const char *remedy,
                      ferry_error *error);

/* Collective. Ends the solve if any rank has an error. */
void agree_to_go_on(ferry_poisson *s, ferry_error *error);

/* residual.c: collective, once u has its halos. The true residual of the equation, in f64. */

/* 2-norms over the unknowns, times the scale. */
typedef struct {
  double residual, weighted_residual; /* the second: by the points' volumes */
  double rounding;                    /* about the most that the rounding of u explains */
  double size, variation;             /* of u less an offset, and of u less its mean */
} norms;

/* Unless NULL, `scaled` gets the residual over the sizes of the rows. */
norms measure_residual(ferry_poisson *s, double offset, float *scaled);

/* Into a field like u, times that factor. */
void store_residual(ferry_poisson *s, void *field, double factor);

/* The solution has the least energy, u . A u / 2 - b . u. Unknowns of 0 have none. */
typedef struct {
  double energy, rounding;
  double residual_of_zeros, residual_at_edge_mean; /* the second: in the plane only */
  double source;
} rivals;

rivals measure_rivals(ferry_poisson *s);

/* guess.c: notes, for the user, a guess with that residual if it was probably meant to be held. */
void note_poor_guess(ferry_poisson *s, double residual);

/* fine.c: collective. u, b and the stored coefficients. */

/* Keeps the last answer. It allocates only if the fields were allocated before. */
bool change_fine(ferry_poisson *s, halo_kind kind, ferry_error *error);
bool fine_suits(const ferry_poisson *s, halo_kind kind);
bool allocate_fine(ferry_poisson *s, ferry_error *error); /* and uploads the equation */
void release_fine(const ferry_poisson *s, fine_fields *fine);
int64_t fine_bytes(const ferry_poisson *s);

/* Whether so many more bytes fit on the device. */
bool check_memory(const ferry_poisson *s, double bytes, ferry_error *error);

/* solve.c: replaces the problem by one whose only data is b, and solves it from zeros. */
void solve_correction(ferry_poisson *s, double tolerance, ferry_error *error);

#endif
