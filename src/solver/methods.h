/* The table of methods, and the choice among them. */
#ifndef SOLVER_METHODS_H
#define SOLVER_METHODS_H

#include "state.h"

/* A row of the table. Its functions are collective, but for `obstacle`, `lay_out`, `further_bytes`
 * and `release`. Those from `begin` on keep s->result. */
struct solver_method {
  ferry_poisson_method kind;
  int64_t most_iterations; /* by default */
  size_t state_bytes;

  /* What keeps it from the equation, or NULL. May be NULL. */
  const char *(*obstacle)(const ferry_poisson *s);

  /* Fills in its zeroed state. */
  halo_kind (*create)(ferry_poisson *s, ferry_error *error);

  /* For new coefficients. The plan allocates nothing on the device, and returns whether the last
   * layout still holds. The set-up may allocate about so many further bytes. All but `lay_out` may
   * be NULL. */
  bool (*plan)(ferry_poisson *s, ferry_error *error);
  void (*lay_out)(ferry_poisson *s, layout *m);
  double (*further_bytes)(const ferry_poisson *s);
  void (*set_up)(ferry_poisson *s, ferry_error *error);

  void (*begin)(ferry_poisson *s);
  void (*resume)(ferry_poisson *s);
  void (*step)(ferry_poisson *s, int64_t most, ferry_error *error);
  void (*end)(ferry_poisson *s, ferry_error *error);
  void (*release)(ferry_poisson *s);
};

extern const solver_method jacobi_method, cycles_method, preconditioned_method, direct_method,
    algebraic_method;

/* Every method for a stored equation takes these. */
static const halo_kind stored_halos = {FERRY_FIXED, 1};

/* geometric/methods.c */
halo_kind multigrid_halos(const ferry_poisson *s);

/* methods.c: collective. */

/* Takes up that method, unless it is in use, and plans it. Keeps the last answer. */
bool plan_method(ferry_poisson *s, ferry_poisson_method kind, ferry_error *error);
bool set_up_method(ferry_poisson *s, ferry_error *error); /* unless that is done */
void release_method(ferry_poisson *s);

/* choice.c: collective. */

/* Whether the method to come needs even constant coefficients in fields. */
bool must_store(const ferry_poisson *s);

/* For new coefficients; and for a solve, whose limits may call for another method. */
bool choose_method(ferry_poisson *s, ferry_error *error);
bool confirm_method(ferry_poisson *s, const ferry_poisson_problem *problem, ferry_error *error);

/* The first is for the start of the iterations. After a step, the second may change the method. */
void start_watching_method(ferry_poisson *s);
void reconsider_method(ferry_poisson *s, ferry_error *error);

#endif
