/* What flows in through a side, at one of its points. */
#ifndef SOLVER_INFLOW_H
#define SOLVER_INFLOW_H

#include "state.h"

typedef struct {
  int side;
  bool fixes_points, is_periodic;
  side_terms terms;
} side_kind;

static inline side_kind kind_of_side(const ferry_poisson *s, int side) {
  return (side_kind){side, fixes_points(s, side), s->options.sides[side] == FERRY_BC_PERIODIC,
                     s->problem.sides[side].kind ? s->side_terms[side] : (side_terms){0}};
}

/* Per unit of volume. Through a side that fixes points flows what their own equations lack. Sides
 * that meet share that. `beyond` is the stride across the side. */
INLINE double inflow_at(const side_kind *t, const equation *e, const equation_row *point, run r,
                        const void *field, const void *b, int64_t beyond) {
  double u = value_at(field, e->type, point->at), link = outward(point, t->side);
  if (t->fixes_points)
    return (outflow(e, point, field, u) - value_at(b, e->type, point->at)) / holding_sides(e, r);
  if (t->is_periodic)
    return link * (value_at(field, e->type, point->at + (t->side % 2 ? beyond : -beyond)) - u);
  if (!t->terms.values)
    return -link * u;
  int64_t at = side_term_index(&t->terms, r);
  return __builtin_fma(-link, u, value_at(t->terms.values, e->type, at + 1)) -
         value_at(t->terms.values, e->type, at);
}

/* fluxes.c: collective. Whether a solve has ended, and the caller has given room for its fluxes. */
bool has_answer(const ferry_poisson *s, bool has_room, ferry_error *error);

#endif
