/* A field at one step of a series. */
#include "grid.h"

#include "files/files.h"

bool ferry_field_write_snapshot(const ferry_field *field, const char *path, int64_t step,
                                const char *collection, bool anew, ferry_error *error) {
  if (!ferry_field_exists(field, error))
    return false;
  const ferry_job *job = field->grid->job;
  bool lists = collection && ferry_job_rank(job) == 0;
  ferry_draft list = {0};
  if (lists && !error->status)
    ferry_collection_draft(&list, collection, path, step, anew, error);
  if (ferry_job_agree(job, error) && path &&
      ferry_field_write_at(field, path, &step, NULL, NULL, error) && lists)
    ferry_draft_publish(&list, error);
  ferry_draft_discard(&list);
  return ferry_job_agree(job, error);
}
