libferry_a_SOURCES += %D%/job.c %D%/job.h

# Pure Python, for any version of it. The package finds the library two folders above itself.
python_packagedir = $(libdir)/python/ferry
dist_python_package_DATA = %D%/python/ferry/__init__.py %D%/python/ferry/_arrays.py \
  %D%/python/ferry/_cuda.py %D%/python/ferry/_errors.py %D%/python/ferry/_job.py \
  %D%/python/ferry/_library.py %D%/python/ferry/_options.py %D%/python/ferry/_poisson.py \
  %D%/python/ferry/py.typed

fortrandir = $(pkgdatadir)/fortran
dist_fortran_DATA = %D%/fortran/ferry.f90 %D%/fortran/layers.f90

cmakedir = $(libdir)/cmake/Ferry
cmake_DATA = %D%/cmake/FerryConfig.cmake %D%/cmake/FerryConfigVersion.cmake
pkgconfig_DATA += %D%/ferry-solver.pc

if NVPTX
compilerdir = $(pkgdatadir)
compiler_SCRIPTS = %D%/cc
endif
