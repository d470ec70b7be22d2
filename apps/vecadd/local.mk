bin_PROGRAMS += ferry-vecadd
ferry_vecadd_SOURCES = %D%/kernels.c %D%/main.c %D%/show.c %D%/variants.c %D%/vecadd.h \
  %D%/vectors.c
ferry_vecadd_CFLAGS = $(FMA_CFLAGS)
ferry_vecadd_LDADD = libcommon.a $(LDADD)
