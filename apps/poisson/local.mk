bin_PROGRAMS += ferry-poisson
ferry_poisson_SOURCES = apps/poisson/main.c apps/poisson/warp_probe.c apps/poisson/warp_probe.h
ferry_poisson_LDADD = libpoisson.a $(poisson_kernels) $(LDADD) $(LIBPNG_LIBS)

poisson_kernels = libpoisson_f64.a libpoisson_f32.a
noinst_LIBRARIES += libpoisson.a $(poisson_kernels)
libpoisson_a_SOURCES = \
  apps/poisson/box.h apps/poisson/built_in.c apps/poisson/built_in.h \
  apps/poisson/convergence.c apps/poisson/convergence.h apps/poisson/engine.c \
  apps/poisson/engine.h apps/poisson/exchange.c apps/poisson/exchange.h apps/poisson/field.c \
  apps/poisson/field.h apps/poisson/grid.c apps/poisson/grid.h apps/poisson/jacobi.c \
  apps/poisson/jacobi.h apps/poisson/output.c apps/poisson/output.h apps/poisson/overlap.c \
  apps/poisson/overlap.h apps/poisson/picture.c apps/poisson/picture.h apps/poisson/problem.c \
  apps/poisson/problem.h apps/poisson/settings.c apps/poisson/settings.h apps/poisson/solver.c \
  apps/poisson/solver.h apps/poisson/summary.c apps/poisson/summary.h apps/poisson/verify.c \
  apps/poisson/verify.h

poisson_kernel_sources = \
  apps/poisson/kernels/kernel_set.c apps/poisson/kernels/kernels.h apps/poisson/kernels/pack.c \
  apps/poisson/kernels/pointwise.c apps/poisson/kernels/precision.h \
  apps/poisson/kernels/residual.c apps/poisson/kernels/sweep_host.c \
  apps/poisson/kernels/sweep_plain.c apps/poisson/kernels/sweep_single.c \
  apps/poisson/kernels/sweep_team.c apps/poisson/kernels/warp.h
if NVPTX
poisson_kernel_sources += apps/poisson/kernels/sweep_warp.c
endif
libpoisson_f64_a_SOURCES = $(poisson_kernel_sources)
libpoisson_f64_a_CPPFLAGS = $(AM_CPPFLAGS) -DPRECISION=64
libpoisson_f32_a_SOURCES = $(poisson_kernel_sources)
libpoisson_f32_a_CPPFLAGS = $(AM_CPPFLAGS) -DPRECISION=32
