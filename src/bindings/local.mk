libferry_a_SOURCES += %D%/describe.c %D%/job.c %D%/job.h %D%/session.c %D%/session.h \
  src/stencil/in_place.c src/stencil/in_place.h

# Python links this with each stencil.
lib_LIBRARIES += libferry-module.a
libferry_module_a_SOURCES = %D%/module.c

# Pure Python, for any version of it. The package finds the library above itself.
python_packagedir = $(libdir)/python/ferry
dist_python_package_DATA = %D%/python/ferry/__init__.py %D%/python/ferry/_arrays.py \
  %D%/python/ferry/_cuda.py %D%/python/ferry/_errors.py %D%/python/ferry/_job.py \
  %D%/python/ferry/_library.py %D%/python/ferry/_options.py %D%/python/ferry/_poisson.py \
  %D%/python/ferry/py.typed
dist_python_package_DATA += %D%/python/ferry/__main__.py %D%/python/ferry/_compiler.py \
  %D%/python/ferry/_device_array.py %D%/python/ferry/_dlpack.py %D%/python/ferry/_keywords.py \
  %D%/python/ferry/_openmp.py %D%/python/ferry/_session.py %D%/python/ferry/_simulation.py \
  %D%/python/ferry/_version.py %D%/python/ferry/_weak_form.py %D%/python/ferry/torch.py \
  %D%/python/ferry/_fields.py

libferry_a_SOURCES += %D%/axes.c %D%/axes.h
dist_python_package_DATA += %D%/python/ferry/_labels.py %D%/python/ferry/_operator.py

fortrandir = $(pkgdatadir)/fortran
dist_fortran_DATA = %D%/fortran/ferry.f90 %D%/fortran/layers.f90

cmakedir = $(libdir)/cmake/Ferry
cmake_DATA = %D%/cmake/FerryConfig.cmake %D%/cmake/FerryConfigVersion.cmake
pkgconfig_DATA += %D%/ferry-solver.pc

if OFFLOAD
compilerdir = $(pkgdatadir)
compiler_SCRIPTS = %D%/cc
endif
