bin_PROGRAMS += ferry-check
ferry_check_SOURCES = %D%/main.c %D%/last_word.c %D%/last_word.h %D%/output.c %D%/output.h \
  %D%/probe.c %D%/probe.h %D%/roll_call.c %D%/roll_call.h %D%/seats.c \
  %D%/watchdog.c %D%/watchdog.h
ferry_check_LDADD = libjudge.a libcommon.a $(stream_kernels) $(product_kernels) $(LDADD)

# The part that needs no devices, and is tested on recorded figures.
noinst_LIBRARIES += libjudge.a
libjudge_a_SOURCES = %D%/baseline.c %D%/baseline.h %D%/figure.c %D%/figure.h %D%/judge_setup.c \
  %D%/judge_speed.c %D%/judge.h %D%/seats.h %D%/verdict.c %D%/verdict.h
