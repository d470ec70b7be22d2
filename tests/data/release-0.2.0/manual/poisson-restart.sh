python3 -c "import numpy; numpy.save('f.npy', numpy.ones((60, 90)))"
ferry-poisson --source f.npy --output u.npy --checkpoint run.ckpt --time-limit 1e-6 || [ $? = 5 ]
restart=; [ -e run.ckpt ] && restart='--restart run.ckpt'
ferry-poisson --source f.npy --output u.npy --checkpoint run.ckpt --time-limit 3400 $restart
