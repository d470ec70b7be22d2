/* Judges recorded figures as ferry-check would judge a GPU's, and prints the findings.
 *
 *   rejudge FIGURES PEAK [BASELINE]    FIGURES has the format of a baseline; PEAK is in GB/s
 *
 * With --setup first, it also judges the set-up of a job that has a rank for each triad.
 */

#include "../../apps/check/judge.h"
#include "base/base.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The ranks must rise from 0, with those of a host together. */
static placement_list placements_of(figure_list figures, ferry_error *error) {
  placement_list list = {ferry_allocate(figures.count, sizeof(placement), error), 0};
  for (int k = 0; list.items && k < figures.count; k++)
    if (figures.items[k].quantity == TRIAD) {
      placement *next = &list.items[list.count];
      *next = (placement){.device = figures.items[k].device, .core_sharer = -1};
      bool same_node = list.count && strcmp(next[-1].device.host, next->device.host) == 0;
      next->node = same_node ? next[-1].node : list.count;
      list.count++;
    }
  return list;
}

int main(int argc, char **argv) {
  figure_list figures = {0}, baseline = {0};
  verdict_list verdicts = {0};
  ferry_error error = {0};
  bool with_setup = argc > 1 && strcmp(argv[1], "--setup") == 0;
  argc -= with_setup;
  argv += with_setup;
  if (argc < 3)
    return FERRY_BAD_INPUT;
  if (baseline_load(argv[1], &figures, &error) && argc > 3)
    baseline_load(argv[3], &baseline, &error);
  for (int k = 0; k < figures.count && !error.status; k++) {
    figure *f = &figures.items[k];
    f->device.kind = FERRY_GPU;
    f->peak = f->quantity == TRIAD ? strtod(argv[2], NULL) : 0;
    judge_figure(f, figures, baseline, &verdicts);
  }
  placement_list placements = with_setup ? placements_of(figures, &error) : (placement_list){0};
  if (placements.count)
    judge_setup(placements, (expectations){-1, -1, -1}, &verdicts);
  for (int k = 0; k < verdicts.count; k++)
    if (verdicts.items[k].finding)
      printf("%s\t%d\t%s\t%s\n", verdicts.items[k].name, verdicts.items[k].device->rank,
             verdicts.items[k].basis, verdicts.items[k].finding);
  fputs(error.message, stderr);
  verdicts_free(&verdicts);
  free(placements.items);
  figures_free(&figures);
  figures_free(&baseline);
  return (int)error.status;
}
