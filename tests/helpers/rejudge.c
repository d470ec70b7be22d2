/* Judges recorded figures as ferry-check would judge a GPU's, and prints the findings.
 *
 *   rejudge FIGURES PEAK [BASELINE]    FIGURES has the format of a baseline; PEAK is in GB/s
 */

#include "../../apps/check/judge.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  figure_list figures = {0}, baseline = {0};
  verdict_list verdicts = {0};
  ferry_error error = {0};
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
  for (int k = 0; k < verdicts.count; k++)
    if (verdicts.items[k].finding)
      printf("%s\t%d\t%s\t%s\n", verdicts.items[k].name, verdicts.items[k].device->rank,
             verdicts.items[k].basis, verdicts.items[k].finding);
  fputs(error.message, stderr);
  verdicts_free(&verdicts);
  figures_free(&figures);
  figures_free(&baseline);
  return (int)error.status;
}
