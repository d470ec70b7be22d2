/* Every rank writes its own part of one draft, and rank 0 publishes it once all have flushed. */
#include "state.h"

#include "job/job.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <strings.h>

static bool check_extension(const char *path, ferry_error *error) {
  static const char *const others[] = {".csv", ".json", ".mat", ".nc", ".npz",
                                       ".png", ".tsv",  ".txt", ".vtk"};
  const char *extension = strrchr(path, '.');
  if (ferry_dataset_of(path))
    return true;
  if (extension && (strcasecmp(extension, ".h5") == 0 || strcasecmp(extension, ".hdf5") == 0))
    return ferry_fail(error, FERRY_BAD_INPUT, "cannot write %s: name a dataset too, as in %s:/u.",
                      path, path);
  for (size_t k = 0; extension && k < sizeof others / sizeof *others; k++)
    if (strcasecmp(extension, others[k]) == 0)
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "cannot write %s: arrays are written as .npy, not %s. Name a .npy file, "
                        "and convert what numpy.load gives.",
                        path, others[k]);
  return true;
}

static void start_draft(ferry_array_file *file, const char *header, ferry_error *error) {
  if (ferry_dataset_of(file->path)) {
    ferry_hdf5_start_draft(file, error);
    return;
  }
  int64_t header_bytes = file->layout.data_offset;
  file->descriptor =
      ferry_draft_create(&file->draft, file->path, header_bytes + file->data_bytes, error);
  if (file->descriptor >= 0 && !ferry_write_at(file->descriptor, header, header_bytes, 0))
    ferry_write_failed(file->path, error);
}

static void join_draft(ferry_array_file *file, ferry_error *error) {
  char draft_path[PATH_MAX];
  memcpy(draft_path, file->draft.draft_path, sizeof draft_path);
  ferry_broadcast(file->job, draft_path, sizeof draft_path, 0);
  ferry_broadcast(file->job, &file->layout.data_offset, sizeof file->layout.data_offset, 0);
  if (file->descriptor < 0)
    file->descriptor = open(draft_path, O_WRONLY | O_CLOEXEC);
  if (file->descriptor < 0)
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "rank %d cannot write %s: %s. Choose a folder that all nodes share.",
                    ferry_job_rank(file->job), file->path, strerror(errno));
}

ferry_array_file *ferry_array_create(const ferry_job *job, const char *path, ferry_type type,
                                     const ferry_shape *shape, ferry_error *error) {
  ferry_array_file *file = ferry_array_new(path, error);
  if (type > FERRY_U8 || shape->axes < 0 || shape->axes > FERRY_MOST_AXES)
    ferry_error_set(error, FERRY_BAD_INPUT, "cannot write %s: no such type or shape.", path);
  if (file && !error->status) {
    char header[FERRY_NPY_HEADER_ROOM];
    file->job = job;
    file->type = type;
    file->layout = (ferry_layout){.element = ferry_element_of(type), .shape = *shape};
    ferry_npy_format_header(&file->layout, header);
    if (check_extension(path, error) && ferry_array_measure(file, error) &&
        ferry_job_rank(job) == 0)
      start_draft(file, header, error);
  }
  if (ferry_job_agree(job, error) && file) {
    join_draft(file, error);
    if (ferry_job_agree(job, error))
      return file;
  }
  ferry_array_close(file);
  return NULL;
}

bool ferry_array_check_writable(const ferry_job *job, const char *path, ferry_type type,
                                const ferry_shape *shape, ferry_error *error) {
  ferry_array_close(ferry_array_create(job, path, type, shape, error));
  return error->status == FERRY_OK;
}

bool ferry_array_write_trailer(const ferry_array_file *file, const void *from, int64_t bytes,
                               ferry_error *error) {
  return ferry_write_at(file->descriptor, from, bytes,
                        file->layout.data_offset + file->data_bytes) ||
         ferry_write_failed(file->path, error);
}

bool ferry_array_commit(ferry_array_file *file, ferry_error *error) {
  if (!file->job)
    return ferry_fail(error, FERRY_BAD_INPUT, "%s was opened for reading.", file->path);
  ferry_draft_close(file->descriptor, file->path, error);
  file->descriptor = -1;
  if (!ferry_job_agree(file->job, error))
    return false;
  if (ferry_job_rank(file->job) == 0 &&
      (!ferry_dataset_of(file->path) || ferry_hdf5_refresh_draft(file, error)))
    ferry_draft_publish(&file->draft, error);
  return ferry_job_agree(file->job, error);
}
