AC_PREREQ([2.69])
AC_INIT([Ferry], [0.3.0], [], [ferry])
AC_CONFIG_SRCDIR([src/ferry/job.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_CONFIG_HEADERS([src/base/config.h])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.14 foreign nostdinc subdir-objects tar-ustar -Wall -Wno-extra-portability])
AM_SILENT_RULES([yes])

: ${CFLAGS=-O3}
FERRY_CHOOSE_COMPILER
AC_PROG_CC
AC_PROG_RANLIB
AC_SUBST([AR], [${AR:-ar}])
AC_SUBST([ARFLAGS], [cr])
dnl Automake would spell out a variable of its own, and `make check` could then not be given another.
AC_SUBST([CHECKED_EXAMPLES], ['$(stencil_examples)'])
AC_PROG_AWK
AC_PROG_SED

FERRY_OPENMP
FERRY_CHOOSE_BACKEND
FERRY_MPI
FERRY_LIBRARY([jansson], [JANSSON], [jansson.h], [jansson], [json_dumpf], [required])
FERRY_LIBRARY([hwloc], [HWLOC], [hwloc.h], [hwloc], [hwloc_topology_set_type_filter],
  [placing ranks near their GPUs])
FERRY_LIBRARY([libpng], [LIBPNG], [png.h], [png], [png_image_write_to_stdio], [--image])
FERRY_HDF5
FERRY_NETCDF
FERRY_LIBRARY([libtiff], [LIBTIFF], [tiffio.h], [tiff], [TIFFClientOpenExt], [TIFF files], [libtiff-4])
AM_CONDITIONAL([LIBTIFF], [test "$HAVE_LIBTIFF" = 1])
FERRY_LIBRARY([libzip], [LIBZIP], [zip.h], [zip], [zip_fdopen], [.npz files])
AM_CONDITIONAL([LIBZIP], [test "$HAVE_LIBZIP" = 1])
FERRY_LIBRARY([fftw], [FFTW], [fftw3.h], [fftw3], [fftwf_plan_guru64_dft_r2c],
  [quick direct solves on CPUs], [fftw3], [-lfftw3f])
AS_IF([test "$HAVE_FFTW" = 1],
  [ferry_summary_fftw="yes; it is under the GPL, and --without-fftw leaves it out"])
AC_SUBST([FERRY_LIBS],
  ["$JANSSON_LIBS $HWLOC_LIBS $LIBPNG_LIBS $NETCDF_LIBS $HDF5_LIBS $LIBTIFF_LIBS $LIBZIP_LIBS $FFTW_LIBS $MPI_LIBS -ldl -lm"])
FERRY_NVCC
FERRY_PYTHON
AC_ARG_VAR([HELP2MAN], [makes the man pages, or "no"; a tarball has them already])
AS_IF([test "x$HELP2MAN" = xno], [HELP2MAN=], [AC_PATH_PROG([HELP2MAN], [help2man])])
AM_CONDITIONAL([MAN_PAGES], [test -n "$HELP2MAN" || test -d "$srcdir/docs/man"])

AC_CONFIG_FILES([Makefile ferry.pc tests/environment src/bindings/ferry-solver.pc
  src/bindings/cmake/FerryConfig.cmake src/bindings/cmake/FerryConfigVersion.cmake])
AC_OUTPUT

cat <<SUMMARY

Ferry $PACKAGE_VERSION
  back end   $FERRY_BACKEND: $ferry_backend_reason
  compiler   $CC
  MPI        $ferry_mpi_family ($MPICC), started by ${MPIEXEC:-no launcher that was found; set MPIEXEC}
  hwloc      $ferry_summary_hwloc
  libpng     $ferry_summary_libpng
  HDF5       $ferry_summary_hdf5
  netCDF     $ferry_summary_netcdf
  libtiff    $ferry_summary_libtiff
  libzip     $ferry_summary_libzip
  FFTW       $ferry_summary_fftw
  peers      $ferry_summary_nvcc
  tests      $ferry_summary_python

SUMMARY
