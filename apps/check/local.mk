bin_PROGRAMS += ferry-check
ferry_check_SOURCES = %D%/check.h %D%/heartbeat.c %D%/main.c %D%/output.c %D%/placement.c \
  %D%/probe.c %D%/timeout_report.c %D%/watchdog.c
ferry_check_LDADD = libjudge.a libcommon.a $(stream_kernels) $(product_kernels) $(LDADD)

# The part that needs no devices, and is tested on recorded figures.
noinst_LIBRARIES += libjudge.a
libjudge_a_SOURCES = %D%/baseline.c %D%/figure.c %D%/judge.h %D%/judge_setup.c %D%/judge_speed.c \
  %D%/verdict.c
