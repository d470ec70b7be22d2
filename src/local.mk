lib_LIBRARIES = libferry.a
pkginclude_HEADERS = \
  src/ferry/array_file.h src/ferry/buffer.h src/ferry/chunks.h src/ferry/device.h \
  src/ferry/error.h src/ferry/job.h src/ferry/options.h src/ferry/pipeline.h \
  src/ferry/report.h src/ferry/timer.h

libferry_a_SOURCES = \
  src/allocate.c src/allocate.h src/buffer.c src/crew.c src/crew.h \
  src/discovery.c src/discovery.h src/error.c \
  src/job.c src/job_cores.c src/job_memory.c src/job_placement.c src/job_state.h \
  src/launcher.c src/launcher.h src/messages.c src/messages.h src/numbers.c src/numbers.h \
  src/option_help.c src/option_parser.c src/option_parser.h src/placement.c src/placement.h \
  src/progress.c src/progress.h src/report.c src/report_csv.c src/report_formats.h \
  src/report_table.c src/topology.c src/topology.h src/chunks.c src/timer.c \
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

noinst_LIBRARIES += libmeasure.a
libmeasure_a_SOURCES = \
  src/measure/roofline.c src/measure/roofline.h src/measure/triad.c src/measure/triad.h
