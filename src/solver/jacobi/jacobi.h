#ifndef SOLVER_JACOBI_H
#define SOLVER_JACOBI_H

#include "solver/stationary.h"

enum { MOST_FUSED = 10 }; /* more sweeps per pass would spill the warp kernel's registers */
enum { VERIFIED = 12, WITH_MARGINS = VERIFIED + 2 * MOST_FUSED }; /* points along a patch's side */

typedef double patch_values[WITH_MARGINS * WITH_MARGINS]; /* or as many floats */

typedef struct {
  stationary iteration;
  level_fields fine;
  ferry_launcher launcher;
  int last_depth;        /* sweeps that led from the spare to x */
  patch_values *patches; /* three, on the device */
} jacobi;

/* verify.c: collective. At the corners, edges and middle of every subdomain, the last pass gave the
 * bits of plain sweeps on the CPU. */
bool verify_last_pass(ferry_poisson *s, ferry_error *error);

#endif
