# Builds each .c file here into a program, against an installed Ferry. pkg-config must find it:
#
#   export PKG_CONFIG_PATH=PREFIX/lib/pkgconfig
#   make && make check        (without a GPU: make check ARGS='--device host')

FERRY_CC := $(shell pkg-config --variable=cc ferry)
ifeq ($(FERRY_CC)$(filter clean,$(MAKECMDGOALS)),)
$(error pkg-config cannot find Ferry. Set PKG_CONFIG_PATH to PREFIX/lib/pkgconfig)
endif

CC = $(FERRY_CC)
CFLAGS ?= -O3 -Wall
MPIEXEC ?= $(shell pkg-config --variable=mpiexec ferry)

PROGRAMS = $(basename $(wildcard *.c))

all: $(PROGRAMS)

$(PROGRAMS): %: %.c $(wildcard *.h)
	$(CC) $(CFLAGS) $$(pkg-config --cflags ferry) -o $@ $< $$(pkg-config --libs ferry) -lm $(LDLIBS)

# Coarse grids, for speed.
LAUNCH = $(if $(MPIEXEC),$(MPIEXEC) -n 2)
check: capacitor cavity diffusion
	$(LAUNCH) ./capacitor --n 128 --within 0.01 $(ARGS)
	$(LAUNCH) ./diffusion --n 16 --steps 10 --within 0.01 $(ARGS)
	./cavity --n 24 --time 10 --tolerance 1e-3 --within 0.02 $(ARGS)
	@echo 'All runs agree with the known values.'

clean:
	rm -f $(PROGRAMS)

.PHONY: all check clean
