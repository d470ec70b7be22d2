bin_PROGRAMS += ferry-poisson
ferry_poisson_SOURCES = apps/poisson/main.c apps/poisson/warp_probe.c apps/poisson/warp_probe.h
ferry_poisson_LDADD = libpoisson.a $(poisson_kernels) libcommon.a $(stream_kernels) $(LDADD) \
  $(LIBPNG_LIBS)

poisson_kernels = libpoisson_f64.a libpoisson_f32.a
noinst_LIBRARIES += libpoisson.a $(poisson_kernels)
libpoisson_a_SOURCES = \
  %D%/axis.c %D%/axis.h %D%/box.h %D%/built_in.c %D%/built_in.h %D%/checkpoint.c \
  %D%/checkpoint.h %D%/checksum.h %D%/coarsening.c %D%/coarsening.h %D%/convergence.c \
  %D%/convergence.h %D%/direct.c %D%/direct.h %D%/engine.c %D%/engine.h %D%/exchange.c \
  %D%/exchange.h %D%/field.c %D%/field.h %D%/grid.c %D%/grid.h %D%/hierarchy.c %D%/hierarchy.h \
  %D%/iterate.c %D%/iterate.h %D%/jacobi.c %D%/jacobi.h \
  %D%/multigrid.c %D%/multigrid.h %D%/output.c %D%/output.h %D%/overlap.c %D%/overlap.h \
  %D%/picture.c %D%/picture.h %D%/problem.c %D%/problem.h %D%/settings.c %D%/settings.h \
  %D%/singular.c %D%/singular.h %D%/solver.c %D%/solver.h %D%/summary.c %D%/summary.h \
  %D%/verify.c %D%/verify.h

poisson_kernel_sources = \
  %D%/kernels/kernel_set.c %D%/kernels/kernels.h %D%/kernels/multiply.c %D%/kernels/pack.c \
  %D%/kernels/pointwise.c %D%/kernels/precision.h %D%/kernels/residual.c \
  %D%/kernels/sweep_host.c %D%/kernels/sweep_plain.c %D%/kernels/sweep_single.c \
  %D%/kernels/sweep_team.c %D%/kernels/transfer_plain.c %D%/kernels/warp.h \
  %D%/kernels/warp_strip.h %D%/kernels/warp_transfer.h
if NVPTX
poisson_kernel_sources += %D%/kernels/pass_warp.c %D%/kernels/sweep_warp.c
endif
libpoisson_f64_a_SOURCES = $(poisson_kernel_sources)
libpoisson_f64_a_CPPFLAGS = $(AM_CPPFLAGS) -DPRECISION=64
libpoisson_f32_a_SOURCES = $(poisson_kernel_sources)
libpoisson_f32_a_CPPFLAGS = $(AM_CPPFLAGS) -DPRECISION=32
