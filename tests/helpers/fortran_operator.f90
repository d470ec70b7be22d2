! A stretched grid by each method, with its face fluxes, its operator and its fixed points, and then
! free space. It writes all that it finds to "outputs".
program operator
  use ferry
  implicit none
  double precision :: x(10), f(9, 7), u(9, 7), au(0:10, 0:8), qx(10, 7), qy(9, 8), mask(9, 7)
  double precision :: net, outward
  type(ferry_error) :: error
  type(ferry_job) :: job
  type(ferry_poisson) :: solver
  type(ferry_poisson_result) :: result
  integer :: file, method
  character(16) :: device

  call get_command_argument(1, device)
  call ferry_job_create(job, error, on_host=device == "host")
  open (newunit=file, file="inputs", access="stream", action="read")
  read (file) x, f, mask
  close (file)
  open (newunit=file, file="outputs", access="stream", status="replace")
  do method = FERRY_METHOD_DIRECT, FERRY_METHOD_ALGEBRAIC
    call ferry_poisson_create(solver, job, shape(f), error, spacing=[0d0, 0.5d0], x=x, &
                              cells=.true., method=method)
    if (method == FERRY_METHOD_ALGEBRAIC) &
      call ferry_poisson_set_coefficients(solver, error, fixed=ferry_values(mask), drifted=.true.)
    u = 0
    au = 0
    call ferry_poisson_solve(solver, f, u, result, error)
    call ferry_poisson_apply(solver, u, au, error, ghosts=[1, 1])
    call ferry_poisson_face_fluxes(solver, 1, qx, error)
    call ferry_poisson_face_fluxes(solver, 2, qy, error)
    call ferry_poisson_fixed_fluxes(solver, net, outward, error)
    write (file) u, au, qx, qy, net, outward
    call ferry_poisson_destroy(solver)
  end do
  call ferry_poisson_create(solver, job, shape(f), error, sides=spread(FERRY_BC_OPEN, 1, 4))
  call ferry_poisson_solve(solver, f, u, result, error)
  write (file) u
  close (file)
  call ferry_poisson_face_fluxes(solver, 2, qx, error)
  print '(a)', error%message
  call ferry_poisson_destroy(solver)
  call ferry_job_destroy(job)
end program
