# The templates are installed as sources, to be copied.
templatedir = $(pkgdatadir)/template
dist_template_DATA = apps/template/Makefile apps/template/job.slurm apps/template/local.mk \
  $(apps_template_loop_SOURCES)
template_examplesdir = $(templatedir)/examples
dist_template_examples_DATA = apps/template/examples/filter.c apps/template/examples/options.c \
  apps/template/examples/rows.c
template_plaindir = $(pkgdatadir)/template-plain
dist_template_plain_DATA = apps/template-plain/Makefile apps/template-plain/job.slurm \
  apps/template-plain/local.mk $(apps_template_plain_loop_SOURCES)
