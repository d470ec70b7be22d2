/* Turns what was seen into verdicts. These are pure functions of their input. */
#ifndef CHECK_JUDGE_H
#define CHECK_JUDGE_H

#include "figure.h"
#include "seats.h"
#include "verdict.h"

/* -1: no expectation. */
typedef struct {
  int64_t ranks, nodes, gpus_per_node;
} expectations;

void judge_setup(seat_list seats, expectations expected, verdict_list *verdicts);

/* A speed is held against the baseline; on a GPU also against its like in the job, and against the
 * card's own peak. `f` is one of `all`. */
void judge_figure(const figure *f, figure_list all, figure_list baseline, verdict_list *verdicts);
bool figure_is_slow(const figure *f, figure_list all, figure_list baseline);

#endif
