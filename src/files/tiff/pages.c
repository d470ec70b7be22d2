/* Whether the pages make one array, found from their directories alone. */
#include "stack.h"

#include "base/base.h"

#include <inttypes.h>
#include <stdlib.h>

bool ferry_tiff_damaged(const ferry_array_file *file, int64_t page, ferry_error *error) {
  const tiff_stack *stack = file->contents;
  return ferry_fail(error, FERRY_BAD_INPUT,
                    "%s is truncated or damaged at page %" PRId64 ": %s. Copy or save it again.",
                    file->path, page + 1,
                    stack->complaint[0] ? stack->complaint : "its values are not all there");
}

static uint16_t short_tag(TIFF *library, uint32_t tag) {
  uint16_t value = 0;
  TIFFGetFieldDefaulted(library, tag, &value);
  return value;
}

static int64_t long_tag(TIFF *library, uint32_t tag) {
  uint32_t value = 0;
  TIFFGetFieldDefaulted(library, tag, &value);
  return value;
}

static bool is_grey(TIFF *library) {
  uint16_t meaning = short_tag(library, TIFFTAG_PHOTOMETRIC), *red, *green, *blue;
  if (short_tag(library, TIFFTAG_SAMPLESPERPIXEL) != 1)
    return false;
  if (meaning != PHOTOMETRIC_PALETTE)
    return meaning == PHOTOMETRIC_MINISBLACK || meaning == PHOTOMETRIC_MINISWHITE;
  int bits = short_tag(library, TIFFTAG_BITSPERSAMPLE);
  bool grey = bits <= 16 && TIFFGetField(library, TIFFTAG_COLORMAP, &red, &green, &blue);
  for (int k = 0; grey && k < 1 << bits; k++)
    grey = red[k] == green[k] && red[k] == blue[k];
  return grey;
}

static ferry_element element_of(TIFF *library) {
  static const char kinds[] = {[SAMPLEFORMAT_UINT] = 'u',
                               [SAMPLEFORMAT_INT] = 'i',
                               [SAMPLEFORMAT_IEEEFP] = 'f',
                               [SAMPLEFORMAT_VOID] = 'u'};
  uint16_t bits = short_tag(library, TIFFTAG_BITSPERSAMPLE);
  uint16_t format = short_tag(library, TIFFTAG_SAMPLEFORMAT);
  if (bits == 1)
    return (ferry_element){'b', 1};
  bool is_known = format < sizeof kinds && bits % 8 == 0 && bits <= 64;
  return is_known ? (ferry_element){kinds[format], bits / 8} : (ferry_element){0};
}

static bool check_values(const ferry_array_file *file, TIFF *library, ferry_error *error) {
  uint16_t compression = short_tag(library, TIFFTAG_COMPRESSION);
  if (!is_grey(library))
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "%s is a colour picture, or has several channels. Save it as grey levels, "
                      "with one value for each pixel.",
                      file->path);
  if (!ferry_element_is_readable(element_of(library)))
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "%s has values of %d bits that Ferry cannot read. Save it as real numbers "
                      "of 1, 8, 16, 32 or 64 bits.",
                      file->path, short_tag(library, TIFFTAG_BITSPERSAMPLE));
  if (long_tag(library, TIFFTAG_IMAGEDEPTH) > 1)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "%s has a volume in one page. Save it with a page for each slice.",
                      file->path);
  return TIFFIsCODECConfigured(compression) ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "%s has the compression %d, which this libtiff lacks. Save it with Deflate or "
                    "LZW.",
                    file->path, compression);
}

/* The first page sets what the others must be. */
static bool check_alike(const ferry_array_file *file, tiff_stack *stack, ferry_error *error) {
  int64_t width = long_tag(stack->library, TIFFTAG_IMAGEWIDTH);
  int64_t height = long_tag(stack->library, TIFFTAG_IMAGELENGTH);
  ferry_element element = element_of(stack->library);
  if (stack->page_count == 0) {
    stack->width = width;
    stack->height = height;
    stack->element = element;
  }
  return (width == stack->width && height == stack->height && element.kind == stack->element.kind &&
          element.size == stack->element.size) ||
         ferry_fail(error, FERRY_BAD_INPUT,
                    "the pages of %s differ: page %" PRId64 " is (%" PRId64 ", %" PRId64
                    ") of %c%d, and page 1 is (%" PRId64 ", %" PRId64
                    ") of %c%d. Save a stack of one size and type.",
                    file->path, stack->page_count + 1, height, width, element.kind, element.size,
                    stack->height, stack->width, stack->element.kind, stack->element.size);
}

