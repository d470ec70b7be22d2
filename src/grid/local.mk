libferry_a_SOURCES += %D%/aside.c %D%/bands.c %D%/boxes.h %D%/checkpoint.c %D%/coordinates.c \
  %D%/decomposition.c \
  %D%/exchange.c %D%/exchange.h %D%/exchange_mailboxes.c %D%/exchange_plan.c \
  %D%/paths.c %D%/field.c %D%/field_files.c \
  %D%/given_decomposition.c %D%/grid.c %D%/grid.h %D%/halos.c %D%/kernels.c %D%/loopback.c \
  %D%/overlap.c %D%/parse.c %D%/parts.c %D%/picture.c %D%/pieces.c %D%/routes.c %D%/snapshot.c
