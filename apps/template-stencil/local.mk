# For a copy of this folder within Ferry's apps/: add `include apps/NAME/local.mk` to Makefile.am.
noinst_LIBRARIES += %D%/libprogram.a
%C%_libprogram_a_SOURCES = %D%/checkpoint.c %D%/inputs.c %D%/main.c %D%/options.c %D%/outputs.c \
  %D%/program.h %D%/series.c %D%/summary.c %D%/time_loop.c

noinst_PROGRAMS += %D%/stencil
%C%_stencil_SOURCES = %D%/stencil.c
%C%_stencil_CFLAGS = $(AM_CFLAGS) $(STENCIL_CFLAGS)
%C%_stencil_LDADD = %D%/libprogram.a $(LDADD)
