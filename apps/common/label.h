/* A device's name in a sentence: "GPU 0 of node7", "emulated device 2 of node7". */
#ifndef COMMON_LABEL_H
#define COMMON_LABEL_H

#include "ferry/device.h"

#include <stdio.h>

typedef struct {
  char text[288];
} device_label;

static inline device_label label_of(const ferry_device *device) {
  device_label label;
  if (device->kind == FERRY_HOST)
    snprintf(label.text, sizeof label.text, "the CPU of %s", device->host);
  else
    snprintf(label.text, sizeof label.text, "%s %d of %s",
             device->kind == FERRY_GPU ? "GPU" : "emulated device", device->id, device->host);
  return label;
}

#endif
