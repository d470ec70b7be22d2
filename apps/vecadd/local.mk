bin_PROGRAMS += ferry-vecadd
ferry_vecadd_SOURCES = %D%/kernels.c %D%/kernels.h %D%/main.c %D%/show.c %D%/show.h \
  %D%/vectors.c %D%/vectors.h %D%/ways.c %D%/ways.h
ferry_vecadd_CFLAGS = $(FMA_CFLAGS)
ferry_vecadd_LDADD = libcommon.a $(LDADD)
