libferry_a_SOURCES += %D%/outputs.c %D%/overlaps.c %D%/records.c %D%/run.c %D%/snapshots.c \
  %D%/state.h
libferry_a_SOURCES += %D%/simulation/checkpoint.c %D%/simulation/inputs.c %D%/simulation/outputs.c \
  %D%/simulation/points.c %D%/simulation/restart.c %D%/simulation/signals.c \
  %D%/simulation/simulation.c %D%/simulation/state.h %D%/simulation/time_loop.c \
  %D%/simulation/slice.c %D%/simulation/tables.c %D%/simulation/traces.c

# The templates' main() functions.
lib_LIBRARIES += libferry-loop.a libferry-stencil.a
libferry_loop_a_SOURCES = %D%/loop_main/arrays.c %D%/loop_main/arrays.h %D%/loop_main/main.c
libferry_stencil_a_SOURCES = %D%/stencil_main/main.c %D%/stencil_main/options.c \
  %D%/stencil_main/program.h %D%/stencil_main/summary.c
dist_pkgdata_SCRIPTS = %D%/stencil_main/source-sum

# For the templates within this tree.
loop_cppflags = $(AM_CPPFLAGS) -iquote $(top_srcdir)/src/ferry
loop_libs = libferry-loop.a $(LDADD)
stencil_libs = libferry-stencil.a $(LDADD)
stencil_cflags = $(AM_CFLAGS) $(STENCIL_CFLAGS) $(UNROLLING_CFLAGS)
stencil_cppflags = $(AM_CPPFLAGS) -DSTENCIL_SOURCE_SUM=`$(SHELL) \
  $(top_srcdir)/%D%/stencil_main/source-sum '$<' '$(AM_CPPFLAGS)' $(CC) $(CFLAGS)`
