# The templates are installed as sources, to be copied.
templatedir = $(pkgdatadir)/template
dist_template_DATA = apps/template/Makefile apps/template/job.slurm apps/template/local.mk \
  $(apps_template_loop_SOURCES)
template_examplesdir = $(templatedir)/examples
dist_template_examples_DATA = apps/template/examples/filter.c apps/template/examples/options.c \
  apps/template/examples/rows.c apps/template/examples/histogram.c \
  apps/template/examples/kmeans.c apps/template/examples/nbody.c

# The examples of many steps are also built here, for a GPU machine that has no compiler.
noinst_PROGRAMS += example-kmeans
example_kmeans_SOURCES = apps/template/examples/kmeans.c
example_kmeans_CPPFLAGS = $(loop_cppflags)
example_kmeans_LDADD = $(loop_libs)
if DEVICE_MATHS
noinst_PROGRAMS += example-nbody
example_nbody_SOURCES = apps/template/examples/nbody.c
example_nbody_CPPFLAGS = $(loop_cppflags)
example_nbody_LDADD = $(loop_libs)
endif

template_plaindir = $(pkgdatadir)/template-plain
dist_template_plain_DATA = apps/template-plain/Makefile apps/template-plain/job.slurm \
  apps/template-plain/local.mk $(apps_template_plain_loop_SOURCES)
template_stencildir = $(pkgdatadir)/template-stencil
dist_template_stencil_DATA = apps/template-stencil/Makefile apps/template-stencil/job.slurm \
  apps/template-stencil/local.mk apps/template-stencil/stencil.c
include apps/stencil-examples.mk
