# FERRY_MPI: takes MPI's flags from its wrapper, because the compiler must stay ours, and finds
# the launcher of the same MPI.
AC_DEFUN([FERRY_MPI], [
AC_ARG_VAR([MPICC], [MPI's compiler wrapper, from which MPI's flags are taken])
AC_ARG_VAR([MPIEXEC], [the launcher of that MPI, with any options that it needs])
AC_PATH_PROGS([ferry_mpicc], [mpicc mpicc.mpich mpicc.openmpi mpiicx])
: ${MPICC:=$ferry_mpicc}

MPI_CFLAGS= MPI_LIBS=
if test -n "$MPICC"; then
  # Intel's wrapper quotes its paths, and passes the linker's options by -Xlinker.
  ferry_shown=`$MPICC -show conftest.c 2>&AS_MESSAGE_LOG_FD | tr -d '\042\047' |
    $SED 's/ -Xlinker  */ -Wl,/g; s/ -isystem */ -I/g; s/ -\(@<:@IL@:>@\)  */ -\1/g'`
  for ferry_flag in $ferry_shown; do
    case $ferry_flag in
      -I/usr/include) ;;
      -I*) MPI_CFLAGS="$MPI_CFLAGS -isystem ${ferry_flag#-I}" ;;
      -L/usr/lib | -L/usr/lib64 | -L/usr/lib/*-linux-gnu) ;;
      -L*) MPI_LIBS="$MPI_LIBS $ferry_flag -Wl,-rpath,${ferry_flag#-L}" ;;
      -l* | -pthread | -Wl,-rpath* | -Wl,/* | -Wl,--allow-shlib-undefined) MPI_LIBS="$MPI_LIBS $ferry_flag" ;;
    esac
  done
fi
AC_SUBST([MPI_CFLAGS])
AC_SUBST([MPI_LIBS])

AC_MSG_CHECKING([for MPI 3])
FERRY_TRY_LINK([$MPI_CFLAGS], [$MPI_LIBS],
  [AC_LANG_PROGRAM([[#include <mpi.h>]], [[MPI_Request r; return MPI_Ibarrier(MPI_COMM_WORLD, &r);]])],
  [], [AC_MSG_RESULT([no])
   AC_MSG_ERROR([no working MPI was found${MPICC:+ through $MPICC}. Run scripts/setup, load an MPI module, or set MPICC.])])
case `printf '#include <mpi.h>\n' | $CC $CPPFLAGS $MPI_CFLAGS -dM -E - 2>/dev/null` in
  *"define OPEN_MPI "*) ferry_mpi_family="Open MPI" ;;
  *"define MPICH_VERSION "*) ferry_mpi_family=MPICH ;;
  *) ferry_mpi_family=unknown ;;
esac
AC_MSG_RESULT([$ferry_mpi_family])
AC_SUBST([FERRY_MPI_FAMILY], [$ferry_mpi_family])
AC_SUBST([MPICC_PATH], [`command -v "$MPICC"`])
FERRY_CRAY_GTL

# Succeeds unless ferry_launcher clearly belongs to the other family.
ferry_launcher_fits () {
  case $ferry_mpi_family,`$ferry_launcher --version 2>&1 </dev/null` in
    MPICH,*"Open MPI"* | MPICH,*OpenRTE* | "Open MPI",*HYDRA*) return 1 ;;
  esac
}

AC_MSG_CHECKING([for its launcher])
if test -n "$MPIEXEC"; then
  ferry_launcher=$MPIEXEC
  ferry_launcher_fits ||
    AC_MSG_ERROR([MPIEXEC=$MPIEXEC belongs to another MPI than $MPICC ($ferry_mpi_family), and would start separate one-rank jobs. Set MPICC and MPIEXEC to a matching pair.])
else
  ferry_sibling=`command -v "$MPICC" | $SED -n 's,/mpii*c@<:@cx@:>@\(@<:@^/@:>@*\)$,/mpiexec\1,p'`
  for ferry_name in "$ferry_sibling" mpiexec mpiexec.mpich mpiexec.openmpi mpirun srun; do
    ferry_launcher=`command -v "$ferry_name"` && ferry_launcher_fits && MPIEXEC=$ferry_launcher && break
  done
fi
AC_MSG_RESULT([${MPIEXEC:-none}])
ferry_quoted=`printf '%s' "${MPIEXEC:-none}" | $SED 's/@<:@\\\\"@:>@/\\\\&/g'`
AC_DEFINE_UNQUOTED([FERRY_MPIEXEC], ["$ferry_quoted"], [The launcher of the MPI that was built with.])
])

# FERRY_CRAY_GTL: with MPICH_GPU_SUPPORT_ENABLED=1, Cray's MPICH aborts unless its GPU transport
# layer is linked, which its mpicc leaves out. The cray-mpich module says where that is. It needs a
# GPU's driver, so a build for CPUs gets it only where the environment is set up for GPUs.
AC_DEFUN([FERRY_CRAY_GTL], [
AC_ARG_VAR([GTL_LIBS], [linker flags for Cray MPICH's GPU transport layer, or "no"])
ferry_nvidia_targets="nvidia90 nvidia80 nvidia70"
ferry_amd_targets="amd_gfx942 amd_gfx90a amd_gfx908"
AS_CASE([$ferry_mpi_family,$FERRY_BACKEND,$CRAY_ACCEL_TARGET,$MPICH_GPU_SUPPORT_ENABLED],
  [MPICH,nvptx,*], [ferry_targets=$ferry_nvidia_targets],
  [MPICH,amdgcn,*], [ferry_targets=$ferry_amd_targets],
  [MPICH,*,nvidia* | MPICH,*,amd_*], [ferry_targets=$CRAY_ACCEL_TARGET],
  [MPICH,*,1], [ferry_targets="$ferry_nvidia_targets $ferry_amd_targets"],
  [ferry_targets=])

ferry_gtl_choices=
for ferry_target in $ferry_targets; do
  AS_VAR_COPY([ferry_gtl_libs], [PE_MPICH_GTL_LIBS_$ferry_target])
  test -z "$ferry_gtl_libs" || ferry_gtl_choices="$ferry_gtl_choices $ferry_target"
done
AS_CASE([$GTL_LIBS], [no], [ferry_gtl_choices=], [?*], [ferry_gtl_choices=given])

if test -n "$ferry_gtl_choices"; then
  AC_MSG_CHECKING([for Cray's GTL library])
  ferry_gtl=
  for ferry_target in $ferry_gtl_choices; do
    AS_VAR_COPY([ferry_gtl_dir], [PE_MPICH_GTL_DIR_$ferry_target])
    AS_VAR_COPY([ferry_gtl_libs], [PE_MPICH_GTL_LIBS_$ferry_target])
    # No call names it, so a linker that drops unused libraries must be told to keep it.
    ferry_flags=`echo " ${GTL_LIBS:-$ferry_gtl_dir $ferry_gtl_libs}" |
      $SED 's/ -L\(@<:@^ @:>@*\)/& -Wl,-rpath,\1/g
            s/ \(-l@<:@^ @:>@*\)/ -Wl,--push-state,--no-as-needed,\1,--pop-state/g'`
    FERRY_TRY_LINK([], [$MPI_LIBS $ferry_flags], [AC_LANG_PROGRAM], [ferry_gtl=$ferry_flags; break])
  done
  AC_MSG_RESULT([${ferry_gtl:-no}])
  MPI_LIBS="$MPI_LIBS$ferry_gtl"
  if test -z "$ferry_gtl" && test -n "$GTL_LIBS"; then
    AC_MSG_ERROR([GTL_LIBS=$GTL_LIBS does not link; see config.log.])
  elif test -z "$ferry_gtl"; then
    AC_MSG_WARN([Cray's GTL library does not link, so MPICH_GPU_SUPPORT_ENABLED=1 will abort. Load the CUDA or ROCm module that it needs, or set GTL_LIBS.])
  fi
fi
])
