lib_LIBRARIES = libferry.a
pkginclude_HEADERS = \
  src/ferry/array_file.h src/ferry/buffer.h src/ferry/chunks.h src/ferry/device.h \
  src/ferry/error.h src/ferry/job.h src/ferry/options.h src/ferry/pipeline.h \
  src/ferry/report.h src/ferry/timer.h

libferry_a_SOURCES = \
  src/allocate.c src/allocate.h src/buffer.c src/crew.c src/crew.h \
  src/discovery.c src/discovery.h src/error.c src/finalize.c src/finalize.h \
  src/job.c src/job_cores.c src/job_memory.c src/job_placement.c src/job_state.h \
  src/launcher.c src/launcher.h src/messages.c src/messages.h src/numbers.c src/numbers.h \
  src/option_help.c src/option_parser.c src/option_parser.h src/placement.c src/placement.h \
  src/progress.c src/progress.h src/report.c src/report_csv.c src/report_formats.h \
  src/report_extras.h src/report_table.c src/real.h src/teams.h \
  src/topology.c src/topology.h src/chunks.c src/timer.c \
  src/files/array_file.c src/files/array_read.c src/files/array_state.h src/files/array_write.c \
  src/files/draft.c src/files/draft.h src/files/element.c src/files/element.h \
  src/files/io.c src/files/io.h src/files/npy_header.c src/files/npy_header.h \
  src/pipeline/arguments.c src/pipeline/compare.c src/pipeline/compare.h src/pipeline/deal.c \
  src/pipeline/deal.h src/pipeline/pipeline.c src/pipeline/plan.h src/pipeline/ring.c \
  src/pipeline/ring.h src/pipeline/sizes.c src/pipeline/slice.c src/pipeline/slice.h \
  src/pipeline/storage.c src/pipeline/storage.h src/pipeline/timeline.c src/pipeline/timeline.h \
  src/pipeline/trace.c src/pipeline/check.c src/pipeline/check.h \
  src/vendor/cuda_driver.c src/vendor/cuda_driver.h src/vendor/gpu.c src/vendor/gpu.h \
  src/vendor/gpu_aware_mpi.c src/vendor/gpu_aware_mpi.h
libferry_a_SOURCES += src/files/hdf5_dataset.h
if LACKS_TARGET_MEMORY
libferry_a_SOURCES += src/host_target_memory.c
endif
if HDF5
libferry_a_SOURCES += src/files/hdf5_common.c src/files/hdf5_common.h src/files/hdf5_read.c \
  src/files/hdf5_write.c
else
libferry_a_SOURCES += src/files/hdf5_absent.c
endif

# A program gets all the device code of any archive that it names, so kernels have their own.
stream_kernels = libstream_f64.a libstream_f32.a
product_kernels = libproduct_f64.a libproduct_f32.a
noinst_LIBRARIES += libmeasure.a $(stream_kernels) $(product_kernels)
libmeasure_a_SOURCES = \
  src/measure/copies.c src/measure/copies.h src/measure/cpu_clones.h src/measure/label.h \
  src/measure/links.c src/measure/links.h src/measure/noise.h src/measure/pattern.c src/measure/pattern.h \
  src/measure/product.c src/measure/product.h src/measure/product_error.c \
  src/measure/roofline.c src/measure/roofline.h src/measure/software.c src/measure/software.h \
  src/measure/stream.c src/measure/stream.h src/measure/survey.c src/measure/survey.h \
  src/measure/team_sums.h src/measure/timing.c src/measure/timing.h \
  src/vendor/cublas.c src/vendor/cublas.h src/vendor/gpu_facts.c src/vendor/gpu_facts.h \
  src/vendor/managed.c src/vendor/managed.h

# Peak speed needs FMA, and no result here is compared bit by bit across back ends.
FMA_CFLAGS = $(AM_CFLAGS) -ffp-contract=fast
stream_sources = src/measure/kernels/kernels.h src/measure/kernels/stream_check.c \
  src/measure/kernels/stream_plain.c src/measure/kernels/stream_tuned.c
libstream_f64_a_SOURCES = $(stream_sources)
libstream_f64_a_CFLAGS = $(FMA_CFLAGS) -DPRECISION=64
libstream_f32_a_SOURCES = $(stream_sources)
libstream_f32_a_CFLAGS = $(FMA_CFLAGS) -DPRECISION=32
product_sources = src/measure/kernels/product_cpu.c src/measure/kernels/product_plain.c \
  src/measure/kernels/product_tiled.c
libproduct_f64_a_SOURCES = $(product_sources)
libproduct_f64_a_CFLAGS = $(FMA_CFLAGS) -DPRECISION=64
libproduct_f32_a_SOURCES = $(product_sources)
libproduct_f32_a_CFLAGS = $(FMA_CFLAGS) -DPRECISION=32
