# Builds ./stencil against an installed Ferry. pkg-config must find it:
#
#   export PKG_CONFIG_PATH=PREFIX/lib/pkgconfig
#   make && make check        (without a GPU: make check ARGS='--device host')
#   make examples/wave        (or copy an example over stencil.c)

FERRY_CC := $(shell pkg-config --variable=cc ferry)
ifeq ($(FERRY_CC)$(filter clean,$(MAKECMDGOALS)),)
$(error pkg-config cannot find Ferry. Set PKG_CONFIG_PATH to PREFIX/lib/pkgconfig)
endif

CC = $(FERRY_CC)
CFLAGS ?= -O3 -Wall
COMPILE = $(CC) $(CFLAGS) $$(pkg-config --cflags ferry) $$(pkg-config --variable=stencil_cflags ferry)
MPIEXEC ?= $(shell pkg-config --variable=mpiexec ferry)

HEADERS = $(wildcard *.h)
OBJECTS = checkpoint.o inputs.o main.o options.o outputs.o series.o summary.o time_loop.o
EXAMPLES = $(basename $(wildcard examples/*.c))

all: stencil

stencil $(EXAMPLES): %: %.c program.a $(HEADERS)
	$(COMPILE) -o $@ $< program.a $$(pkg-config --libs ferry) -lm $(LDLIBS)

# From an archive, the linker takes nothing if stencil.c has a main() of its own.
program.a: $(OBJECTS)
	$(AR) rcs $@ $^

%.o: %.c program.h
	$(COMPILE) -c -o $@ $<

# Runs so small that every point of every step is compared with the plain loop on the CPU.
SIDES = dirichlet neumann symmetric periodic
check: stencil
	@for sides in $(SIDES); do for launcher in '' $(if $(MPIEXEC),'$(MPIEXEC) -n 2 '); do \
	  echo "$${launcher}./stencil --size 45 --steps 30 --bc $$sides $(ARGS)"; \
	  $${launcher}./stencil --size 45 --steps 30 --bc $$sides $(ARGS) >/dev/null || exit; \
	done; done
	@echo 'All runs agree with the CPU.'

clean:
	rm -f stencil $(EXAMPLES) program.a $(OBJECTS)

.PHONY: all check clean
