bin_PROGRAMS += ferry-matmul
ferry_matmul_SOURCES = %D%/files.c %D%/files.h %D%/main.c
ferry_matmul_LDADD = libcommon.a $(product_kernels) $(LDADD)
