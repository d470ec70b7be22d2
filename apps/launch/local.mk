bin_PROGRAMS += ferry-launch
ferry_launch_SOURCES = %D%/chain.c %D%/first.c %D%/index.c %D%/latency.c %D%/launch.h %D%/main.c \
  %D%/sweep.c
ferry_launch_LDADD = libcommon.a $(LDADD)
