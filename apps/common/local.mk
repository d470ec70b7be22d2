# A program gets all the device code of any archive that it names, so kernels have their own.
stream_kernels = libstream_f64.a libstream_f32.a
product_kernels = libproduct_f64.a libproduct_f32.a
noinst_LIBRARIES += libcommon.a $(stream_kernels) $(product_kernels)
libcommon_a_SOURCES = \
  %D%/common.h %D%/copies.c %D%/links.c %D%/pattern.c %D%/product.c %D%/product.h \
  %D%/product_error.c %D%/roofline.c %D%/roofline.h %D%/software.c %D%/stream.c %D%/stream.h \
  %D%/survey.c %D%/survey.h %D%/table_file.c %D%/table_file.h %D%/timing.c %D%/transfers.h

# Peak speed needs FMA, and no result here is compared bit by bit across back ends.
FMA_CFLAGS = $(AM_CFLAGS) $(STENCIL_CFLAGS) -ffp-contract=fast
stream_sources = %D%/kernels/kernels.h %D%/kernels/stream_check.c \
  %D%/kernels/stream_plain.c %D%/kernels/stream_tuned.c
libstream_f64_a_SOURCES = $(stream_sources)
libstream_f64_a_CFLAGS = $(FMA_CFLAGS) -DPRECISION=64
libstream_f32_a_SOURCES = $(stream_sources)
libstream_f32_a_CFLAGS = $(FMA_CFLAGS) -DPRECISION=32
product_sources = %D%/kernels/product_cpu.c %D%/kernels/product_plain.c \
  %D%/kernels/product_tiled.c
libproduct_f64_a_SOURCES = $(product_sources)
libproduct_f64_a_CFLAGS = $(FMA_CFLAGS) -DPRECISION=64
libproduct_f32_a_SOURCES = $(product_sources)
libproduct_f32_a_CFLAGS = $(FMA_CFLAGS) -DPRECISION=32
