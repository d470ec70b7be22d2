/* TIFF files, by libtiff. Pages are z, and rows and values are as stored, which is what tifffile
 * shows. A block is a strip or a tile: what the library decodes in one call. */
#ifndef FERRY_FILES_TIFF_STACK_H
#define FERRY_FILES_TIFF_STACK_H

#include "../state.h"

#include <tiffio.h>

typedef struct {
  uint64_t offset; /* of its directory */
  int64_t block_width, block_height;
  int64_t row_bytes; /* in a block */
} tiff_page;

typedef struct {
  int64_t page, number;
  unsigned char *bytes; /* NULL if it is empty */
} tiff_block;

typedef struct {
  TIFF *library;
  char complaint[256]; /* the library's first error */
  bool is_decoding;

  int64_t width, height;
  ferry_element element;
  tiff_page *pages;
  int64_t page_count;

  tiff_block *cache;   /* two rows of blocks, so that reading in bands decodes each block once */
  int64_t most_across; /* blocks in such a row */
} tiff_stack;

/* pages.c */

/* Checks every page, and lists them. */
bool ferry_tiff_list_pages(const ferry_array_file *file, tiff_stack *stack, ferry_error *error);

/* Sets the error, with the library's complaint if it has one, and returns false. */
bool ferry_tiff_damaged(const ferry_array_file *file, int64_t page, ferry_error *error);

/* description.c: how many planes the present page's description promises, as ImageJ, OME and
 * tifffile write it. Fails if they are not a stack along z. */
bool ferry_tiff_promised_planes(const ferry_array_file *file, const tiff_stack *stack,
                                double *planes, ferry_error *error);

/* Sets the sizes along x, y and z if ImageJ or OME gives them, with NaN for an unusable one. */
void ferry_tiff_find_voxel(const tiff_stack *stack, double voxel[3]);

#endif
