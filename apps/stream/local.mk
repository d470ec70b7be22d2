bin_PROGRAMS += ferry-stream
ferry_stream_SOURCES = %D%/main.c
ferry_stream_LDADD = libcommon.a $(stream_kernels) $(LDADD)
