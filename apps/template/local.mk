# For a copy of this folder within Ferry's apps/: add `include apps/NAME/local.mk` to Makefile.am.
noinst_PROGRAMS += %D%/loop
%C%_loop_SOURCES = %D%/arrays.c %D%/arrays.h %D%/kernel.c %D%/loop.h %D%/main.c
%C%_loop_CFLAGS = $(AM_CFLAGS) -pedantic-errors -Wno-pedantic
