# The solver is not installed, and has archives of its own: see apps/common/local.mk.
poisson_kernels = libpoisson_f64.a libpoisson_f32.a libsweeps_f64.a libsweeps_f32.a
noinst_LIBRARIES += libpoisson.a $(poisson_kernels)
libpoisson_a_SOURCES = %D%/axis.c %D%/built_in.c %D%/coarsening.c %D%/direct.c %D%/engine.c \
  %D%/hierarchy.c %D%/jacobi.c %D%/level.c %D%/load.c %D%/measure.c %D%/multigrid.c %D%/solver.c \
  %D%/solver.h %D%/state.h %D%/verify.c

poisson_kernel_sources = \
  %D%/kernels/kernel_set.c %D%/kernels/kernels.h %D%/kernels/multiply.c %D%/kernels/pointwise.c \
  %D%/kernels/precision.h %D%/kernels/rect.h %D%/kernels/residual.c \
  %D%/kernels/transfer_plain.c %D%/kernels/warp.h %D%/kernels/warp_strip.h \
  %D%/kernels/warp_transfer.h
if NVPTX
poisson_kernel_sources += %D%/kernels/pass_warp.c
endif
libpoisson_f64_a_SOURCES = $(poisson_kernel_sources)
libpoisson_f64_a_CPPFLAGS = $(AM_CPPFLAGS) -DPRECISION=64
libpoisson_f32_a_SOURCES = $(poisson_kernel_sources)
libpoisson_f32_a_CPPFLAGS = $(AM_CPPFLAGS) -DPRECISION=32

sweep_sources = %D%/kernels/jacobi.c %D%/kernels/smoother.c
libsweeps_f64_a_SOURCES = $(sweep_sources)
libsweeps_f64_a_CFLAGS = $(AM_CFLAGS) $(STENCIL_CFLAGS) -DPRECISION=64
libsweeps_f32_a_SOURCES = $(sweep_sources)
libsweeps_f32_a_CFLAGS = $(AM_CFLAGS) $(STENCIL_CFLAGS) -DPRECISION=32
