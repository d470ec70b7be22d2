/* Copies an array file through the library, each rank a part, converting it on the way. */
#include "base/base.h"
#include "ferry/array_file.h"
#include "ferry/report.h"
#include "files/files.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const char *input, *output, *note, *box, *also;
  int type, split, term;
  int64_t gap, first_row, failing_rank, files;
} settings;

static void copy_block(const ferry_job *job, const settings *s, const ferry_array_file *in,
                       const ferry_array_file *out, ferry_error *error) {
  ferry_block block = {{s->first_row, ferry_array_rows(in) - s->first_row},
                       {0, ferry_array_columns(in)}};
  ferry_range *divided = s->split ? &block.columns : &block.rows;
  *divided =
      ferry_chunk(ferry_chunks_of_count(*divided, ferry_job_ranks(job)), ferry_job_rank(job));
  block.pitch = block.columns.size + s->gap;

  ferry_type type = (ferry_type)s->type;
  void *values =
      ferry_allocate(block.rows.size * block.pitch, (size_t)ferry_element_of(type).size, error);
  if (values && ferry_array_read(in, block, type, values, error))
    ferry_array_write(out, block, values, error);
  free(values);
}

/* The ranks take the boxes in turns. */
static void copy_boxes(const ferry_job *job, const settings *s, const ferry_array_file *in,
                       const ferry_array_file *out, ferry_error *error) {
  const ferry_shape *shape = ferry_array_shape(in);
  ferry_type type = (ferry_type)s->type;
  int64_t sides[FERRY_MOST_AXES], boxes = 1, most = 1;
  if (ferry_parse_list(s->box, 'x', 1, sides, FERRY_MOST_AXES) < shape->axes) {
    ferry_error_set(error, FERRY_BAD_INPUT, "--box needs a side for each axis.");
    return;
  }
  for (int axis = 0; axis < shape->axes; axis++) {
    boxes *= groups_of(shape->size[axis], sides[axis]);
    most *= sides[axis];
  }
  void *values = ferry_allocate(most, (size_t)ferry_element_of(type).size, error);
  for (int64_t k = ferry_job_rank(job); k < boxes && !error->status; k += ferry_job_ranks(job)) {
    ferry_range box[FERRY_MOST_AXES];
    for (int64_t axis = shape->axes - 1, rest = k; axis >= 0; axis--) {
      int64_t count = groups_of(shape->size[axis], sides[axis]), begin = rest % count * sides[axis];
      box[axis] = (ferry_range){begin, lesser(sides[axis], shape->size[axis] - begin)};
      rest /= count;
    }
    if (ferry_array_read_box(in, box, type, values, error))
      ferry_array_write_box(out, box, values, error);
  }
  free(values);
}

static void copy(const ferry_job *job, const settings *s, ferry_array_file *in,
                 ferry_error *error) {
  ferry_array_file *out =
      ferry_array_create(job, s->output, (ferry_type)s->type, ferry_array_shape(in), error);
  if (!out)
    return;
  if (s->also)
    ferry_array_close(
        ferry_array_create(job, s->also, (ferry_type)s->type, ferry_array_shape(in), error));
  (s->box ? copy_boxes : copy_block)(job, s, in, out, error);
  if (s->failing_rank == ferry_job_rank(job))
    ferry_error_set(error, FERRY_CANNOT_RUN, "planted failure");
  ferry_array_commit(out, error);
  ferry_array_close(out);
}

static void open_and_copy(const ferry_job *job, const settings *s, ferry_error *error) {
  ferry_array_file *in = ferry_array_open(s->input, error);
  if (ferry_job_agree(job, error) && in)
    copy(job, s, in, error);
  ferry_array_close(in);
}

/* A file that is refused gets the message in place of its copy. */
static void copy_many(const ferry_job *job, const settings *s) {
  for (int64_t k = 0; k < s->files; k++) {
    ferry_name input = ferry_name_at(s->input, k), output = ferry_name_at(s->output, k);
    settings one = *s;
    one.input = input.text;
    one.output = output.text;
    ferry_error error = {0};
    open_and_copy(job, &one, &error);
    FILE *message = error.status && ferry_job_rank(job) == 0 ? fopen(output.text, "w") : NULL;
    if (message) {
      fprintf(message, "exit %d: %s", error.status, error.message);
      fclose(message);
    }
  }
}

static void pass_over(int number) {
  (void)number;
}

static void catch_term(void) {
  sigaction(SIGTERM, &(struct sigaction){.sa_handler = pass_over}, NULL);
}

int main(int argc, char **argv) {
  settings s = {.failing_rank = -1};
  const ferry_option options[] = {
      {"INPUT", "FILE", "to read", .text = &s.input},
      {"OUTPUT", "FILE", "to write", .text = &s.output},
      {"--type", "f8|f4|i8|i4|i2|i1|u8|u4|u2|u1", "of the output", .choice = &s.type},
      {"--split", "rows|columns", "among the ranks", .choice = &s.split},
      {"--box", "AxBxC", "copy in boxes of this shape instead", .text = &s.box},
      {"--files", "N", "copy so many, whose names have %d for their numbers", .count = &s.files},
      {"--gap", "N", "between rows in memory", .count = &s.gap},
      {"--n", "N", "the first row to copy", .count = &s.first_row},
      {"--fail", "RANK", "which fails after writing", .count = &s.failing_rank},
      {"--also", "FILE", "to create and discard while OUTPUT is open", .text = &s.also},
      {"--term", "default|ferry|before|after", "who catches TERM, and when; it must come last",
       .choice = &s.term},
      {"--note", "TEXT", "for the report", .text = &s.note},
      {0}};
  ferry_program program = {"array-copy", "Copies an array.", NULL, options};
  program.catches_signals = strcmp(argv[argc - 1], "ferry") == 0;
  if (strcmp(argv[argc - 1], "before") == 0)
    catch_term();
  ferry_job *job;
  ferry_error error = {0};
  if (ferry_job_start(&job, &program, argc, argv, &error)) {
    if (strcmp(argv[argc - 1], "after") == 0)
      catch_term();
    if (s.files)
      copy_many(job, &s);
    else
      open_and_copy(job, &s, &error);
    if (!error.status) {
      ferry_report *report = ferry_report_create(job);
      ferry_report_row(report, "copy");
      ferry_report_text(report, "note", s.note);
      ferry_report_finish(report, &error);
    }
  }
  return ferry_job_finish(job, &error);
}
