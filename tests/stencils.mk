# The stepper on stencils that would show any fault, and the same on the model.
test_stencils = tests/helpers/stencils/box.c tests/helpers/stencils/cube.c \
  tests/helpers/stencils/formula.h tests/helpers/stencils/line.c tests/helpers/stencils/slab.c \
  tests/helpers/stencils/staged.c tests/helpers/stencils/star.c tests/helpers/stencils/wide.c
tests_bin_stencil_probe_SOURCES = tests/helpers/stencil_probe.c $(test_stencils)
tests_bin_stencil_probe_CFLAGS = $(AM_CFLAGS) $(STENCIL_CFLAGS)
check_LIBRARIES += tests/libstencil_model.a
tests_libstencil_model_a_SOURCES = $(test_stencils)
tests_libstencil_model_a_CFLAGS = $(model_CFLAGS)
tests_bin_stencil_model_SOURCES = tests/helpers/stencil_probe.c tests/helpers/warp_model.c \
  tests/helpers/waits.c
tests_bin_stencil_model_LDFLAGS = $(AM_LDFLAGS) $(counted_waits)
tests_bin_stencil_model_LDADD = tests/libstencil_model.a $(LDADD)
