# FERRY_LIBRARY(NAME, PREFIX, HEADER, LIBRARY, FUNCTION, required | WHAT-IT-IS-FOR, [MODULE = NAME],
#   [LIBRARIES THAT THE MODULE LEAVES OUT])
# Sets PREFIX_CFLAGS, PREFIX_LIBS and HAVE_PREFIX, from the user, pkg-config or the default paths.
AC_DEFUN([FERRY_LIBRARY], [
AC_REQUIRE([FERRY_PKG_CONFIG])
AC_ARG_VAR([$2_CFLAGS], [compiler flags for $1])
AC_ARG_VAR([$2_LIBS], [linker flags for $1])
m4_if([$6], [required], [with_$1=yes],
  [AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [do without $1, which is for $6])])])

AC_MSG_CHECKING([for $1])
ferry_found=0
if test "x$with_$1" != xno; then
  if test -z "$$2_CFLAGS$$2_LIBS"; then
    $2_CFLAGS=`$PKG_CONFIG --cflags m4_default([$7], [$1]) 2>/dev/null | $SED 's/^-I/-isystem /; s/ -I/ -isystem /g'`
    $2_LIBS=`$PKG_CONFIG --libs m4_default([$7], [$1]) 2>/dev/null | $SED 's/-L\(\/@<:@^ @:>@*\)/& -Wl,-rpath,\1/g'`
  fi
  : ${$2_LIBS:=-l$4}
  m4_ifval([$8], [$2_LIBS="$8 $$2_LIBS"])
  FERRY_TRY_LINK([$$2_CFLAGS $MPI_CFLAGS], [$$2_LIBS $MPI_LIBS],
    [AC_LANG_PROGRAM([[#include <$3>]], [[void (*volatile f)(void) = (void (*)(void))$5; return !f;]])],
    [ferry_found=1])
fi
AS_IF([test $ferry_found = 1], [AC_MSG_RESULT([yes])
  ferry_summary_$1=yes], [AC_MSG_RESULT([no])
  $2_CFLAGS= $2_LIBS= ferry_summary_$1="no; it is needed for $6"
  AS_IF([test "x$with_$1" = xyes],
    [AC_MSG_ERROR([$1 was not found. Run scripts/setup, load its module, or set $2_CFLAGS and $2_LIBS.])])])
AC_DEFINE_UNQUOTED([HAVE_$2], [$ferry_found], [1 if $1 is used.])
AC_SUBST([HAVE_$2], [$ferry_found])
])

AC_DEFUN([FERRY_PKG_CONFIG], [
AC_ARG_VAR([PKG_CONFIG], [the pkg-config program])
AC_CHECK_PROGS([PKG_CONFIG], [pkg-config pkgconf], [false])
])

# FERRY_HDF5: a serial build does all that is needed. Debian's plain "hdf5" module may belong to
# another MPI than ours. Dimension scales are in its high-level library.
AC_DEFUN([FERRY_HDF5], [
ferry_hdf5_module=hdf5
if $PKG_CONFIG --exists hdf5-mpich || $PKG_CONFIG --exists hdf5-openmpi; then
  AS_CASE([$ferry_mpi_family], [MPICH], [ferry_hdf5_module=hdf5-mpich], [ferry_hdf5_module=hdf5-openmpi])
fi
$PKG_CONFIG --exists hdf5-serial && ferry_hdf5_module=hdf5-serial
FERRY_LIBRARY([hdf5], [HDF5], [hdf5.h], [hdf5], [H5Dget_num_chunks], [.h5 files], [$ferry_hdf5_module],
  [-lhdf5_hl])
AM_CONDITIONAL([HDF5], [test "$HAVE_HDF5" = 1])
])

# FERRY_NETCDF: netCDF-4 files are HDF5 files, and only HDF5 can take a variable out of one.
AC_DEFUN([FERRY_NETCDF], [
AS_IF([test "$HAVE_HDF5" != 1], [
  AS_IF([test "x$with_netcdf" = xyes], [AC_MSG_ERROR([--with-netcdf needs HDF5 too.])])
  with_netcdf=no])
FERRY_LIBRARY([netcdf], [NETCDF], [netcdf.h], [netcdf], [nc_inq_grp_full_ncid], [.nc files])
AM_CONDITIONAL([NETCDF], [test "$HAVE_NETCDF" = 1])
])
