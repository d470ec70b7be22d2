pkginclude_HEADERS = %D%/array_file.h %D%/buffer.h %D%/checkpoint.h %D%/chunks.h %D%/device.h \
  %D%/error.h %D%/grid.h %D%/job.h %D%/loop.h %D%/options.h %D%/pipeline.h %D%/poisson.h \
  %D%/progress.h %D%/random.h %D%/report.h %D%/run.h %D%/simulation.h %D%/stencil.h %D%/timer.h \
  %D%/version.h

# The kernels that <ferry/stencil.h> compiles with a user's point function.
device_includedir = $(pkgincludedir)/device
device_include_HEADERS = %D%/device/kernel.h %D%/device/lanes.h %D%/device/mask.h \
  %D%/device/reduction.h
stencil_includedir = $(pkgincludedir)/stencil
stencil_include_HEADERS = %D%/stencil/instance.inc %D%/stencil/lists.inc \
  %D%/stencil/digest.inc %D%/stencil/marks.inc %D%/stencil/maths.inc %D%/stencil/plain.inc %D%/stencil/point.inc %D%/stencil/single.inc \
  %D%/stencil/strips.inc %D%/stencil/task.inc %D%/stencil/tiles.inc %D%/stencil/totals.inc \
  %D%/stencil/warps.inc %D%/stencil/fields.inc %D%/stencil/proofs.inc \
  %D%/stencil/mirrors.inc %D%/stencil/regions.inc %D%/stencil/reads.inc %D%/stencil/points.inc

# Each layer adds its sources.
lib_LIBRARIES = libferry.a
libferry_a_SOURCES =
libferry_a_CFLAGS = $(AM_CFLAGS) $(STENCIL_CFLAGS)

# The same objects as a shared library. Libtool would drop the offload flags from its link.
# It is never unloaded, because its threads and its devices' code outlive a job.
SONAME = libferry.so.1
shared_execdir = $(libdir)
shared_exec_PROGRAMS = libferry.so.1
libferry_so_1_SOURCES =
libferry_so_1_LDADD = $(libferry_a_OBJECTS) $(poisson_objects) $(FERRY_LIBS) $(OFFLOAD_LIBS)
libferry_so_1_LDFLAGS = $(AM_LDFLAGS) -shared -Wl,-soname,$(SONAME) -Wl,-z,nodelete \
  -Wl,--version-script=$(srcdir)/%D%/exports.map
libferry_so_1_DEPENDENCIES = $(libferry_a_OBJECTS) $(poisson_objects) %D%/exports.map
EXTRA_DIST += %D%/exports.map

install-exec-hook:
	ln -sf $(SONAME) "$(DESTDIR)$(libdir)/libferry.so"
uninstall-local:
	rm -f "$(DESTDIR)$(libdir)/libferry.so"
