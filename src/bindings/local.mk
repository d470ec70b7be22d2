libferry_a_SOURCES += %D%/job.c
