libferry_a_SOURCES += %D%/array_create.c %D%/array_file.c %D%/array_open.c %D%/array_read.c \
  %D%/array_write.c %D%/box.c %D%/draft.c %D%/element.c %D%/files.h %D%/io.c %D%/npy_header.c \
  %D%/shape.c %D%/state.h
if HDF5
libferry_a_SOURCES += %D%/hdf5_common.c %D%/hdf5_common.h %D%/hdf5_read.c %D%/hdf5_write.c
else
libferry_a_SOURCES += %D%/hdf5_absent.c
endif
