libferry_a_SOURCES += %D%/arguments.c %D%/check.c %D%/compare.c %D%/kernel.c %D%/pipeline.c \
  %D%/resident.c %D%/ring.c %D%/room.c %D%/schedule.c %D%/sizes.c %D%/slice.c %D%/state.h \
  %D%/storage.c %D%/timeline.c %D%/totals.c %D%/trace.c
