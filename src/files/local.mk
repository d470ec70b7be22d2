libferry_a_SOURCES += %D%/array_create.c %D%/array_file.c %D%/array_open.c %D%/array_read.c \
  %D%/array_write.c %D%/axes.c %D%/roles.c %D%/box.c %D%/chunk_cache.c %D%/draft.c %D%/earlier.c \
  %D%/element.c %D%/encoding.c %D%/files.h %D%/formats.c %D%/growing.c %D%/interrupts.c %D%/io.c \
  %D%/labels.c %D%/listing.c %D%/lock.c %D%/marks.c %D%/names.c %D%/notices.c %D%/npy_header.c \
  %D%/readers.c %D%/positions.c %D%/records.c %D%/same_array.c %D%/series.c %D%/shape.c \
  %D%/sources.c %D%/coordinates.c %D%/spacing.c %D%/stamp.h %D%/state.h %D%/threads.c \
  %D%/bounds.c %D%/view.c
libferry_a_SOURCES += %D%/update/insert.c %D%/update/journal.c %D%/update/original.c \
  %D%/update/spare.c %D%/update/update.h
libferry_a_SOURCES += %D%/vtk/collection.c %D%/vtk/image.c %D%/vtk/text.c %D%/vtk/vtk.h
libferry_a_SOURCES += %D%/table/cells.c %D%/table/heading.c %D%/table/lines.c %D%/table/read.c \
  %D%/table/rows.c %D%/table/table.h %D%/table/write.c
if LIBTIFF
libferry_a_SOURCES += %D%/tiff/description.c %D%/tiff/pages.c %D%/tiff/read.c %D%/tiff/stack.h
endif
if LIBZIP
libferry_a_SOURCES += %D%/npz/read.c
endif
if NETCDF
libferry_a_SOURCES += %D%/netcdf/classic.c %D%/netcdf/dimensions.c %D%/netcdf/library.c \
  %D%/netcdf/places.c %D%/netcdf/read.c %D%/netcdf/time.c %D%/netcdf/variables.h %D%/netcdf/write.c
endif
if HDF5
libferry_a_SOURCES += %D%/hdf5/datasets.h %D%/hdf5/dimensions.c %D%/hdf5/find.c \
  %D%/hdf5/library.c %D%/hdf5/meaning.c %D%/hdf5/members.c %D%/hdf5/open.c %D%/hdf5/presence.c \
  %D%/hdf5/read.c %D%/hdf5/remove.c %D%/hdf5/scales.c %D%/hdf5/virtual.c %D%/hdf5/write.c
else
libferry_a_SOURCES += %D%/hdf5/absent.c
endif
