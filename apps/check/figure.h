/* One measurement of one device or link. */
#ifndef CHECK_FIGURE_H
#define CHECK_FIGURE_H

#include "ferry/device.h"
#include "ferry/error.h"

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
  double least_share; /* of what its like achieve; 0: not a speed */
  const char *cause;  /* of a shortfall, with the remedy */
} quantity_traits;

extern const quantity_traits quantities[QUANTITIES];

typedef struct {
  quantity quantity;
  ferry_device device;
  char to[320]; /* the far end of a link */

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
  const figure **ranked; /* those with a speed: alike ones together, and the slowest first */
  int ranked_count;
} figure_list;

/* Figures that should be equally fast, slowest first. */
typedef struct {
  const figure **members;
  int count;
} figure_group;

/* Whether it has a speed that can be judged, or judged by. */
bool figure_has_speed(const figure *f);

/* Call this once the items are final. */
bool figures_rank(figure_list *list, ferry_error *error);

figure_group figures_like(const figure *f, figure_list list);

void figures_free(figure_list *list);

#endif
