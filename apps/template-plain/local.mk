# For a copy of this folder within Ferry's apps/: add `include apps/NAME/local.mk` to Makefile.am.
noinst_PROGRAMS += %D%/loop
%C%_loop_SOURCES = %D%/devices.c %D%/kernel.c %D%/kernel.h %D%/main.c
