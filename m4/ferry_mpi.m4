# FERRY_MPI: takes MPI's flags from its wrapper, because the compiler must stay ours, and finds
# the launcher of the same MPI.
AC_DEFUN([FERRY_MPI], [
AC_ARG_VAR([MPICC], [MPI's compiler wrapper, from which MPI's flags are taken])
AC_ARG_VAR([MPIEXEC], [the launcher of that MPI, with any options that it needs])
AC_PATH_PROGS([ferry_mpicc], [mpicc mpicc.mpich mpicc.openmpi mpiicx])
: ${MPICC:=$ferry_mpicc}

MPI_CFLAGS= MPI_LIBS=
if test -n "$MPICC"; then
  for ferry_flag in `$MPICC -show conftest.c 2>&AS_MESSAGE_LOG_FD`; do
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
  ferry_sibling=`command -v "$MPICC" | $SED -n 's,/mpicc\(@<:@^/@:>@*\)$,/mpiexec\1,p'`
  for ferry_name in "$ferry_sibling" mpiexec mpiexec.mpich mpiexec.openmpi mpirun srun; do
    ferry_launcher=`command -v "$ferry_name"` && ferry_launcher_fits && MPIEXEC=$ferry_launcher && break
  done
fi
AC_MSG_RESULT([${MPIEXEC:-none}])
ferry_quoted=`printf '%s' "${MPIEXEC:-none}" | $SED 's/@<:@\\\\"@:>@/\\\\&/g'`
AC_DEFINE_UNQUOTED([FERRY_MPIEXEC], ["$ferry_quoted"], [The launcher of the MPI that was built with.])
])
