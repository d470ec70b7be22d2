/* The code of emulated devices, which LLVM loads from files. */
#ifndef FERRY_IMAGES_H
#define FERRY_IMAGES_H

/* From now on those files are in memory, and end with the process, however it ends. Does
 * nothing in a build for another back end. */
void ferry_keep_images_in_memory(void);

#endif
