# The solver is part of libferry.so. Ferry's own programs get it from archives of its own, because a
# program gets all the device code of any archive that it names.
noinst_LIBRARIES += libpoisson.a libplane_f64.a libplane_f32.a libsweeps_f64.a libsweeps_f32.a

if PRELINK
# The time to link device code grows far faster than its size. So each part is linked once, alone.
poisson_methods = poisson.o
poisson_kernels = plane_f64.o plane_f32.o sweeps_f64.o sweeps_f32.o
poisson_objects = $(poisson_methods) $(poisson_kernels)
CLEANFILES += $(poisson_objects)
prelink = $(AM_V_CCLD)$(LINK) -r -lomptarget.devicertl
# Clang 19 would take the finished image for more code to link, unless it is plain data.
seal = `$(CC) -print-prog-name=llvm-objcopy` --set-section-type .llvm.offloading.relocatable=1 $@
poisson.o: $(libpoisson_a_OBJECTS)
	$(prelink) $(libpoisson_a_OBJECTS) && $(seal)
plane_f64.o: $(libplane_f64_a_OBJECTS)
	$(prelink) $(libplane_f64_a_OBJECTS) && $(seal)
plane_f32.o: $(libplane_f32_a_OBJECTS)
	$(prelink) $(libplane_f32_a_OBJECTS) && $(seal)
sweeps_f64.o: $(libsweeps_f64_a_OBJECTS)
	$(prelink) $(libsweeps_f64_a_OBJECTS) && $(seal)
sweeps_f32.o: $(libsweeps_f32_a_OBJECTS)
	$(prelink) $(libsweeps_f32_a_OBJECTS) && $(seal)
else
poisson_methods = libpoisson.a
poisson_kernels = libplane_f64.a libplane_f32.a libsweeps_f64.a libsweeps_f32.a
poisson_objects = $(libpoisson_a_OBJECTS) $(libplane_f64_a_OBJECTS) $(libplane_f32_a_OBJECTS) \
  $(libsweeps_f64_a_OBJECTS) $(libsweeps_f32_a_OBJECTS)
endif
poisson_libs = $(poisson_methods) $(poisson_kernels)

libpoisson_a_SOURCES = %D%/constants.c %D%/convergence.c %D%/equation.h %D%/fluxes.c \
  %D%/grids.c %D%/intake.c %D%/labels.c %D%/launch.c %D%/launch.h %D%/load.c %D%/means.c \
  %D%/method.c %D%/regions.c %D%/regions.h %D%/sides.c %D%/solve.c \
  %D%/solver.c %D%/state.h %D%/stored.c %D%/values.c \
  %D%/krylov/coarsest.c %D%/krylov/cycle.c %D%/krylov/galerkin.c %D%/krylov/gradients.c \
  %D%/krylov/halving.h %D%/krylov/levels.c %D%/krylov/operator.c %D%/krylov/operator.h \
  %D%/krylov/residual.c %D%/krylov/state.h %D%/krylov/stored_transfer.c \
  %D%/krylov/uniform.c %D%/krylov/uniform_transfer.c %D%/krylov/vectors.c \
  %D%/plane/assessment.c %D%/plane/axis.c %D%/plane/coarsening.c %D%/plane/direct.c \
  %D%/plane/engine.c %D%/plane/guess.c %D%/plane/hierarchy.c %D%/plane/jacobi.c %D%/plane/level.c \
  %D%/plane/measure.c %D%/plane/multigrid.c %D%/plane/plane.c %D%/plane/state.h %D%/plane/verify.c
libpoisson_a_CFLAGS = $(AM_CFLAGS) $(STENCIL_CFLAGS)

plane_kernels = %D%/plane/kernels/kernel_set.c %D%/plane/kernels/kernels.h \
  %D%/plane/kernels/waves.c %D%/plane/kernels/precision.h %D%/plane/kernels/rect.h \
  %D%/plane/kernels/residual.c %D%/plane/kernels/set.c %D%/plane/kernels/transfer_plain.c \
  %D%/plane/kernels/warp.h %D%/plane/kernels/warp_strip.h %D%/plane/kernels/warp_transfer.h
if NVPTX
plane_kernels += %D%/plane/kernels/pass_warp.c
endif
libplane_f64_a_SOURCES = $(plane_kernels)
libplane_f64_a_CPPFLAGS = $(AM_CPPFLAGS) -DPRECISION=64
libplane_f32_a_SOURCES = $(plane_kernels)
libplane_f32_a_CPPFLAGS = $(AM_CPPFLAGS) -DPRECISION=32

sweep_sources = %D%/plane/kernels/jacobi.c %D%/plane/kernels/smoother.c
libsweeps_f64_a_SOURCES = $(sweep_sources)
libsweeps_f64_a_CFLAGS = $(AM_CFLAGS) $(STENCIL_CFLAGS) -DPRECISION=64
libsweeps_f32_a_SOURCES = $(sweep_sources)
libsweeps_f32_a_CFLAGS = $(AM_CFLAGS) $(STENCIL_CFLAGS) -DPRECISION=32
