# FERRY_CHOOSE_BACKEND: chooses the back end. Each ferry_try_NAME sets OFFLOAD_CFLAGS and
# ferry_backend_reason, or says in ferry_refusal why that back end cannot be built.
AC_DEFUN([FERRY_CHOOSE_BACKEND], [
AC_ARG_WITH([offload],
  [AS_HELP_STRING([--with-offload=auto|nvptx|amdgcn|emulated|host],
    [where kernels run; auto takes the first of these that builds])],
  [], [with_offload=auto])
AC_ARG_WITH([gpu-arch],
  [AS_HELP_STRING([--with-gpu-arch=LIST],
    [such as sm_80,sm_90 or gfx90a; by default the GPUs in sight, else sm_70,sm_80,sm_90])])
AC_ARG_WITH([cuda], [AS_HELP_STRING([--with-cuda=DIR], [the CUDA toolkit, which has bin/ptxas])])

ferry_gpu_flags="-foffload-lto -fopenmp-assume-no-thread-state -fopenmp-assume-no-nested-parallelism"

ferry_prove_offload () {
  FERRY_TRY_LINK([-fopenmp $OFFLOAD_CFLAGS], [$OPENMP_LDFLAGS], [FERRY_TARGET_PROGRAM], [],
    [ferry_refusal="$CC cannot link a target region with $OFFLOAD_CFLAGS (see config.log; are libomptarget and clang-linker-wrapper installed?)"])
}

FERRY_FIND_CUDA

ferry_try_amdgcn () {
  case $with_gpu_arch in
    gfx*) FERRY_GPU_ARCH=$with_gpu_arch ;;
    *) FERRY_GPU_ARCH=`\`$CC -print-prog-name=amdgpu-arch\` 2>/dev/null | sort -u | paste -s -d, -` ;;
  esac
  if test -z "$FERRY_GPU_ARCH" && test "$with_offload" = auto; then
    ferry_refusal="no AMD GPU is in sight"
    return
  fi
  : ${FERRY_GPU_ARCH:=gfx90a}
  ferry_backend_reason="AMD GPUs ($FERRY_GPU_ARCH)"
  OFFLOAD_CFLAGS="--offload-arch=$FERRY_GPU_ARCH $ferry_gpu_flags"
  ferry_prove_offload
  if test -n "$ferry_refusal"; then # without ROCm, kernels can call no maths library
    ferry_refusal= ferry_lacks_maths=yes OFFLOAD_CFLAGS="$OFFLOAD_CFLAGS -nogpulib"
    OPENMP_LDFLAGS="$OPENMP_LDFLAGS -lomptarget.devicertl"
    ferry_prove_offload
  fi
}

ferry_try_emulated () {
  OFFLOAD_CFLAGS="-fopenmp-targets=`$CC -print-target-triple`"
  ferry_backend_reason="four devices emulated on the CPU, for trying and testing"
  ferry_prove_offload
}

ferry_try_host () {
  OFFLOAD_CFLAGS=
  ferry_backend_reason="threads on the CPU"
  if test "$ferry_clang" = 0; then # GCC would look for its own offload compilers
    FERRY_TRY_LINK([-fopenmp -foffload=disable], [], [FERRY_TARGET_PROGRAM],
      [OFFLOAD_CFLAGS=-foffload=disable])
  fi
}

case $with_offload,$with_gpu_arch,$with_cuda in
  auto,gfx*) ferry_candidates=amdgcn ;;
  auto,, | auto,,no) ferry_candidates="nvptx amdgcn emulated host" ;;
  auto,*) ferry_candidates=nvptx ;; # whoever names a GPU or a toolkit wants no fallback
  nvptx,* | amdgcn,* | emulated,* | host,*) ferry_candidates=$with_offload ;;
  *) AC_MSG_ERROR([--with-offload=$with_offload is not one of auto, nvptx, amdgcn, emulated and host]) ;;
esac

ferry_passed_over= ferry_plain_LDFLAGS=$OPENMP_LDFLAGS
for FERRY_BACKEND in $ferry_candidates; do
  AC_MSG_CHECKING([whether the $FERRY_BACKEND back end builds])
  ferry_refusal= ferry_lacks_maths= FERRY_GPU_ARCH= OPENMP_LDFLAGS=$ferry_plain_LDFLAGS
  if test "$FERRY_BACKEND" != host && test "$ferry_clang" -lt 18; then
    ferry_refusal="offload needs Clang 18 or later (19 is tested), and CC is $CC"
  else
    ferry_try_$FERRY_BACKEND
  fi
  AC_MSG_RESULT([${ferry_refusal:-yes}])
  test -z "$ferry_refusal" && break
  ferry_passed_over="$ferry_passed_over
             not $FERRY_BACKEND: $ferry_refusal"
done
AS_IF([test -n "$ferry_refusal"], [AC_MSG_ERROR([cannot build for $FERRY_BACKEND: $ferry_refusal])])
ferry_backend_reason=$ferry_backend_reason$ferry_passed_over

ferry_nvptx=0 ferry_gpu=0 ferry_offload=1
AS_CASE([$FERRY_BACKEND], [nvptx], [ferry_nvptx=1 ferry_gpu=1], [amdgcn], [ferry_gpu=1],
  [host], [ferry_offload=0])
