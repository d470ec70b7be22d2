bin_PROGRAMS += ferry-stream
ferry_stream_SOURCES = %D%/main.c
ferry_stream_LDADD = libmeasure.a $(stream_kernels) $(LDADD)
