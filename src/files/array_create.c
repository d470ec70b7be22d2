/* Every rank writes its own part of one draft, and rank 0 publishes it once all have flushed. */
#include "state.h"

#include "job/job.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

/* The job's outputs that are neither committed nor closed. */
typedef LIST_HEAD(output_list, ferry_array_file) output_list;

static void release_outputs(void *outputs) {
  for (ferry_array_file *file = LIST_FIRST((output_list *)outputs); file;
       file = LIST_NEXT(file, open_outputs))
    file->open_outputs.le_prev = NULL;
}

static const ferry_attachment_kind open_outputs = {sizeof(output_list), release_outputs};

static bool claim_path(ferry_array_file *file, ferry_error *error) {
  output_list *outputs = ferry_job_attach(file->job, &open_outputs, error);
  if (!outputs)
    return false;
  for (const ferry_array_file *other = LIST_FIRST(outputs); other;
       other = LIST_NEXT(other, open_outputs))
    if (ferry_is_same_array(file->path, other->path))
      return ferry_fail(error, FERRY_BAD_INPUT,
                        "two arrays would be written to %s, which %s names too.", other->path,
                        file->path);
  LIST_INSERT_HEAD(outputs, file, open_outputs);
  return true;
}

static void start_npy_draft(ferry_array_file *file, ferry_error *error) {
  const ferry_format *format = ferry_format_to_replace(file->path);
  if (!format->is_replaceable) {
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "cannot write %s: it is %s, which a .npy file would replace. Name another "
                    "file%s, or remove this one.",
                    file->path, format->name,
                    format->is_hdf5 && !format->is_matlab
                        ? " (for an array, a dataset as FILE:/u will do)"
                        : "");
    return;
  }
  char header[FERRY_NPY_HEADER_ROOM];
  ferry_layout stored = {file->layout.element, file->view.stored};
  ferry_npy_format_header(&stored, header);
  int64_t header_bytes = file->layout.data_offset = stored.data_offset;
  file->descriptor =
      ferry_draft_create(&file->draft, file->path, header_bytes + file->data_bytes, error);
  if (file->descriptor >= 0 && !ferry_write_at(file->descriptor, header, header_bytes, 0))
    ferry_write_failed(file->path, error);
}

/* Linux's NFS client may widen a write to its whole page, and so undo another node's write to that
 * page. It never widens a synchronous one (nfs_can_extend_write). */
static int flags_for_sharing(const ferry_job *job, const char *path) {
  struct statfs disk;
  return ferry_job_ranks(job) > 1 && statfs(path, &disk) == 0 && disk.f_type == NFS_SUPER_MAGIC
             ? O_DSYNC
             : 0;
}

static void start_draft(ferry_array_file *file, ferry_error *error) {
  if (!ferry_check_output_name(file, error) || !claim_path(file, error))
    return;
  if (file->dataset_name)
    ferry_insert_start(file, error);
  else if (ferry_names_vtk_image(file->path))
    ferry_vtk_start_draft(file, error);
  else
    start_npy_draft(file, error);
  if (!error->status && file->descriptor >= 0 &&
      flags_for_sharing(file->job, file->draft.draft_path)) {
    ferry_draft_close(file->descriptor, file->path, error); /* before another rank writes */
    file->descriptor = -1;
  }
}

/* Each rank watches the draft, since a launcher kills the others when one ends on a signal. */
static void join_draft(ferry_array_file *file, ferry_error *error) {
  char *path = ferry_job_rank(file->job) == 0 ? file->draft.draft_path : file->joined_draft;
  ferry_broadcast(file->job, path, PATH_MAX, 0);
  ferry_broadcast(file->job, &file->layout.data_offset, sizeof file->layout.data_offset, 0);
  ferry_broadcast(file->job, &file->draft_is_bare, sizeof file->draft_is_bare, 0);
  if (path == file->joined_draft)
    ferry_watch_draft(path);
  if (file->descriptor < 0)
    file->descriptor = open(path, O_WRONLY | O_CLOEXEC | flags_for_sharing(file->job, path));
  if (file->descriptor < 0)
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "rank %d cannot write %s: %s. Choose a folder that all nodes share.",
                    ferry_job_rank(file->job), file->path, strerror(errno));
}

