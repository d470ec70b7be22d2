/* The names in a file, without their values. */
#include "datasets.h"

#include <fcntl.h>

typedef struct {
  const char *name;
  bool exists;
  void (*visit)(void *context, const char *member);
  void *context;
} question;

static void ask(const char *path, ferry_hdf5_looker *look, question *q) {
  ferry_error ignored = {0};
  ferry_array_file *file = ferry_array_new(path, &ignored);
  if (file && (file->descriptor = open(file->disk_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) >= 0) {
    q->name = file->dataset_name;
    ferry_hdf5_look(file, look, q, &ignored);
  }
  ferry_array_close(file);
}

static bool find(void *context, hid_t container, hid_t access, ferry_error *error) {
  question *q = context;
  q->exists = q->name ? H5Lexists(container, q->name, access) > 0
                      : ferry_hdf5_has_arrays(container, access);
  return !error->status;
}

bool ferry_hdf5_has(const char *path) {
  question q = {.exists = true};
  ask(path, find, &q);
  return q.exists;
}

static herr_t visit_link(hid_t group, const char *name, const H5L_info_t *link, void *context) {
  (void)group, (void)link;
  const question *q = context;
  q->visit(q->context, name);
  return 0;
}

static bool list(void *context, hid_t container, hid_t access, ferry_error *error) {
  const question *q = context;
  H5Literate_by_name(container, q->name, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, visit_link, context,
                     access);
  return !error->status;
}

void ferry_hdf5_list(const char *path, void (*visit)(void *context, const char *member),
                     void *context) {
  ask(path, list, &(question){.visit = visit, .context = context});
}
