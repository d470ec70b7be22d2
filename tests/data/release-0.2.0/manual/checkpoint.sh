$(pkg-config --variable=cc ferry) -O3 $(pkg-config --cflags ferry) restart.c $(pkg-config --libs ferry)
python3 -c "import numpy; numpy.save('u0.npy', numpy.random.rand(20, 30, 40))"
./a.out --steps 8
mv u.npy unbroken.npy
rm run.ckpt
./a.out --steps 3
RESTART=run.ckpt mpiexec -n 2 ./a.out --steps 8
cmp u.npy unbroken.npy