AC_DEFINE_UNQUOTED([FERRY_BACKEND], ["$FERRY_BACKEND"], [The back end.])
AC_DEFINE_UNQUOTED([FERRY_GPU_ARCH], ["$FERRY_GPU_ARCH"], [The GPUs that were built for.])
AC_DEFINE_UNQUOTED([FERRY_NVPTX], [$ferry_nvptx], [1 for NVIDIA GPUs.])
AC_DEFINE_UNQUOTED([FERRY_GPU_BUILD], [$ferry_gpu], [1 for any GPUs.])
AC_DEFINE_UNQUOTED([FERRY_OFFLOAD], [$ferry_offload], [1 for GPUs or emulated devices.])
FERRY_TRY_LINK([-fopenmp $OFFLOAD_CFLAGS], [$OPENMP_LDFLAGS],
  [AC_LANG_PROGRAM([[#include <omp.h>]], [[return !omp_target_alloc(1, 0);]])],
  [ferry_target_memory=yes], [ferry_target_memory=no])
# Users' own calls of what the runtime lacks are then served from the archive.
TARGET_MEMORY_LIBS=
test $ferry_target_memory,$FERRY_BACKEND = no,host && TARGET_MEMORY_LIBS=-l:libferry.a
AC_SUBST([TARGET_MEMORY_LIBS])
# libomp and libomptarget both define omp_get_num_devices, each with a symbol version of its own. With
# libomptarget first, no other libomp in the process, such as conda's, can answer that there are none.
OFFLOAD_LIBS=
test $ferry_offload = 1 && OFFLOAD_LIBS=-lomptarget
AC_SUBST([OFFLOAD_LIBS])
AM_CONDITIONAL([LACKS_TARGET_MEMORY], [test -n "$TARGET_MEMORY_LIBS"])
AM_CONDITIONAL([NVPTX], [test "$FERRY_BACKEND" = nvptx])
AM_CONDITIONAL([AMDGCN], [test "$FERRY_BACKEND" = amdgcn])
FERRY_PRELINK
AM_CONDITIONAL([DEVICE_MATHS], [test -z "$ferry_lacks_maths"])
AC_SUBST([FERRY_BACKEND])
AC_SUBST([OFFLOAD_CFLAGS])
# For a file with a point function. Clang 19's OpenMP optimiser miscompiles some of them, as long as
# their local variables are still in memory. So those stay private, and it runs only at the link.
STENCIL_CFLAGS="-DFERRY_STENCIL_CFLAGS -ffp-contract=off"
test $ferry_offload = 1 && STENCIL_CFLAGS="$STENCIL_CFLAGS -Xclang -mllvm -Xclang -openmp-opt-disable"
test $ferry_gpu = 1 && STENCIL_CFLAGS="$STENCIL_CFLAGS -fopenmp-cuda-mode -Wno-pass-failed"
AC_SUBST([STENCIL_CFLAGS])
dnl For users' stencils alone: loops over fields must be unrolled, and helpers inlined.
UNROLLING_CFLAGS=
if $CC -dM -E -x c /dev/null | grep __clang__ >/dev/null; then
  for ferry_flag in unroll-threshold=5000 unroll-full-max-count=64 inline-threshold=50000; do
    UNROLLING_CFLAGS="$UNROLLING_CFLAGS -Xclang -mllvm -Xclang -$ferry_flag"
  done
fi
AC_SUBST([UNROLLING_CFLAGS])
FERRY_DEBUG_FLAGS
USERS_CC=$CC
test $ferry_offload = 1 && USERS_CC='${datadir}/ferry/cc'
AC_SUBST([USERS_CC])
AC_CONFIG_FILES([src/bindings/cc], [chmod +x src/bindings/cc])
AM_CONDITIONAL([OFFLOAD], [test $ferry_offload = 1])
])

# FERRY_PRELINK: whether device code can be linked a part at a time, as the solver's is. Before Clang
# 21, such a link must name the device runtime, which has since become part of the compiler.
AC_DEFUN([FERRY_PRELINK], [
ferry_prelinks=no PRELINK_LIBS=
if test $ferry_gpu = 1; then
  AC_MSG_CHECKING([whether device code links in parts])
  AC_LANG_CONFTEST([FERRY_TARGET_PROGRAM])
  ferry_link="$CC -fopenmp $OFFLOAD_CFLAGS $CFLAGS $OPENMP_LDFLAGS $LDFLAGS"
  for PRELINK_LIBS in -lomptarget.devicertl ''; do
    { $CC -fopenmp $OFFLOAD_CFLAGS $CFLAGS -c conftest.c &&
      $ferry_link -r $PRELINK_LIBS conftest.o -o conftest.part.o &&
      `$CC -print-prog-name=llvm-objcopy` --set-section-type .llvm.offloading.relocatable=1 conftest.part.o &&
      grep llvm.offloading.relocatable conftest.part.o &&
      $ferry_link conftest.part.o -o conftest; } >&AS_MESSAGE_LOG_FD 2>&1 && ferry_prelinks=yes && break
  done
  rm -f conftest conftest.c conftest.o conftest.part.o
  AC_MSG_RESULT([$ferry_prelinks${PRELINK_LIBS:+, with $PRELINK_LIBS}])
fi
AC_SUBST([PRELINK_LIBS])
AM_CONDITIONAL([PRELINK], [test $ferry_prelinks = yes])
])
