! The problem of solve.py. Writes u to fortran.f64.
program solve
  use mpi
  use ferry
  implicit none
  integer, parameter :: nx = 14, ny = 11, nz = 9, D = FERRY_BC_DIRICHLET
  double precision, dimension(0:nx - 1, 0:ny - 1, 0:nz - 1) :: k, f, u = 0
  type(ferry_error) :: error
  type(ferry_job) :: job
  type(ferry_poisson) :: solver
  type(ferry_poisson_result) :: result
  integer :: x, y, z, level, status, file

  do concurrent(x=0:nx - 1, y=0:ny - 1, z=0:nz - 1)
    k(x, y, z) = 1 + mod(x + 2*y + 3*z, 7)
    f(x, y, z) = mod(3*x + y*z, 5)
  end do

  call MPI_Init_thread(MPI_THREAD_FUNNELED, level, status)
  call ferry_job_create(job, error, MPI_COMM_WORLD, on_host=.true.)
  call ferry_poisson_create(solver, job, [nx, ny, nz], error, spacing=[0.1d0, 0.2d0, 0.3d0], &
                            cells=.true., sides=[D, D, FERRY_BC_NEUMANN, D, D, D])
  call ferry_poisson_set_coefficients(solver, error, k=ferry_values(k))
  call ferry_poisson_solve(solver, f, u, result, error, west=ferry_values(1d0))
  if (.not. result%converged) print *, error%message, result%remark

  open (newunit=file, file="fortran.f64", access="stream", status="replace")
  write (file) u
  close (file)
  call ferry_poisson_destroy(solver)
  call ferry_job_destroy(job)
  call MPI_Finalize(status)
  if (.not. result%converged) stop 1
end program
