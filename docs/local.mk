dist_doc_DATA = docs/architecture.md docs/check.md docs/checkpoint-format.md docs/checkpoints.md \
  docs/coordinates.md docs/elsewhere.md docs/formats.md docs/fortran.md docs/gallery.md docs/grids.md \
  docs/installing.md docs/jobs.md docs/library.md docs/measuring.md \
  docs/methods.md docs/netcdf.md docs/python-gradients.md docs/python-simulations.md \
  docs/performance.md docs/poisson.md docs/porting.md docs/python.md docs/results.md \
  docs/running.md docs/solver.md docs/stencils.md docs/troubleshooting.md docs/tutorial.md \
  docs/break-even.png docs/roofline.png
gallerydir = $(docdir)/gallery
dist_gallery_DATA = docs/gallery/convection.png docs/gallery/elastic.png \
  docs/gallery/electrodes.png docs/gallery/euler.png docs/gallery/fdtd.png docs/gallery/lbm.png \
  docs/gallery/reaction.png docs/gallery/water.png docs/gallery/wave.png

# Man pages come from --help. A tarball brings its own, for machines without help2man.
if MAN_PAGES
nodist_man1_MANS = $(bin_PROGRAMS:=.1) $(script_links:=.1)
CLEANFILES += $(nodist_man1_MANS)
$(nodist_man1_MANS): $(bin_PROGRAMS) $(script_links) tests/environment
	$(AM_V_GEN)name=$@ && name=$${name%.1} && . ./tests/environment && \
	if test -n '$(HELP2MAN)'; then \
	  $(HELP2MAN) --no-info --source='$(PACKAGE_STRING)' --version-string='$(PACKAGE_VERSION)' \
	    --name="`./$$name --help | sed -n '/[^].]\.$$/{s/\.$$//p;q;}'`" --output=$@.partial ./$$name && \
	  sed -i -e 's/^\.SH EXAMPLES$$/&\n.nf/' \
	    -e '/^\.SH DESCRIPTION$$/{N;s/\(.*\)\nusage: \(.*\)/.SH SYNOPSIS\n\2\n\1/;}' \
	    -e '$$a .fi\n.SH "SEE ALSO"\nThe manual, in share/doc/$(PACKAGE_TARNAME) where Ferry is installed.' \
	    $@.partial; \
	else cp $(srcdir)/docs/man/$@ $@.partial; fi && mv -f $@.partial $@

distribute-man-pages: $(nodist_man1_MANS)
	$(MKDIR_P) $(distdir)/docs/man
	cp $(nodist_man1_MANS) $(distdir)/docs/man
else
distribute-man-pages:
	@echo 'A tarball needs man pages: install help2man, and configure again.' >&2; exit 1
endif
.PHONY: distribute-man-pages
