/* Takes the figures, with the measurements of the other programs. */
#ifndef CHECK_PROBE_H
#define CHECK_PROBE_H

#include "ferry/job.h"
#include "figure.h"

/* Collective. Measures every device and link, and those that seem slow up to twice more. Every
 * rank gets all the figures, for figures_free(). What goes wrong in a measurement is in its figure.
 */
bool probe_job(const ferry_job *job, figure_list baseline, figure_list *figures,
               ferry_error *error);

#endif
