/* Fourier transforms on a queue: by cuFFT, which is found at run time, or on a CPU by FFTW. A
 * library's failure is a fault of the queue. */
#ifndef FERRY_DEVICE_FFT_H
#define FERRY_DEVICE_FFT_H

#include "queue.h"
#include "vendor/cufft.h"

/* The first answers without loading anything. */
bool ferry_fft_may_exist(const ferry_device *device);
bool ferry_fft_exists(const ferry_device *device);

typedef struct ferry_fft ferry_fft;

/* For these two arrays, or others that are aligned to 16 bytes as they are. It touches neither. */
ferry_fft *ferry_fft_create(ferry_queue *queue, const ferry_fft_shape *shape, void *real,
                            void *spectrum, ferry_error *error);
void ferry_fft_destroy(ferry_fft *fft); /* accepts NULL */

/* Neither divides by the size. The second spoils the spectrum. */
void ferry_fft_forward(ferry_fft *fft, void *real, void *spectrum);
void ferry_fft_backward(ferry_fft *fft, void *spectrum, void *real);

#endif
