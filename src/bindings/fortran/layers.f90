! Heat flows from west to east through two layers, with k = 1 and then 100. Where they meet, u is
! 100/101. The program has its own division of the grid, in slabs along z, and its own ghost layers.
! Use the wrapper and the launcher of the MPI that Ferry was built with.
!
!   mpifort ferry.f90 layers.f90 $(pkg-config --libs ferry-solver) -o layers
!   mpiexec -n 2 ./layers         (without a GPU: ./layers host)
program layers
  use, intrinsic :: iso_fortran_env, only: error_unit, real64
  use mpi_f08
  use ferry
  implicit none

  integer, parameter :: nx = 32, ny = 8, nz = 12
  real(real64), allocatable :: k(:, :, :), f(:, :, :), u(:, :, :)
  type(ferry_error) :: error
  type(ferry_job) :: job
  type(ferry_poisson) :: solver
  type(ferry_poisson_result) :: result
  real(real64) :: fluxes(6), meeting
  integer :: level, rank, ranks, first, last, z
  character(8) :: word

  call MPI_Init_thread(MPI_THREAD_FUNNELED, level)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call get_command_argument(1, word)

  first = 1 + nz*rank/ranks
  last = nz*(rank + 1)/ranks
  allocate (k(nx, ny, first:last), f(nx, ny, first:last), source=0.0_real64)
  allocate (u(0:nx + 1, 0:ny + 1, first - 1:last + 1), source=0.0_real64)
  !$omp parallel do
  do z = first, last
    k(:nx/2, :, z) = 1
    k(nx/2 + 1:, :, z) = 100
  end do

  call ferry_job_create(job, error, MPI_COMM_WORLD, on_host=word == "host")
  call ferry_poisson_create(solver, job, [nx, ny, nz], error, cells=.true., &
                            sides=[FERRY_BC_DIRICHLET, FERRY_BC_DIRICHLET, &
                                   spread(FERRY_BC_NEUMANN, 1, 4)], &
                            first=[1, 1, first], last=[nx, ny, last])
  call ferry_poisson_set_coefficients(solver, error, k=ferry_values(k))
  call ferry_poisson_solve(solver, f, u, result, error, ghosts=[1, 1, 1], east=ferry_values(1.0))
  call ferry_poisson_fluxes(solver, fluxes, error)

  if (rank == ranks - 1) then
    meeting = (u(nx/2, 1, last) + 100*u(nx/2 + 1, 1, last))/101
    if (result%converged) then
      print '(a, f8.6, a, f8.6)', "the layers meet at u = ", meeting, ", and the flow is ", fluxes(2)
    else
      write (error_unit, '(2a)') error%message, result%remark
    end if
  end if

  call ferry_poisson_destroy(solver)
  call ferry_job_destroy(job)
  call MPI_Finalize()
  if (.not. result%converged) stop 1
end program
