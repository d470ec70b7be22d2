# The examples of template-stencil: installed as sources, and built for the tests and benchmarks.
stencil_examples = \
  apps/template-stencil/box apps/template-stencil/electrodes apps/template-stencil/heat3d \
  apps/template-stencil/own_main apps/template-stencil/reaction apps/template-stencil/water \
  apps/template-stencil/wave apps/template-stencil/wave3d apps/template-stencil/elastic \
  apps/template-stencil/euler apps/template-stencil/fdtd apps/template-stencil/lbm \
  apps/template-stencil/convection
EXTRA_PROGRAMS = $(stencil_examples)
CLEANFILES += $(stencil_examples)
stencil-examples: apps/template-stencil/stencil $(stencil_examples)
.PHONY: stencil-examples

template_stencil_examplesdir = $(template_stencildir)/examples
dist_template_stencil_examples_DATA = \
  $(apps_template_stencil_box_SOURCES) $(apps_template_stencil_electrodes_SOURCES) \
  $(apps_template_stencil_heat3d_SOURCES) $(apps_template_stencil_own_main_SOURCES) \
  $(apps_template_stencil_reaction_SOURCES) $(apps_template_stencil_water_SOURCES) \
  $(apps_template_stencil_wave_SOURCES) $(apps_template_stencil_wave3d_SOURCES) \
  $(apps_template_stencil_elastic_SOURCES) $(apps_template_stencil_euler_SOURCES) \
  $(apps_template_stencil_fdtd_SOURCES) $(apps_template_stencil_lbm_SOURCES) \
  $(apps_template_stencil_convection_SOURCES)

apps_template_stencil_box_SOURCES = apps/template-stencil/examples/box.c
apps_template_stencil_box_CFLAGS = $(stencil_cflags)
apps_template_stencil_box_LDADD = $(stencil_libs)

apps_template_stencil_electrodes_SOURCES = apps/template-stencil/examples/electrodes.c
apps_template_stencil_electrodes_CFLAGS = $(stencil_cflags)
apps_template_stencil_electrodes_LDADD = $(stencil_libs)

apps_template_stencil_heat3d_SOURCES = apps/template-stencil/examples/heat3d.c
apps_template_stencil_heat3d_CFLAGS = $(stencil_cflags)
apps_template_stencil_heat3d_LDADD = $(stencil_libs)

apps_template_stencil_own_main_SOURCES = apps/template-stencil/examples/own_main.c
apps_template_stencil_own_main_CFLAGS = $(stencil_cflags)
apps_template_stencil_own_main_LDADD = $(stencil_libs)

apps_template_stencil_reaction_SOURCES = apps/template-stencil/examples/reaction.c
apps_template_stencil_reaction_CFLAGS = $(stencil_cflags)
apps_template_stencil_reaction_LDADD = $(stencil_libs)

apps_template_stencil_water_SOURCES = apps/template-stencil/examples/water.c
apps_template_stencil_water_CFLAGS = $(stencil_cflags)
apps_template_stencil_water_LDADD = $(stencil_libs)

apps_template_stencil_wave_SOURCES = apps/template-stencil/examples/wave.c
apps_template_stencil_wave_CFLAGS = $(stencil_cflags)
apps_template_stencil_wave_LDADD = $(stencil_libs)

apps_template_stencil_wave3d_SOURCES = apps/template-stencil/examples/wave3d.c
apps_template_stencil_wave3d_CFLAGS = $(stencil_cflags)
apps_template_stencil_wave3d_LDADD = $(stencil_libs)

apps_template_stencil_elastic_SOURCES = apps/template-stencil/examples/elastic.c
apps_template_stencil_elastic_CFLAGS = $(stencil_cflags)
apps_template_stencil_elastic_LDADD = $(stencil_libs)

apps_template_stencil_euler_SOURCES = apps/template-stencil/examples/euler.c
apps_template_stencil_euler_CFLAGS = $(stencil_cflags)
apps_template_stencil_euler_LDADD = $(stencil_libs)

apps_template_stencil_fdtd_SOURCES = apps/template-stencil/examples/fdtd.c
apps_template_stencil_fdtd_CFLAGS = $(stencil_cflags)
apps_template_stencil_fdtd_LDADD = $(stencil_libs)

apps_template_stencil_lbm_SOURCES = apps/template-stencil/examples/lbm.c
apps_template_stencil_lbm_CFLAGS = $(stencil_cflags)
apps_template_stencil_lbm_LDADD = $(stencil_libs)

apps_template_stencil_convection_SOURCES = apps/template-stencil/examples/convection.c
apps_template_stencil_convection_CFLAGS = $(stencil_cflags)
apps_template_stencil_convection_LDADD = $(shared_libs)
apps_template_stencil_convection_LDFLAGS = $(shared_flags)
