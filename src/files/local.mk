libferry_a_SOURCES += %D%/array_box.c %D%/array_file.c %D%/array_read.c %D%/array_write.c \
  %D%/draft.c %D%/draft.h %D%/element.c %D%/element.h %D%/files.h %D%/hdf5_dataset.h %D%/io.c \
  %D%/io.h %D%/npy_header.c %D%/npy_header.h %D%/state.h
if HDF5
libferry_a_SOURCES += %D%/hdf5_common.c %D%/hdf5_common.h %D%/hdf5_read.c %D%/hdf5_write.c
else
libferry_a_SOURCES += %D%/hdf5_absent.c
endif
