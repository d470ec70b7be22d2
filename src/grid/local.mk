libferry_a_SOURCES += %D%/bands.c %D%/checkpoint.c %D%/division.c %D%/exchange.c %D%/field.c \
  %D%/field_files.c %D%/given_division.c %D%/grid.c %D%/grid.h %D%/halos.c %D%/kernels.c \
  %D%/overlap.c %D%/parse.c %D%/parts.c %D%/picture.c %D%/routes.c
libferry_a_SOURCES += %D%/coordinates.c %D%/exchange.h %D%/exchange_plan.c %D%/loopback.c \
  %D%/snapshot.c
