libferry_a_SOURCES += %D%/advance.c %D%/check.c %D%/compare.c %D%/definition.c %D%/depths.c \
  %D%/faults.c %D%/launcher.c %D%/launcher.h %D%/pass.c %D%/patches.c %D%/places.c \
  %D%/boxes.c %D%/plain.c %D%/plan.c %D%/rules.c \
  %D%/state.h %D%/stencil.h %D%/stepper.c %D%/task.c %D%/time.c %D%/totals.c %D%/warp_probe.c
