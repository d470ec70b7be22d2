libferry_a_SOURCES += %D%/assignment.c %D%/collectives.c %D%/cores.c %D%/create.c %D%/discovery.c \
  %D%/job.c %D%/job.h %D%/mailboxes.c %D%/mailboxes.h %D%/queues.c \
  %D%/meanwhile.c %D%/memory.c %D%/messages.c %D%/placement.c %D%/state.h
