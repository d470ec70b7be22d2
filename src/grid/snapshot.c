/* A field at one step of a series. */
#include "grid.h"

#include "files/files.h"

bool ferry_fields_write_listed(const ferry_field_output *output, const char *collection, bool anew,
                               ferry_error *error) {
  if (!ferry_field_exists(output->fields[0], error))
    return false;
  const ferry_job *job = output->fields[0]->grid->job;
  bool lists = collection && ferry_job_rank(job) == 0;
  ferry_draft list = {0};
  if (lists && !error->status)
    ferry_collection_draft(&list, collection, output->path, output->when, anew, error);
  if (ferry_job_agree(job, error) && ferry_fields_write(output, error) && lists && output->path)
    ferry_draft_publish(&list, error);
  ferry_draft_discard(&list);
  return ferry_job_agree(job, error);
}

bool ferry_field_write_snapshot(const ferry_field *field, const char *path, int64_t step,
                                const char *collection, bool anew, ferry_error *error) {
  return ferry_fields_write_listed(
      &(ferry_field_output){&field, 1, path, {.has_step = true, .step = step}}, collection, anew,
      error);
}
