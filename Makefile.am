ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -Isrc -I$(top_srcdir)/src -I$(top_srcdir)/apps $(MPI_CFLAGS) \
  $(JANSSON_CFLAGS) $(HWLOC_CFLAGS) $(LIBPNG_CFLAGS) $(HDF5_CFLAGS) $(LIBTIFF_CFLAGS) \
  $(LIBZIP_CFLAGS) $(NETCDF_CFLAGS) $(FFTW_CFLAGS)
if AMDGCN
AM_CPPFLAGS += -include $(top_srcdir)/src/device/vendor/amd_maths.h
endif
WARNINGS = -Wall -Wextra -Wstrict-prototypes -Wmissing-prototypes -Wshadow \
  -Wno-missing-field-initializers
# No contraction to FMA: every back end must give the same bits.
AM_CFLAGS = -std=c17 $(WARNINGS) -ffp-contract=off -fPIC -fvisibility=hidden -fopenmp \
  $(OFFLOAD_CFLAGS)
AM_LDFLAGS = $(OPENMP_LDFLAGS)
LDADD = libferry.a $(FERRY_LIBS)

bin_PROGRAMS =
noinst_PROGRAMS =
noinst_LIBRARIES =
CLEANFILES =
EXTRA_DIST = CHANGELOG.md CONTRIBUTING.md LICENSE README.md scripts .clang-format .clang-tidy \
  .flake8 pyproject.toml src/bindings/pip/ferry_build.py src/device/vendor/amd_maths.h

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = ferry.pc

include src/ferry/local.mk
include src/base/local.mk
include src/device/local.mk
include src/job/local.mk
include src/files/local.mk
include src/program/local.mk
include src/pipeline/local.mk
include src/grid/local.mk
include src/stencil/local.mk
include src/solver/local.mk
include src/run/local.mk
include src/bindings/local.mk
include apps/common/local.mk
include apps/poisson/local.mk
include apps/ladder/local.mk
include apps/info/local.mk
include apps/launch/local.mk
include apps/vecadd/local.mk
include apps/matmul/local.mk
include apps/stream/local.mk
include apps/bandwidth/local.mk
include apps/check/local.mk
include apps/template/local.mk
include apps/template-plain/local.mk
include apps/template-stencil/local.mk
include apps/template-solver/local.mk
include apps/templates.mk
include scripts/local.mk
include docs/local.mk
include tests/local.mk
include tests/stencils.mk
include tests/bindings.mk

dist-hook: distribute-man-pages
	find $(distdir) -name __pycache__ -prune -exec rm -rf {} +
