# For a copy of this folder within Ferry's apps/: add `include apps/NAME/local.mk` to Makefile.am.
noinst_PROGRAMS += %D%/loop
%C%_loop_SOURCES = %D%/kernel.c
%C%_loop_CPPFLAGS = $(loop_cppflags)
%C%_loop_CFLAGS = $(AM_CFLAGS) -pedantic-errors -Wno-pedantic
%C%_loop_LDADD = $(loop_libs)
