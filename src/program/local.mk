libferry_a_SOURCES += %D%/ancestors.c %D%/command.c %D%/finalize.c %D%/launcher.c \
  %D%/option_help.c %D%/option_parser.c %D%/program.h %D%/progress.c %D%/report.c \
  %D%/report_csv.c %D%/report_formats.h %D%/report_table.c %D%/signals.c %D%/start.c %D%/stop.c