static void take_labels(ferry_array_file *file, const ferry_labels *labels) {
  file->is_field = labels != NULL;
  if (labels)
    file->labels = *labels;
  if (!file->labels.name)
    file->labels.name = "u";
  file->name_is_default =
      file->dataset_name ? file->is_record && !*file->dataset_name : ferry_names_netcdf(file->path);
  if (file->name_is_default)
    file->dataset_name = file->labels.name;
}

ferry_array_file *ferry_array_create_labelled(const ferry_job *job, const char *path,
                                              ferry_type type, const ferry_shape *shape,
                                              const ferry_labels *labels, ferry_error *error) {
  ferry_array_file *file = ferry_array_new(path, error);
  if (type > FERRY_U8 || shape->axes < 0 || shape->axes > FERRY_MOST_AXES)
    ferry_error_set(error, FERRY_BAD_INPUT, "cannot write %s: no such type or shape.", path);
  if (file && !error->status) {
    file->job = job;
    file->type = type;
    take_labels(file, labels);
    file->layout = (ferry_layout){.element = ferry_element_of(type), .shape = *shape};
    ferry_view_begin(file);
    if (file->labels.like && !ferry_names_vtk_image(path))
      ferry_store_like(file, file->labels.like);
    if (ferry_array_measure(file, error) && ferry_job_rank(job) == 0)
      start_draft(file, error);
  }
  if (ferry_job_agree(job, error) && file) {
    join_draft(file, error);
    if (ferry_job_agree(job, error))
      return file;
  }
  ferry_array_close(file);
  return NULL;
}

ferry_array_file *ferry_array_create(const ferry_job *job, const char *path, ferry_type type,
                                     const ferry_shape *shape, ferry_error *error) {
  return ferry_array_create_labelled(job, path, type, shape, NULL, error);
}

bool ferry_array_check_writable(const ferry_job *job, const char *path, ferry_type type,
                                const ferry_shape *shape, ferry_error *error) {
  ferry_array_close(ferry_array_create(job, path, type, shape, error));
  return error->status == FERRY_OK;
}

bool ferry_array_write_trailer(const ferry_array_file *file, const void *from, int64_t bytes,
                               ferry_error *error) {
  if (file->dataset_name)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "cannot write %s: a checkpoint is a file of its own, not a dataset.",
                      file->path);
  return ferry_write_at(file->descriptor, from, bytes, ferry_array_end(file)) ||
         ferry_write_failed(file->path, error);
}

static void flush_draft(void *context, ferry_error *error) {
  ferry_array_file *file = context;
  if (!file->draft_is_bare)
    ferry_draft_close(file->descriptor, file->path, error);
  else if (close(file->descriptor) != 0) /* its values are flushed where they go */
    ferry_write_failed(file->path, error);
  file->descriptor = -1;
}

static void publish_draft(void *context, ferry_error *error) {
  ferry_array_file *file = context;
  if (ferry_job_rank(file->job) != 0)
    return;
  if (file->dataset_name)
    ferry_insert_publish(file, error);
  else
    ferry_draft_publish(&file->draft, error);
}

bool ferry_array_commit(ferry_array_file *file, ferry_error *error) {
  if (!file->job)
    return ferry_fail(error, FERRY_BAD_INPUT, "%s was opened for reading.", file->path);
  ferry_job_do_slow_work(file->job, flush_draft, file, error);
  if (ferry_job_agree(file->job, error))
    ferry_job_do_slow_work(file->job, publish_draft, file, error);
  ferry_job_agree(file->job, error);
  ferry_array_end_draft(file);
  return !error->status;
}
