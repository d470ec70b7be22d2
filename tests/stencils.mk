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

# The examples of whole models.
stencil_examples += apps/template-stencil/lbm
dist_template_stencil_examples_DATA += $(apps_template_stencil_lbm_SOURCES)
apps_template_stencil_lbm_SOURCES = apps/template-stencil/examples/lbm.c
apps_template_stencil_lbm_CFLAGS = $(stencil_cflags)
apps_template_stencil_lbm_LDADD = $(stencil_libs)

program_tests += tests/test_stencil_fields.py tests/test_stencil_models.py
check_PROGRAMS += tests/bin/stencil-many
tests_bin_stencil_many_SOURCES = tests/helpers/stencils/many.c
tests_bin_stencil_many_CFLAGS = $(stencil_cflags)
tests_bin_stencil_many_LDADD = $(stencil_libs)
