/* What a field of bytes can hold. It is installed for <ferry/stencil.h>, and is not for users. */
#ifndef FERRY_DEVICE_MASK_H
#define FERRY_DEVICE_MASK_H

#include "kernel.h"

FERRY_INLINE bool ferry_fits_mask(double value) {
  return value >= 0 && value <= UINT8_MAX && value == (uint8_t)value;
}

#endif
