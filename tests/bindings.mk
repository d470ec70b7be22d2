# Python, Fortran and CMake.
EXTRA_DIST += tests/bindings.py tests/helpers/fortran_probe.F90 tests/consumers
EXTRA_DIST += tests/simulations.py tests/helpers/pinning.c
program_tests += tests/test_python_simulation.py tests/test_python_cache.py
program_tests += tests/test_python_packages.py
