/* Opening a stack, and reading a box of it through a cache of decoded blocks. */
#include "stack.h"

#include "base/base.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The handlers belong to this one file, so a program's own use of libtiff is not disturbed. */
__attribute__((format(printf, 4, 0))) static int
keep_error(TIFF *library, void *context, const char *module, const char *format, va_list values) {
  (void)library, (void)module;
  tiff_stack *stack = context;
  if (!stack->complaint[0])
    vsnprintf(stack->complaint, sizeof stack->complaint, format, values);
  return 1;
}

/* Unknown tags do no harm. But JPEG's, fax's and PackBits' decoders only warn of damaged values. */
__attribute__((format(printf, 4, 0))) static int
keep_warning(TIFF *library, void *context, const char *module, const char *format, va_list values) {
  const tiff_stack *stack = context;
  bool is_damage = stack->is_decoding && !(module && strstr(module, "PreDecode"));
  return is_damage ? keep_error(library, context, module, format, values) : 1;
}

static TIFF *open_library(const ferry_array_file *file, tiff_stack *stack) {
  TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
  if (!options)
    return NULL;
  TIFFOpenOptionsSetErrorHandlerExtR(options, keep_error, stack);
  TIFFOpenOptionsSetWarningHandlerExtR(options, keep_warning, stack);
  int descriptor = fcntl(file->descriptor, F_DUPFD_CLOEXEC, 0);
  /* Without mmap, which ends the process if the file shrinks. */
  TIFF *library = descriptor < 0 ? NULL : TIFFFdOpenExt(descriptor, file->path, "rm", options);
  if (!library && descriptor >= 0)
    close(descriptor);
  TIFFOpenOptionsFree(options);
  return library;
}

/* Above 4 GiB, ImageJ writes one directory, and the plain values of all planes in a row. */
static bool take_planes_in_a_row(ferry_array_file *file, const tiff_stack *stack, double planes,
                                 ferry_error *error) {
  TIFF *library = stack->library;
  uint16_t compression = 0;
  TIFFGetFieldDefaulted(library, TIFFTAG_COMPRESSION, &compression);
  int64_t start = (int64_t)TIFFGetStrileOffset(library, 0);
  double bytes = planes * (double)stack->height * (double)stack->pages[0].row_bytes;
  if (stack->page_count > 1 || compression != COMPRESSION_NONE || TIFFIsTiled(library) ||
      stack->element.kind == 'b' || bytes > (double)(file->status.st_size - start))
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "%s is truncated: its description promises %.0f pages, and it has %" PRId64
                      ". Copy it again, or save the whole stack in one file.",
                      file->path, planes, stack->page_count);
  file->layout.shape.size[0] = (int64_t)planes;
  file->layout.element.swapped = TIFFIsByteSwapped(library) && stack->element.size > 1;
  file->layout.data_offset = start;
  file->is_plain = true;
  return true;
}

static bool open_stack(ferry_array_file *file, ferry_error *error) {
  tiff_stack *stack = file->contents = ferry_allocate(1, sizeof *stack, error);
  double planes;
  if (!stack)
    return false;
  if (!(stack->library = open_library(file, stack)))
    return ferry_tiff_damaged(file, 0, error);
  if (!ferry_tiff_list_pages(file, stack, error))
    return false;
  if (!TIFFSetSubDirectory(stack->library, stack->pages[0].offset))
    return ferry_tiff_damaged(file, 0, error);
  file->layout =
      (ferry_layout){stack->element, {3, {stack->page_count, stack->height, stack->width}}};
  if (!ferry_tiff_promised_planes(file, stack, &planes, error) ||
      (planes > (double)stack->page_count && !take_planes_in_a_row(file, stack, planes, error)))
    return false;
  ferry_tiff_find_voxel(stack, file->voxel);
  if (file->layout.shape.size[0] == 1)
    file->layout.shape = (ferry_shape){2, {stack->height, stack->width}};
  stack->cache = ferry_allocate(2 * stack->most_across, sizeof *stack->cache, error);
  return stack->cache && ferry_array_measure(file, error);
}

