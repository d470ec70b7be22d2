/* What both methods say of an ending. */
#include "state.h"

#include <inttypes.h>
#include <stdio.h>

bool floor_will_do(const ferry_poisson *s) {
  return s->result.ending == FERRY_POISSON_AT_FLOOR &&
         (!s->problem.tolerance || s->result.residual <= s->tolerance);
}

void write_remark(ferry_poisson *s, const char *steps, double typical_error) {
  ferry_poisson_result *result = &s->result;
  char *remark = result->remark;
  size_t room = sizeof result->remark;
  bool is_small = result->residual <= s->tolerance;
  if (floor_will_do(s)) {
    int length =
        snprintf(remark, room, "the residual stopped at %.3g, the floor that rounding sets.",
                 result->residual);
    if (s->options.jacobi)
      snprintf(remark + length, room - (size_t)length, " A typical value may be wrong by %.2g.",
               typical_error);
  } else if (result->ending == FERRY_POISSON_AT_FLOOR) {
    snprintf(remark, room,
             "not converged: rounding stops the residual at %.3g, above the tolerance of %g.",
             result->residual, s->tolerance);
  } else if (result->ending == FERRY_POISSON_AT_LIMIT && !s->problem.exactly) {
    snprintf(remark, room, "not converged: after %" PRId64 " %s the residual is %.3g, %s %.3g.",
             result->iterations, steps, result->residual,
             is_small ? "but a typical value may still be wrong by" : "above the tolerance of",
             is_small ? typical_error : s->tolerance);
  }
}
