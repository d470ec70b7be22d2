# The scripts that users run are installed beside their modules, with links from bindir.
scriptsdir = $(pkgdatadir)/scripts
dist_scripts_SCRIPTS = scripts/plot scripts/scaling
plotsdir = $(scriptsdir)/plots
dist_plots_DATA = scripts/plots/__init__.py scripts/plots/bandwidth.py \
  scripts/plots/break_even.py scripts/plots/common.py scripts/plots/roofline.py \
  scripts/plots/scaling.py
dist_plots_DATA += scripts/plots/arrays.py scripts/plots/convergence.py scripts/plots/fields.py \
  scripts/plots/traces.py
studiesdir = $(scriptsdir)/studies
dist_studies_DATA = scripts/studies/__init__.py scripts/studies/links.py scripts/studies/runs.py \
  scripts/studies/series.py

script_links = ferry-plot ferry-scaling
noinst_SCRIPTS = $(script_links)
CLEANFILES += $(script_links)
$(script_links):
	$(AM_V_GEN)name=$@ && ln -sf "$(abs_srcdir)/scripts/$${name#ferry-}" $@

install-data-hook:
	$(MKDIR_P) "$(DESTDIR)$(bindir)"
	for name in $(script_links); do \
	  ln -sf "$(scriptsdir)/$${name#ferry-}" "$(DESTDIR)$(bindir)/$$name" || exit; \
	done
uninstall-hook:
	for name in $(script_links); do rm -f "$(DESTDIR)$(bindir)/$$name"; done

jobsdir = $(pkgdatadir)/jobs
dist_jobs_SCRIPTS = scripts/jobs/nearest-gpu scripts/jobs/own-gpus scripts/jobs/submit
dist_jobs_DATA = scripts/jobs/settings.sh scripts/jobs/solve-gadi.pbs \
  scripts/jobs/ladder.pbs scripts/jobs/ladder.slurm scripts/jobs/scaling.pbs \
  scripts/jobs/scaling.slurm scripts/jobs/solve.pbs scripts/jobs/solve.slurm \
  scripts/jobs/speedup.pbs scripts/jobs/speedup.slurm scripts/jobs/streams.pbs \
  scripts/jobs/streams.slurm
job_bodiesdir = $(jobsdir)/bodies
dist_job_bodies_DATA = scripts/jobs/bodies/common.sh scripts/jobs/bodies/ladder.sh \
  scripts/jobs/bodies/scaling.sh scripts/jobs/bodies/solve.sh scripts/jobs/bodies/speedup.sh \
  scripts/jobs/bodies/streams.sh scripts/jobs/bodies/read_settings.sh
