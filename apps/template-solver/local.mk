# The solver's examples: installed as sources, and built for the tests.
template_solverdir = $(pkgdatadir)/template-solver
dist_template_solver_DATA = %D%/Makefile %D%/capacitor.c %D%/cavity.c %D%/diffusion.c

solver_examples = %D%/capacitor %D%/cavity %D%/diffusion
solver-examples: $(solver_examples)
.PHONY: solver-examples

# As users do, they link the shared library: the solver's archives take minutes to link for a GPU.
shared_libs = libferry.so.1 $(FERRY_LIBS)
shared_flags = $(AM_LDFLAGS) -Wl,-rpath,'$(abs_top_builddir)'

%C%_capacitor_SOURCES = %D%/capacitor.c
%C%_capacitor_LDADD = $(shared_libs)
%C%_capacitor_LDFLAGS = $(shared_flags)

%C%_cavity_SOURCES = %D%/cavity.c
%C%_cavity_LDADD = $(shared_libs)
%C%_cavity_LDFLAGS = $(shared_flags)

%C%_diffusion_SOURCES = %D%/diffusion.c
%C%_diffusion_LDADD = $(shared_libs)
%C%_diffusion_LDFLAGS = $(shared_flags)
