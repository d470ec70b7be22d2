gfortran $(pkg-config --variable=fortran_source ferry-solver) first.f90 $(pkg-config --libs ferry-solver)
./a.out
