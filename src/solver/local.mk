# The solver is part of libferry.so. Ferry's own programs get it from archives of its own, because a
# program gets all the device code of any archive that it names.
noinst_LIBRARIES += libpoisson.a libplane_f64.a libplane_f32.a libsweeps_f64.a libsweeps_f32.a

if PRELINK
# The time to link device code grows far faster than its size. So each part is linked once, alone.
poisson_methods = poisson.o
poisson_kernels = plane_f64.o plane_f32.o sweeps_f64.o sweeps_f32.o
poisson_objects = $(poisson_methods) $(poisson_kernels)
CLEANFILES += $(poisson_objects)
prelink = $(AM_V_CCLD)$(LINK) -r $(PRELINK_LIBS)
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

libpoisson_a_SOURCES = %D%/apply.c %D%/choice.c %D%/cholesky.c %D%/cholesky.h %D%/constants.c \
  %D%/convergence.c %D%/equation.h %D%/face_fluxes.c %D%/fine.c %D%/fluxes.c %D%/inflow.h \
  %D%/methods.h %D%/metric.c \
  %D%/gradients.c %D%/gradients.h %D%/grids.c %D%/guess.c %D%/intake.c %D%/labels.c %D%/load.c \
  %D%/means.c %D%/methods.c %D%/operator.c %D%/operator.h %D%/regions.c %D%/regions.h \
  %D%/residual.c %D%/sides.c %D%/solve.c %D%/solver.c %D%/spectrum.c %D%/state.h \
  %D%/stationary.c %D%/stationary.h %D%/stored.c %D%/sweeps.c %D%/values.c %D%/vectors.c \
  %D%/walk.c %D%/walk.h
libpoisson_a_CFLAGS = $(AM_CFLAGS) $(STENCIL_CFLAGS)

libpoisson_a_SOURCES += %D%/jacobi/jacobi.c %D%/jacobi/jacobi.h %D%/jacobi/verify.c

libpoisson_a_SOURCES += %D%/geometric/coarsest.c %D%/geometric/galerkin.c %D%/geometric/halving.h \
  %D%/geometric/hierarchy.c %D%/geometric/levels.h %D%/geometric/methods.c \
  %D%/geometric/smoothing.c %D%/geometric/stored_transfer.c %D%/geometric/uniform.c \
  %D%/geometric/uniform_transfer.c %D%/geometric/plane/coarsening.c %D%/geometric/plane/direct.c \
  %D%/geometric/plane/pass.c %D%/geometric/plane/plane.h

libpoisson_a_SOURCES += %D%/direct/costs.c %D%/direct/direct.h %D%/direct/green.c \
  %D%/direct/lines.c %D%/direct/method.c %D%/direct/modes.c %D%/direct/open.c \
  %D%/direct/product.c %D%/direct/separation.c %D%/direct/separation.h %D%/direct/slabs.c \
  %D%/direct/tables.c %D%/direct/transforms.c %D%/direct/waves.c

libpoisson_a_SOURCES += %D%/algebraic/aggregation.c %D%/algebraic/cycle.c %D%/algebraic/finest.c \
  %D%/algebraic/ghosts.c %D%/algebraic/graphs.c %D%/algebraic/handover.c %D%/algebraic/levels.h \
  %D%/algebraic/method.c %D%/algebraic/vectors.c

# These are compiled once per precision.
plane_kernels = %D%/geometric/plane/kernels.h %D%/geometric/plane/precision.h \
  %D%/geometric/plane/rect.h %D%/geometric/plane/transfer_plain.c \
  %D%/geometric/plane/warp_strip.h %D%/geometric/plane/warp_transfer.h %D%/geometric/plane/waves.c
if NVPTX
plane_kernels += %D%/geometric/plane/pass_warp.c
endif
libplane_f64_a_SOURCES = $(plane_kernels)
libplane_f64_a_CFLAGS = $(AM_CFLAGS) $(STENCIL_CFLAGS) -DPRECISION=64
libplane_f32_a_SOURCES = $(plane_kernels)
libplane_f32_a_CFLAGS = $(AM_CFLAGS) $(STENCIL_CFLAGS) -DPRECISION=32

sweep_sources = %D%/jacobi/sweep.c %D%/geometric/plane/smoother.c
libsweeps_f64_a_SOURCES = $(sweep_sources)
libsweeps_f64_a_CFLAGS = $(AM_CFLAGS) $(STENCIL_CFLAGS) -DPRECISION=64
libsweeps_f32_a_SOURCES = $(sweep_sources)
libsweeps_f32_a_CFLAGS = $(AM_CFLAGS) $(STENCIL_CFLAGS) -DPRECISION=32
