libferry_a_SOURCES += %D%/array_create.c %D%/array_file.c %D%/array_open.c %D%/array_read.c \
  %D%/array_write.c %D%/box.c %D%/draft.c %D%/element.c %D%/files.h %D%/formats.c \
  %D%/interrupts.c %D%/io.c %D%/names.c %D%/notices.c %D%/npy_header.c %D%/same_array.c \
  %D%/shape.c %D%/sources.c %D%/state.h %D%/fill_values.c %D%/threads.c
libferry_a_SOURCES += %D%/earlier.c %D%/growing.c %D%/lock.c %D%/marks.c %D%/series.c
libferry_a_SOURCES += %D%/vtk/collection.c %D%/vtk/image.c %D%/vtk/text.c %D%/vtk/vtk.h
libferry_a_SOURCES += %D%/table/cells.c %D%/table/heading.c %D%/table/lines.c %D%/table/read.c \
  %D%/table/rows.c %D%/table/table.h %D%/table/write.c
if LIBTIFF
libferry_a_SOURCES += %D%/tiff/description.c %D%/tiff/pages.c %D%/tiff/read.c %D%/tiff/stack.h
endif
if LIBZIP
libferry_a_SOURCES += %D%/npz/read.c
endif
if HDF5
libferry_a_SOURCES += %D%/hdf5/datasets.h %D%/hdf5/find.c %D%/hdf5/journal.c %D%/hdf5/library.c \
  %D%/hdf5/meaning.c %D%/hdf5/overlay.c %D%/hdf5/presence.c %D%/hdf5/read.c %D%/hdf5/virtual.c \
  %D%/hdf5/dimensions.c %D%/hdf5/members.c %D%/hdf5/write.c
else
libferry_a_SOURCES += %D%/hdf5/absent.c
endif
