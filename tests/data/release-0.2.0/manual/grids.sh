$(pkg-config --variable=cc ferry) -O3 $(pkg-config --cflags ferry) heat.c -o heat $(pkg-config --libs ferry)
python3 -c "import numpy; numpy.save('u0.npy', numpy.random.rand(20, 30, 40))"
./heat                  # every GPU of this machine
mv u.npy alone.npy
mpiexec -n 4 ./heat     # the same bits
cmp u.npy alone.npy
