bin_PROGRAMS += ferry-ladder
ferry_ladder_SOURCES = \
  apps/ladder/1_allocation.c apps/ladder/2_movement.c apps/ladder/3_slices.c \
  apps/ladder/4_overlap.c apps/ladder/5_parallel.c apps/ladder/6_distributed.c \
  apps/ladder/ladder.h apps/ladder/main.c apps/ladder/show.c apps/ladder/trial.c \
  apps/ladder/trial.h apps/ladder/tuned.c

# The tutorial sends its reader to these.
ladderdir = $(pkgdatadir)/ladder
ladder_DATA = $(ferry_ladder_SOURCES)
