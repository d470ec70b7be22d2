program first
  use ferry
  implicit none
  double precision :: f(65, 65) = 1, u(65, 65) = 0
  type(ferry_error) :: error
  type(ferry_job) :: job
  type(ferry_poisson) :: solver
  type(ferry_poisson_result) :: result

  call ferry_job_create(job, error)
  call ferry_poisson_create(solver, job, shape(u), error)
  call ferry_poisson_solve(solver, f, u, result, error)
  if (result%converged) then
    print '(a, f6.4)', "the middle is ", u(33, 33)
  else
    print *, error%message, result%remark
  end if
  call ferry_poisson_destroy(solver)
  call ferry_job_destroy(job)
end program
