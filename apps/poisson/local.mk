bin_PROGRAMS += ferry-poisson
ferry_poisson_SOURCES = %D%/checkpoint.c %D%/convergence.c %D%/inputs.c %D%/iterate.c %D%/main.c \
  %D%/output.c %D%/poisson.h %D%/settings.c %D%/summary.c
ferry_poisson_LDADD = libpoisson.a $(poisson_kernels) libcommon.a $(stream_kernels) $(LDADD)
