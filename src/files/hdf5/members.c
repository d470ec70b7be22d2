/* The names in a file, without their values. */
#include "datasets.h"

typedef struct {
  void (*visit)(void *context, const char *member);
  void *context;
} visitor;

bool ferry_hdf5_has(const char *path) {
  const char *name = ferry_dataset_of(path);
  ferry_hdf5_enter();
  hid_t container = ferry_hdf5_open(ferry_disk_path(path).text, H5P_DEFAULT);
  bool has = container < 0 || (name ? H5Lexists(container, name, H5P_DEFAULT) > 0
                                    : ferry_hdf5_has_arrays(container, H5P_DEFAULT));
  ferry_hdf5_release(container);
  ferry_hdf5_leave();
  return has;
}

static herr_t visit_link(hid_t group, const char *name, const H5L_info_t *link, void *context) {
  (void)group, (void)link;
  const visitor *v = context;
  v->visit(v->context, name);
  return 0;
}

void ferry_hdf5_list(const char *path, void (*visit)(void *context, const char *member),
                     void *context) {
  ferry_hdf5_enter();
  hid_t container = ferry_hdf5_open(ferry_disk_path(path).text, H5P_DEFAULT);
  H5Literate_by_name(container, ferry_dataset_of(path), H5_INDEX_NAME, H5_ITER_NATIVE, NULL,
                     visit_link, &(visitor){visit, context}, H5P_DEFAULT);
  ferry_hdf5_release(container);
  ferry_hdf5_leave();
}
