# FERRY_CHOOSE_COMPILER: unless CC is set, prefer a Clang that has its OpenMP runtime.
AC_DEFUN([FERRY_CHOOSE_COMPILER], [
if test -z "$CC"; then
  printf '#include <omp.h>\nint main(void) { return omp_get_num_teams() - 1; }\n' >conftest.c
  for ferry_cc in clang-19 clang clang-21 clang-20 clang-18; do
    if $ferry_cc -fopenmp conftest.c -o conftest >&AS_MESSAGE_LOG_FD 2>&1; then
      CC=$ferry_cc
      break
    fi
  done
  rm -f conftest conftest.c
fi
])

# FERRY_TRY_LINK(CFLAGS, LIBS, PROGRAM, IF-IT-LINKS, IF-NOT): a test link that changes no flags.
AC_DEFUN([FERRY_TRY_LINK], [
ferry_saved_CFLAGS=$CFLAGS ferry_saved_LIBS=$LIBS
CFLAGS="$1 $CFLAGS" LIBS="$2 $LIBS"
AC_LINK_IFELSE([$3],
  [CFLAGS=$ferry_saved_CFLAGS LIBS=$ferry_saved_LIBS; $4],
  [CFLAGS=$ferry_saved_CFLAGS LIBS=$ferry_saved_LIBS; $5])
])

# FERRY_OPENMP: sets ferry_clang (the major version, or 0), FERRY_COMPILER and OPENMP_LDFLAGS.
AC_DEFUN([FERRY_OPENMP], [
AC_MSG_CHECKING([whether $CC builds C17 with OpenMP target regions])
FERRY_TRY_LINK([-std=c17 -fopenmp], [], [FERRY_TARGET_PROGRAM], [AC_MSG_RESULT([yes])],
  [AC_MSG_RESULT([no])
   AC_MSG_ERROR([$CC cannot link an OpenMP program. Run scripts/setup, or set CC to Clang 19 (with libomp) or GCC 12.])])

AC_MSG_CHECKING([whether CFLAGS keep arithmetic exact])
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#if defined __FAST_MATH__ || __FINITE_MATH_ONLY__
#error inexact
#endif]])], [AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])
  AC_MSG_ERROR([CFLAGS=$CFLAGS would change results and hide NaN. Leave out -Ofast and -ffast-math.])])

ferry_clang=`echo __clang_major__ | $CC -E -P - 2>/dev/null | $SED -n 's/^\(@<:@0-9@:>@*\)$/\1/p' | tr -d '\n'`
: ${ferry_clang:=0}
AS_IF([test "$ferry_clang" -gt 0], [ferry_family=Clang], [ferry_family=GCC])
AC_SUBST([FERRY_COMPILER], ["$ferry_family `$CC -dumpversion | cut -d. -f1`"])

# Clang links its runtime from a folder that the loader does not search.
OPENMP_LDFLAGS=
if test "$ferry_clang" -gt 0; then
  ferry_llvm_lib=`$CC -print-resource-dir | $SED 's,/clang/@<:@^/@:>@*$,,'`
  for ferry_dir in "$ferry_llvm_lib" "$ferry_llvm_lib/`$CC -print-target-triple`"; do
    if test -f "$ferry_dir/libomp.so"; then
      OPENMP_LDFLAGS="$OPENMP_LDFLAGS -L$ferry_dir -Wl,-rpath,$ferry_dir"
    fi
  done
fi
AC_SUBST([OPENMP_LDFLAGS])
])

AC_DEFUN([FERRY_TARGET_PROGRAM], [AC_LANG_PROGRAM([[#include <omp.h>]], [[
  int on_host = 0;
#pragma omp target teams distribute parallel for reduction(+ : on_host) map(tofrom : on_host)
  for (int i = 0; i < 64; i++)
    on_host += omp_is_initial_device();
  return on_host != 0;]])])
