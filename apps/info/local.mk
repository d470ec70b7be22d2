bin_PROGRAMS += ferry-info
ferry_info_SOURCES = %D%/main.c %D%/rows.c %D%/rows.h
ferry_info_LDADD = libcommon.a $(LDADD)
