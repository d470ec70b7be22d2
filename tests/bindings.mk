# Python, Fortran and CMake.
EXTRA_DIST += tests/bindings.py tests/helpers/fortran_probe.F90 tests/consumers
