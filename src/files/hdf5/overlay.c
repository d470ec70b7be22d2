/* A file driver that reads from a descriptor, and keeps what the library writes in memory. Adding a
 * dataset can so be tried without a copy of the file, and its few changes be written when and in
 * what order they are safe. */
#include "datasets.h"

#include "base/base.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  H5FD_t base;
  ferry_overlay *overlay;
  haddr_t allocated;
} driver_file;

static H5FD_t *open_file(const char *name, unsigned flags, hid_t access, haddr_t most) {
  (void)name, (void)flags, (void)most;
  ferry_overlay *const *overlay = H5Pget_driver_info(access);
  driver_file *file = overlay ? calloc(1, sizeof *file) : NULL;
  if (file)
    file->overlay = *overlay;
  return (H5FD_t *)file;
}

static herr_t close_file(H5FD_t *file) {
  free(file);
  return 0;
}

static haddr_t get_allocated(const H5FD_t *file, H5FD_mem_t kind) {
  (void)kind;
  return ((const driver_file *)file)->allocated;
}

static herr_t set_allocated(H5FD_t *file, H5FD_mem_t kind, haddr_t end) {
  (void)kind;
  ((driver_file *)file)->allocated = end;
  return 0;
}

static haddr_t get_length(const H5FD_t *file, H5FD_mem_t kind) {
  (void)kind;
  return (haddr_t)((const driver_file *)file)->overlay->new_bytes;
}

static herr_t truncate_file(H5FD_t *base, hid_t transfer, hbool_t closing) {
  (void)transfer, (void)closing;
  driver_file *file = (driver_file *)base;
  file->overlay->new_bytes = (int64_t)file->allocated;
  return 0;
}

static void copy_overlap(ferry_patch from, ferry_patch to) {
  int64_t begin = greater(from.offset, to.offset);
  int64_t end = lesser(from.offset + from.bytes, to.offset + to.bytes);
  if (begin < end)
    memcpy(to.contents + (begin - to.offset), from.contents + (begin - from.offset),
           (size_t)(end - begin));
}

static herr_t read_bytes(H5FD_t *file, H5FD_mem_t kind, hid_t transfer, haddr_t offset,
                         size_t bytes, void *to) {
  (void)kind, (void)transfer;
  const ferry_overlay *overlay = ((driver_file *)file)->overlay;
  ferry_patch wanted = {(int64_t)offset, (int64_t)bytes, memset(to, 0, bytes)};
  if (!ferry_read_at(overlay->descriptor, to,
                     clamped(overlay->old_bytes - wanted.offset, 0, wanted.bytes), wanted.offset))
    return -1;
  for (int k = 0; k < overlay->count; k++)
    copy_overlap(overlay->patches[k], wanted);
  return 0;
}

static herr_t write_bytes(H5FD_t *file, H5FD_mem_t kind, hid_t transfer, haddr_t offset,
                          size_t bytes, const void *from) {
  (void)kind, (void)transfer;
  ferry_overlay *overlay = ((driver_file *)file)->overlay;
  ferry_patch patch = {(int64_t)offset, (int64_t)bytes, (char *)from};
  overlay->new_bytes = greater(overlay->new_bytes, patch.offset + patch.bytes);
  bool is_covered = false;
  for (int k = 0; k < overlay->count; k++) {
    copy_overlap(patch, overlay->patches[k]);
    is_covered |=
        overlay->patches[k].offset == patch.offset && overlay->patches[k].bytes >= patch.bytes;
  }
  if (is_covered)
    return 0;
  ferry_patch *patches = reallocarray(overlay->patches, (size_t)overlay->count + 1, sizeof patch);
  overlay->patches = patches ? patches : overlay->patches;
  if (!patches || !(patch.contents = malloc(bytes)))
    return -1;
  memcpy(patch.contents, from, bytes);
  int place = overlay->count++;
  for (; place > 0 && patches[place - 1].offset > patch.offset; place--)
    patches[place] = patches[place - 1];
  patches[place] = patch;
  return 0;
}

hid_t ferry_overlay_access(ferry_overlay *overlay) {
  static const H5FD_class_t class = {
#ifdef H5FD_CLASS_VERSION
      .version = H5FD_CLASS_VERSION,
      .value = 487, /* of the range that is left for private use */
#endif
      .name = "ferry-overlay",
      .maxaddr = INT64_MAX,
      .fc_degree = H5F_CLOSE_STRONG,
      .fapl_size = sizeof(ferry_overlay *),
      .open = open_file,
      .close = close_file,
      .get_eoa = get_allocated,
      .set_eoa = set_allocated,
      .get_eof = get_length,
      .read = read_bytes,
      .write = write_bytes,
      .truncate = truncate_file,
      .fl_map = H5FD_FLMAP_DICHOTOMY};
  overlay->new_bytes = overlay->old_bytes;
  overlay->driver = H5FDregister(&class);
  hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  if (H5Pset_driver(access, overlay->driver, &overlay) >= 0)
    return access;
  ferry_hdf5_release(access);
  return H5I_INVALID_HID;
}

void ferry_overlay_free(ferry_overlay *overlay) {
  for (int k = 0; k < overlay->count; k++)
    free(overlay->patches[k].contents);
  free(overlay->patches);
  ferry_hdf5_enter();
  ferry_hdf5_release(overlay->driver);
  ferry_hdf5_leave();
}
