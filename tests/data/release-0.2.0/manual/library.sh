$(pkg-config --variable=cc ferry) -O3 $(pkg-config --cflags ferry) sum.c $(pkg-config --libs ferry)
mpiexec -n 2 ./a.out --json
