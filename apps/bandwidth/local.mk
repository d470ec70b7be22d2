bin_PROGRAMS += ferry-bandwidth
ferry_bandwidth_SOURCES = %D%/bandwidth.h %D%/devices.c %D%/host.c %D%/main.c %D%/ranks.c \
  %D%/streams.c
ferry_bandwidth_LDADD = libcommon.a $(LDADD)
