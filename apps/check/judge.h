/* The part of ferry-check that needs no device, and is tested on recorded figures. */
#ifndef CHECK_JUDGE_H
#define CHECK_JUDGE_H

#include "common/common.h"
#include "ferry/error.h"

/* figure.c: one measurement of one device or link. */

typedef enum {
  NODE_MESSAGES,
  NETWORK_MESSAGES,
  MEMORY_PATTERN,
  TRIAD,
  MATMUL,
  COPY_IN,
  COPY_OUT,
  DEVICE_COPY,
  QUANTITIES
} quantity;

typedef struct {
  const char *name, *unit;
  double least_fraction; /* of its reference; 0: not a speed */
  const char *cause;     /* of a shortfall, with the remedy */
} quantity_traits;

extern const quantity_traits quantities[QUANTITIES];

typedef struct {
  quantity quantity;
  ferry_device device;
  char to[320]; /* the far end of a link */
  int to_rank;  /* of a link between ranks */

  /* Which link of its node this is, and how it is used. Links differ by design, so only figures
   * with the same route are compared. */
  char route[48];

  double value, peak; /* `peak` is the device's own claim, or 0 */
  int attempts;       /* 0: not measured */
  ferry_status failure;
  char message[768]; /* of the failure */
} figure;

typedef struct {
  figure *items;
  int count;

  /* Those with a speed, each group together. Within it, the slowest or the lowest UUID is first. */
  const figure **by_speed, **by_uuid;
  int sorted_count;
} figure_list;

/* Figures that should be equally fast, slowest first. */
typedef struct {
  const figure **members;
  int count;
} figure_group;

/* Whether it has a speed that can be judged, or judged by. */
bool figure_has_speed(const figure *f);

/* Call this once the items are final. */
bool figures_sort(figure_list *list, ferry_error *error);

/* These take O(log count). figures_find gives the figure of the same card and group, or NULL. */
figure_group figures_group(const figure *f, figure_list list);
const figure *figures_find(const figure *f, figure_list list);
bool figures_have_model(const char *model, figure_list list);

void figures_free(figure_list *list);

/* baseline.c: the speeds of a healthy run, in a file. docs/formats.md specifies it. */

/* The list is for figures_free(), also after a failure. */
bool baseline_load(const char *path, figure_list *figures, ferry_error *error);

/* The file appears whole or not at all. */
bool baseline_save(const char *path, figure_list figures, ferry_error *error);

/* verdict.c: the outcome of each check. One that fails is a finding. */

typedef struct {
  const char *name;
  const ferry_device *device; /* NULL: of the whole job */
  double value, expected;     /* NaN: none */
  const char *unit;
  const char *basis;   /* of `expected`; NULL: there was nothing to judge by */
  ferry_status status; /* the exit code that it calls for */
  char *finding;
  char *note; /* worth knowing, and no fault */
  bool is_speed;
} verdict;

typedef struct {
  verdict *items;
  int count, room;
  bool incomplete; /* for lack of memory */
} verdict_list;

void verdict_pass(verdict_list *list, verdict v);

/* A finding or a note gets a heading that names the host, the rank and the device. */
void verdict_fail(verdict_list *list, verdict v, ferry_status status, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* Adds a note about `device` to the latest verdict. */
void verdict_note(verdict_list *list, const ferry_device *device, const char *text);

/* The worst finding, or NULL: a wrong result, then what cannot run, then what is slow. */
const verdict *verdict_worst(const verdict_list *list);

void verdicts_free(verdict_list *list);

/* How the job is set up: a placement for each device of each rank. */

typedef struct {
  ferry_device device;
  int node;         /* the first rank on it */
  int idle_devices; /* on the node */
  int core_sharer;  /* another rank on the one core that this rank is confined to, or -1 */
  software software;
  char absence[640]; /* why the rank has no GPU, if it should have one */
} placement;

typedef struct {
  placement *items; /* in rank order */
  int count;
} placement_list;

/* judge_setup.c and judge_speed.c: pure functions that turn placements and figures into verdicts,
 * in O(n log n) for a job of n devices. */

/* -1: no expectation. */
typedef struct {
  int64_t ranks, nodes, gpus_per_node;
} expectations;

void judge_setup(placement_list placements, expectations expected, verdict_list *verdicts);

/* A speed is held against the baseline; on a GPU also against its peers in the job, and against the
 * card's own peak. `f` is one of `all`. */
void judge_figure(const figure *f, figure_list all, figure_list baseline, verdict_list *verdicts);
bool figure_is_slow(const figure *f, figure_list all, figure_list baseline);

#endif