static tiff_page present_page(const tiff_stack *stack) {
  TIFF *library = stack->library;
  if (TIFFIsTiled(library))
    return (tiff_page){TIFFCurrentDirOffset(library), long_tag(library, TIFFTAG_TILEWIDTH),
                       long_tag(library, TIFFTAG_TILELENGTH), (int64_t)TIFFTileRowSize64(library)};
  return (tiff_page){TIFFCurrentDirOffset(library), stack->width,
                     lesser(long_tag(library, TIFFTAG_ROWSPERSTRIP), stack->height),
                     (int64_t)TIFFScanlineSize64(library)};
}

static bool blocks_lie_within(TIFF *library, tiff_page page, int64_t height, uint64_t file_bytes) {
  bool is_plain = short_tag(library, TIFFTAG_COMPRESSION) == COMPRESSION_NONE;
  bool is_tiled = TIFFIsTiled(library);
  uint32_t count = is_tiled ? TIFFNumberOfTiles(library) : TIFFNumberOfStrips(library);
  for (uint32_t k = 0; k < count; k++) {
    uint64_t offset = TIFFGetStrileOffset(library, k), bytes = TIFFGetStrileByteCount(library, k);
    int64_t rows =
        is_tiled ? page.block_height : lesser(page.block_height, height - k * page.block_height);
    if (offset == 0 || bytes == 0 || offset > file_bytes || bytes > file_bytes - offset ||
        (is_plain && (int64_t)bytes / page.row_bytes < rows))
      return false;
  }
  return count > 0;
}

static bool add_page(const ferry_array_file *file, tiff_stack *stack, double memory,
                     ferry_error *error) {
  tiff_page page = present_page(stack);
  int64_t count = stack->page_count;
  if (page.block_width <= 0 || page.block_height <= 0 || page.row_bytes <= 0 ||
      !blocks_lie_within(stack->library, page, stack->height, (uint64_t)file->status.st_size))
    return ferry_tiff_damaged(file, count, error);
  int64_t across = groups_of(stack->width, page.block_width);
  double layer = (double)across * (double)page.block_height * (double)page.row_bytes;
  if (4 * layer > memory)
    return ferry_fail(error, FERRY_BAD_INPUT,
                      "%s claims %s for a strip or a row of tiles, which is over a quarter of the "
                      "free memory. Unless it is damaged, save it in smaller ones.",
                      file->path, ferry_bytes_text(layer).text);
  stack->most_across = greater(stack->most_across, across);
  if ((count & (count - 1)) == 0) { /* the room doubles at each power of two */
    tiff_page *pages = reallocarray(stack->pages, 2 * (size_t)count + 1, sizeof page);
    if (!pages)
      return ferry_fail(error, FERRY_CANNOT_RUN, "there was no memory for the pages of %s.",
                        file->path);
    stack->pages = pages;
  }
  stack->pages[stack->page_count++] = page;
  return true;
}

/* The library takes a directory for the last one if its link to the next is cut off. */
static bool ends_within(const ferry_array_file *file, TIFF *library) {
  bool is_big = TIFFIsBigTIFF(library);
  ferry_element counter = {'u', is_big ? 8 : 2, TIFFIsByteSwapped(library)};
  int64_t offset = (int64_t)TIFFCurrentDirOffset(library);
  int entry_bytes = is_big ? 20 : 12, link_bytes = is_big ? 8 : 4;
  char entries[8];
  return ferry_read_at(file->descriptor, entries, counter.size, offset) &&
         offset + counter.size + ferry_decode(counter, entries) * entry_bytes + link_bytes <=
             file->status.st_size;
}

bool ferry_tiff_list_pages(const ferry_array_file *file, tiff_stack *stack, ferry_error *error) {
  TIFF *library = stack->library;
  double memory = ferry_host_memory_available();
  for (;;) {
    bool is_preview = long_tag(library, TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE;
    if (!is_preview && !(check_values(file, library, error) && check_alike(file, stack, error) &&
                         add_page(file, stack, memory, error)))
      return false;
    if (TIFFLastDirectory(library))
      return (stack->page_count > 0 && ends_within(file, library)) ||
             ferry_tiff_damaged(file, stack->page_count, error);
    if (!TIFFReadDirectory(library))
      return ferry_tiff_damaged(file, stack->page_count, error);
  }
}
