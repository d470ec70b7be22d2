! Solves the problem in the files of test_fortran.py, with Ferry's own division, and writes this
! rank's box and array to u-RANK. AXES and KIND_OF_REAL are given to the compiler. The argument
! "alone" leaves MPI to Ferry; with "misfit", the last rank's u has the wrong shape.
#if AXES == 3
#define ALL :, :, :
#define WHOLE n(1), n(2), n(3)
#define SHARE first(1):last(1), first(2):last(2), first(3):last(3)
#define FACES(a) first(1):last(1) + more(a, 1), first(2):last(2) + more(a, 2), \
  first(3):last(3) + more(a, 3)
#define PADDED first(1) - 2:last(1) + 2, first(2) - 1:last(2) + 1, first(3):last(3)
#define FIRST_ROW first(1):last(1), 1, first(3):last(3)
#define BACKWARDS n(1) + 1 - first(1):n(1) + 1 - last(1):-1, first(2):last(2), first(3):last(3)
#else
#define ALL :, :
#define WHOLE n(1), n(2)
#define SHARE first(1):last(1), first(2):last(2)
#define FACES(a) first(1):last(1) + more(a, 1), first(2):last(2) + more(a, 2)
#define PADDED first(1) - 2:last(1) + 2, first(2) - 1:last(2) + 1
#define FIRST_ROW first(1):last(1), 1
#define BACKWARDS n(1) + 1 - first(1):n(1) + 1 - last(1):-1, first(2):last(2)
#endif
program probe
  use mpi
  use ferry
  implicit none
  integer, parameter :: wp = KIND_OF_REAL, sizes(3) = [11, 8, 6], n(AXES) = sizes(:AXES)
  integer, parameter :: ghosts(3) = [2, 1, 0]
  integer, parameter :: more(3, 3) = reshape([1, 0, 0, 0, 1, 0, 0, 0, 1], [3, 3])
  integer, parameter :: sides(6) = [FERRY_BC_ROBIN, FERRY_BC_DIRICHLET, FERRY_BC_NEUMANN, &
                                    FERRY_BC_DIRICHLET, FERRY_BC_PERIODIC, FERRY_BC_PERIODIC]
  double precision, parameter :: spacing(3) = [0.1d0, 0.2d0, 0.15d0]
  real(wp), dimension(WHOLE) :: mirrored_f, shift, fixed, initial
  real(wp), allocatable, dimension(ALL) :: u, k
  type(ferry_error) :: error
  type(ferry_job) :: job
  type(ferry_poisson) :: solver
  type(ferry_poisson_result) :: result
  double precision :: fluxes(2*AXES)
  integer :: first(AXES), last(AXES), rank = 0, ranks = 1, comm, level, status, file
  character(16) :: mode, device

  call get_command_argument(1, mode)
  call get_command_argument(2, device)
  if (mode == "alone") then
    call ferry_job_create(job, error, on_host=device == "host")
  else
    call MPI_Init_thread(MPI_THREAD_FUNNELED, level, status)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, status)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, status)
    call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, comm, status)
    call ferry_job_create(job, error, comm, on_host=device == "host")
  end if

  allocate (k, source=reshape([real(wp) ::], n + 1, pad=[0.0_wp]))
  open (newunit=file, file="inputs", access="stream", action="read")
  read (file) mirrored_f, shift, fixed, initial, k
  close (file)

  call ferry_poisson_create(solver, job, n, error, spacing=spacing(:AXES), cells=.true., kind=wp, &
                            sides=sides(:2*AXES), robin=spread(2.5d0, 1, 2*AXES))
  call ferry_poisson_share(solver, first, last)
  call ferry_poisson_set_coefficients(solver, error, on_faces=.true., &
                                      kx=ferry_values(k(FACES(1))), &
                                      ky=ferry_values(2*k(FACES(2))), &
#if AXES == 3
                                      kz=ferry_values(3.0_wp), &
#endif
                                      shift=ferry_values(shift(SHARE)), &
                                      fixed=ferry_values(fixed(SHARE)))
  allocate (u(PADDED), source=77.0_wp)
  u(SHARE) = initial(SHARE)
  if (mode == "misfit" .and. rank == ranks - 1) u = k
  call ferry_poisson_solve(solver, mirrored_f(BACKWARDS), u, result, error, ghosts=ghosts(:AXES), &
                           west=ferry_values(0.5), south=ferry_values(initial(FIRST_ROW)))
  call ferry_poisson_fluxes(solver, fluxes, error)
  if (error%status /= 0) print '(i0, 1x, a)', error%status, error%message

  write (device, '("u-", i0)') rank
  open (newunit=file, file=device, access="stream", status="replace")
  write (file) dble([first, last, merge(1, 0, result%converged)]), fluxes, dble(u)
  close (file)
  call ferry_poisson_destroy(solver)
  call ferry_job_destroy(job)
  if (mode /= "alone") call MPI_Finalize(status)
end program
