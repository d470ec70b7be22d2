bin_PROGRAMS += ferry-poisson
ferry_poisson_SOURCES = %D%/arguments.c %D%/built_in.c %D%/checkpoint.c %D%/checksums.c \
  %D%/endings.c %D%/files.c %D%/flows.c %D%/phases.c %D%/positions.c %D%/geometry.c %D%/history.c \
  %D%/inputs.c %D%/iterate.c %D%/main.c %D%/poisson.h %D%/settings.c %D%/shapes.c %D%/summary.c \
  %D%/waves.c
ferry_poisson_LDADD = $(poisson_libs) libcommon.a $(stream_kernels) $(LDADD)
