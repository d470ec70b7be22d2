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
MPIEXEC ?= $(shell pkg-config --variable=mpiexec ferry)
FERRY_CFLAGS = $$(pkg-config --cflags ferry) $$(pkg-config --variable=stencil_cflags ferry)
# By this checksum of your code, a restart notices an edit.
SOURCE_SUM = $$($$(pkg-config --variable=source_sum ferry) $< "$$(pkg-config --cflags ferry)" $(CC) $(CFLAGS))

EXAMPLES = $(basename $(wildcard examples/*.c))

all: stencil

# libferry-stencil.a has the main(), unless your file has one.
stencil $(EXAMPLES): %: %.c $(wildcard *.h)
	$(CC) $(CFLAGS) $(FERRY_CFLAGS) -DSTENCIL_SOURCE_SUM=$(SOURCE_SUM) -o $@ $< \
	  -lferry-stencil $$(pkg-config --libs ferry) -lm $(LDLIBS)

# Runs so small that every point of every step is compared with the plain loop on the CPU.
SIDES = dirichlet neumann symmetric periodic
check: stencil
	@for sides in $(SIDES); do for launcher in '' $(if $(MPIEXEC),'$(MPIEXEC) -n 2 '); do \
	  echo "$${launcher}./stencil --size 45 --steps 30 --bc $$sides $(ARGS)"; \
	  $${launcher}./stencil --size 45 --steps 30 --bc $$sides $(ARGS) >/dev/null || exit; \
	done; done
	@echo 'All runs agree with the CPU.'

clean:
	rm -f stencil $(EXAMPLES)

.PHONY: all check clean
