libferry_a_SOURCES += %D%/allocate.c %D%/base.h %D%/chunks.c %D%/error.c %D%/hash.h %D%/numbers.c \
  %D%/real.h %D%/redirect.c %D%/redirect.h %D%/threads.c %D%/timer.c
