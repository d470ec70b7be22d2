# Builds ./loop against an installed Ferry. pkg-config must find it:
#
#   export PKG_CONFIG_PATH=PREFIX/lib/pkgconfig
#   make && make check        (without a GPU: make check ARGS='--device host')

FERRY_CC := $(shell pkg-config --variable=cc ferry)
ifeq ($(FERRY_CC)$(filter clean,$(MAKECMDGOALS)),)
$(error pkg-config cannot find Ferry. Set PKG_CONFIG_PATH to PREFIX/lib/pkgconfig)
endif

CC = $(FERRY_CC)
CFLAGS ?= -O3 -Wall
# More totals or arrays than a pipeline has room for are then an error, not a warning.
STRICT = -pedantic-errors -Wno-pedantic
MPIEXEC ?= $(shell pkg-config --variable=mpiexec ferry)

# loop.h is among Ferry's headers, and libferry-loop.a has the main().
FERRY_CFLAGS = $$(pkg-config --cflags ferry) -iquote $$(pkg-config --variable=includedir ferry)/ferry

loop: $(wildcard *.c *.h)
	$(CC) $(STRICT) $(CFLAGS) $(FERRY_CFLAGS) -o $@ $(filter %.c,$^) \
	  -lferry-loop $$(pkg-config --libs ferry) $(LDLIBS)

check: loop
	./loop $(ARGS)
	$(if $(MPIEXEC),$(MPIEXEC) -n 2 )./loop --n 1009 --slice-size 7 $(ARGS)

clean:
	rm -f loop

.PHONY: check clean