static bool decode(tiff_stack *stack, const tiff_block *block, int64_t bytes) {
  TIFF *library = stack->library;
  uint64_t offset = stack->pages[block->page].offset;
  if (TIFFCurrentDirOffset(library) != offset && !TIFFSetSubDirectory(library, offset))
    return false;
  stack->complaint[0] = '\0';
  stack->is_decoding = true;
  tmsize_t decoded = (TIFFIsTiled(library) ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(
      library, (uint32_t)block->number, block->bytes, bytes);
  stack->is_decoding = false;
  return decoded > 0 && !stack->complaint[0];
}

/* The block that holds that point, or NULL. */
static const unsigned char *block_at(const ferry_array_file *file, int64_t z, int64_t y, int64_t x,
                                     ferry_error *error) {
  tiff_stack *stack = file->contents;
  const tiff_page *page = &stack->pages[z];
  int64_t row = y / page->block_height, column = x / page->block_width;
  int64_t number = row * groups_of(stack->width, page->block_width) + column;
  int64_t layer = z * groups_of(stack->height, page->block_height) + row;
  tiff_block *block = &stack->cache[layer % 2 * stack->most_across + column];
  if (block->bytes && block->page == z && block->number == number)
    return block->bytes;
  free(block->bytes);
  int64_t bytes = page->block_height * page->row_bytes;
  *block = (tiff_block){z, number, ferry_allocate(bytes, 1, error)};
  if (block->bytes && !decode(stack, block, bytes)) {
    ferry_tiff_damaged(file, z, error);
    free(block->bytes);
    block->bytes = NULL;
  }
  return block->bytes;
}

static void copy_values(ferry_element element, const unsigned char *row, ferry_range part,
                        unsigned char *to) {
  if (element.kind != 'b')
    memcpy(to, row + part.begin * element.size, (size_t)(part.size * element.size));
  else
    for (int64_t x = part.begin; x < part.begin + part.size; x++)
      *to++ = row[x / 8] >> (7 - x % 8) & 1;
}

static bool read_row(const ferry_array_file *file, int64_t z, int64_t y, ferry_range xs,
                     unsigned char *to, ferry_error *error) {
  const tiff_stack *stack = file->contents;
  const tiff_page *page = &stack->pages[z];
  for (int64_t x = xs.begin, end = xs.begin + xs.size; x < end;) {
    const unsigned char *block = block_at(file, z, y, x, error);
    if (!block)
      return false;
    int64_t first = x % page->block_width, count = lesser(page->block_width - first, end - x);
    copy_values(stack->element, block + y % page->block_height * page->row_bytes,
                (ferry_range){first, count}, to + (x - xs.begin) * stack->element.size);
    x += count;
  }
  return true;
}

static bool read_stack(const ferry_array_file *file, const ferry_range *box, void *to,
                       ferry_error *error) {
  ferry_range zs = ferry_range_from_end(file, box, 2), ys = ferry_range_from_end(file, box, 1);
  ferry_range xs = ferry_range_from_end(file, box, 0);
  for (int64_t k = 0; k < zs.size * ys.size; k++)
    if (!read_row(file, zs.begin + k / ys.size, ys.begin + k % ys.size, xs,
                  (unsigned char *)to + k * xs.size * file->layout.element.size, error))
      return false;
  return true;
}

static void close_stack(ferry_array_file *file) {
  tiff_stack *stack = file->contents;
  if (!stack)
    return;
  if (stack->library)
    TIFFClose(stack->library);
  for (int64_t k = 0; stack->cache && k < 2 * stack->most_across; k++)
    free(stack->cache[k].bytes);
  free(stack->cache);
  free(stack->pages);
  free(stack);
}

const ferry_reader ferry_tiff_reader = {open_stack, close_stack, .read_box = read_stack};
