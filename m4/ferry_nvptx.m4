# FERRY_FIND_CUDA: defines ferry_try_nvptx, which finds a CUDA toolkit that this Clang can use.
AC_DEFUN([FERRY_FIND_CUDA], [
ferry_gpus_in_sight=`nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null |
  $SED -n 's/^\(@<:@0-9@:>@*\)\.\(@<:@0-9@:>@\)$/sm_\1\2/p' | sort -u | paste -s -d, -`

# Takes the toolkit in ferry_dir, or leaves the reason in ferry_refusal.
ferry_take_cuda () {
  test -z "$ferry_cuda" && test -x "$ferry_dir/bin/ptxas" || return
  ferry_cuda_major=`"$ferry_dir/bin/ptxas" --version | $SED -n 's/.*release \(@<:@0-9@:>@*\).*/\1/p'`
  if test "${ferry_cuda_major:-0}" -ge 13 && test "$ferry_clang" -lt 21; then
    # It would build, but the runtime cannot load CUDA 13's binaries (LLVM issue 159088).
    ferry_refusal="Clang $ferry_clang with CUDA $ferry_cuda_major ($ferry_dir) gives programs that see no GPU. Use Clang 21 or later, or --with-cuda=DIR with CUDA 12, which scripts/setup --cuda installs"
  else
    ferry_cuda=`cd "$ferry_dir" && pwd` ferry_refusal=
  fi
}

ferry_find_cuda () {
  ferry_cuda=
  if test "x$with_cuda" = xno; then
    ferry_refusal="--without-cuda was given"
  elif test -n "$with_cuda" && test "x$with_cuda" != xyes; then
    ferry_dir=$with_cuda ferry_refusal="--with-cuda=$with_cuda has no bin/ptxas"
    ferry_take_cuda
  else
    ferry_refusal="no CUDA toolkit (bin/ptxas) was found; give --with-cuda=DIR, or run scripts/setup --cuda"
    ferry_on_path=`command -v ptxas | $SED 's,/bin/ptxas$,,'`
    ferry_from_setup=
    if test -n "$ferry_gpus_in_sight" || test "$with_offload" = nvptx; then
      ferry_from_setup=${XDG_CACHE_HOME:-$HOME/.cache}/ferry/cuda-12
    fi
    for ferry_dir in "$CUDA_HOME" "$CUDA_PATH" "$ferry_on_path" /usr/local/cuda /usr/local/cuda-12* "$ferry_from_setup"; do
      test -n "$ferry_dir" && ferry_take_cuda
    done
  fi
}

ferry_try_nvptx () {
  ferry_find_cuda
  test -n "$ferry_cuda" || return
  FERRY_GPU_ARCH=${with_gpu_arch:-$ferry_gpus_in_sight}
  if test -z "$FERRY_GPU_ARCH"; then
    FERRY_GPU_ARCH=sm_70,sm_80,sm_90
    test "${ferry_cuda_major:-0}" -ge 13 && FERRY_GPU_ARCH=sm_80,sm_90 # CUDA 13 dropped sm_70
  fi
  ferry_backend_reason="NVIDIA GPUs ($FERRY_GPU_ARCH), with CUDA $ferry_cuda_major in $ferry_cuda"
  OFFLOAD_CFLAGS="--offload-arch=$FERRY_GPU_ARCH --cuda-path=$ferry_cuda -Wno-unknown-cuda-version $ferry_gpu_flags"
  ferry_prove_offload
}
])

# FERRY_DEBUG_FLAGS: what a user's build below -O2 needs, for NVIDIA. ptxas refuses the debugging
# information of unoptimised code, and LLVM cannot translate its own runtime or a stencil unoptimised.
AC_DEFUN([FERRY_DEBUG_FLAGS], [
DEBUG_CFLAGS= DEBUG_LDFLAGS=
if test "$FERRY_BACKEND" = nvptx; then
  DEBUG_CFLAGS="-Xarch_device -O3"
  FERRY_TRY_LINK([-fopenmp $OFFLOAD_CFLAGS], [$OPENMP_LDFLAGS -Wl,--opt-level=O3],
    [FERRY_TARGET_PROGRAM], [DEBUG_LDFLAGS=-Wl,--opt-level=O3])
fi
AC_SUBST([DEBUG_CFLAGS])
AC_SUBST([DEBUG_LDFLAGS])
])

# FERRY_NVCC: the CUDA peers of scripts/bench are built where a whole toolkit is at hand.
AC_DEFUN([FERRY_NVCC], [
AC_ARG_VAR([NVCC], [CUDA compiler, for the peers of scripts/bench only])
ferry_summary_nvcc="not built: they are for NVIDIA GPUs" ferry_peers=no ferry_cublas_peer=no
if test "$FERRY_BACKEND" = nvptx; then
  AC_PATH_PROG([NVCC], [nvcc], [], [$PATH$PATH_SEPARATOR$ferry_cuda/bin])
  AC_MSG_CHECKING([whether nvcc links a CUDA program])
  echo '__global__ void k() {} int main() { k<<<1, 1>>>(); }' >conftest.cu
  NVCC_ARCH_FLAGS=
  for ferry_arch in `echo "$FERRY_GPU_ARCH" | tr , ' '`; do
    ferry_flag="-gencode=arch=compute_${ferry_arch#sm_},code=$ferry_arch"
    if test -n "$NVCC" && $NVCC $ferry_flag conftest.cu -o conftest >&AS_MESSAGE_LOG_FD 2>&1; then
      NVCC_ARCH_FLAGS="$NVCC_ARCH_FLAGS $ferry_flag" ferry_peers=yes
    fi
  done
  echo '#include <cublas_v2.h>' >>conftest.cu
  test $ferry_peers = yes && $NVCC conftest.cu -o conftest -lcublas >&AS_MESSAGE_LOG_FD 2>&1 &&
    ferry_cublas_peer=yes
  rm -f conftest conftest.cu
  AC_MSG_RESULT([$ferry_peers])
  ferry_summary_nvcc="not built: no working nvcc, so scripts/bench has nothing to compare with"
  test $ferry_peers = yes && ferry_summary_nvcc="built with $NVCC, for scripts/bench"
fi
AC_SUBST([NVCC_ARCH_FLAGS])
AM_CONDITIONAL([PEERS], [test $ferry_peers = yes])
AM_CONDITIONAL([CUBLAS_PEER], [test $ferry_cublas_peer = yes])
])
