python3 -c "import numpy; numpy.save('f.npy', numpy.ones((600, 900)))"
mpiexec -n 2 ferry-poisson --source f.npy --output u.nc && ferry-plot --field u.nc -o u.png
python3 -c "import ferry, numpy; print(ferry.solve(numpy.load('f.npy')).max())"
test -s u.png
