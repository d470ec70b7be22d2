# The stepper on stencils that would show any fault, and the same on the model.
test_stencils = tests/helpers/stencils/box.c tests/helpers/stencils/cube.c \
  tests/helpers/stencils/formula.h tests/helpers/stencils/line.c tests/helpers/stencils/slab.c \
  tests/helpers/stencils/staged.c tests/helpers/stencils/star.c tests/helpers/stencils/wide.c \
  tests/helpers/stencils/pores.c tests/helpers/stencils/ample.c
tests_bin_stencil_probe_SOURCES = tests/helpers/stencil_probe.c $(test_stencils)
tests_bin_stencil_probe_CFLAGS = $(AM_CFLAGS) $(STENCIL_CFLAGS)
check_LIBRARIES += tests/libstencil_model.a
tests_libstencil_model_a_SOURCES = $(test_stencils)
tests_libstencil_model_a_CFLAGS = $(model_CFLAGS)
tests_bin_stencil_model_SOURCES = tests/helpers/stencil_probe.c tests/helpers/warp_model.c \
  tests/helpers/waits.c
tests_bin_stencil_model_LDFLAGS = $(AM_LDFLAGS) $(counted_waits)
tests_bin_stencil_model_LDADD = tests/libstencil_model.a $(LDADD)

# Whole programs.
program_tests += tests/test_stencil_fields.py tests/test_stencil_models.py \
  tests/test_stencil_walls.py tests/test_snapshot_times.py
check_PROGRAMS += tests/bin/stencil-many tests/bin/stencil-walls tests/bin/stencil-adaptive \
  tests/bin/stencil-timed tests/bin/stencil-timed-walls
tests_bin_stencil_many_SOURCES = tests/helpers/stencils/many.c
tests_bin_stencil_many_CFLAGS = $(stencil_cflags)
tests_bin_stencil_many_LDADD = $(stencil_libs)
tests_bin_stencil_walls_SOURCES = tests/helpers/stencils/walls.c
tests_bin_stencil_walls_CFLAGS = $(stencil_cflags)
tests_bin_stencil_walls_LDADD = $(stencil_libs)
tests_bin_stencil_adaptive_SOURCES = tests/helpers/stencils/walls.c
tests_bin_stencil_adaptive_CFLAGS = $(stencil_cflags) -DADAPTIVE -DREGIONS
tests_bin_stencil_adaptive_LDADD = $(stencil_libs)

# These two are on the model of a warp, in any build.
check_LIBRARIES += tests/libtimed.a tests/libtimed_walls.a
tests_libtimed_a_SOURCES = tests/helpers/stencils/timed.c
tests_libtimed_a_CFLAGS = $(model_CFLAGS)
tests_libtimed_walls_a_SOURCES = tests/helpers/stencils/timed.c
tests_libtimed_walls_a_CFLAGS = $(model_CFLAGS) -DWALLS
tests_bin_stencil_timed_SOURCES = tests/helpers/warp_model.c tests/helpers/waits.c
tests_bin_stencil_timed_LDFLAGS = $(AM_LDFLAGS) $(counted_waits)
tests_bin_stencil_timed_LDADD = libferry-stencil.a tests/libtimed.a $(LDADD)
tests_bin_stencil_timed_walls_SOURCES = $(tests_bin_stencil_timed_SOURCES)
tests_bin_stencil_timed_walls_LDFLAGS = $(tests_bin_stencil_timed_LDFLAGS)
tests_bin_stencil_timed_walls_LDADD = libferry-stencil.a tests/libtimed_walls.a $(LDADD)

# Users' models of the last release, for the benchmark never-slower. Ferry's main() replaces euler's.
users_models = tests/bin/model-cahn-hilliard tests/bin/model-cylinder tests/bin/model-elastic \
  tests/bin/model-euler
EXTRA_PROGRAMS += $(users_models)
CLEANFILES += $(users_models)
users-models: $(users_models)
.PHONY: users-models
tests_bin_model_cahn_hilliard_SOURCES = tests/data/release-0.2.0/models/cahn_hilliard.c
tests_bin_model_cahn_hilliard_CFLAGS = $(stencil_cflags) -w
tests_bin_model_cahn_hilliard_LDADD = $(stencil_libs)
tests_bin_model_cylinder_SOURCES = tests/data/release-0.2.0/models/cylinder.c
tests_bin_model_cylinder_CFLAGS = $(stencil_cflags) -w
tests_bin_model_cylinder_LDADD = $(stencil_libs)
tests_bin_model_elastic_SOURCES = tests/data/release-0.2.0/models/elastic.c
tests_bin_model_elastic_CFLAGS = $(stencil_cflags) -w
tests_bin_model_elastic_LDADD = $(stencil_libs)
tests_bin_model_euler_SOURCES = tests/data/release-0.2.0/models/euler.c
tests_bin_model_euler_CFLAGS = $(stencil_cflags) -w -Dmain=own_main
tests_bin_model_euler_LDADD = $(stencil_libs)
