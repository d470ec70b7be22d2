# For a copy of this folder within Ferry's apps/: add `include apps/NAME/local.mk` to Makefile.am.
noinst_PROGRAMS += %D%/stencil
%C%_stencil_SOURCES = %D%/stencil.c
%C%_stencil_CPPFLAGS = $(stencil_cppflags)
%C%_stencil_CFLAGS = $(stencil_cflags)
%C%_stencil_LDADD = $(stencil_libs)
