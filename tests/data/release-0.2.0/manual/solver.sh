$(pkg-config --variable=cc ferry) -O3 $(pkg-config --cflags ferry) first.c $(pkg-config --libs ferry)
./a.out
