! Ferry's job and solver, for Fortran 2008. Compile this file with your program, and link libferry.
! fortran.md, in share/doc/ferry, is the manual.
!
!   call ferry_job_create(job, error, comm)
!   call ferry_poisson_create(solver, job, [nx, ny, nz], error)
!   call ferry_poisson_solve(solver, f, u, result, error)

! The C headers' structs and functions, for the module below.
module ferry_c
  use, intrinsic :: iso_c_binding
  implicit none

  ! The kind for C's bool, which holds 0 or 1. In ifx and nvfortran a true logical(c_bool) is 0xFF.
  integer, parameter :: flag = c_signed_char

  integer(c_int), parameter :: FERRY_BAD_INPUT = 2
  integer(c_int), parameter :: FERRY_F64 = 0, FERRY_F32 = 1, FERRY_NUMBER = 1, FERRY_ON_HOST = 2
  integer(c_int), parameter :: FERRY_BC_DIRICHLET = 0, FERRY_BC_NEUMANN = 1, &
                               FERRY_BC_PERIODIC = 2, FERRY_BC_ROBIN = 3, FERRY_BC_OPEN = 4
  integer(c_int), parameter :: FERRY_METHOD_AUTO = 0, FERRY_METHOD_DIRECT = 1, &
                               FERRY_METHOD_MULTIGRID = 2, FERRY_METHOD_ALGEBRAIC = 3

  type, bind(c) :: c_error
    integer(c_int) :: status = 0
    character(kind=c_char) :: message(4092) = c_null_char
  end type

  type, bind(c) :: c_job_options
    type(c_ptr) :: devices = c_null_ptr
    integer(c_int) :: device_count = 0
    integer(flag) :: on_host = 0, one_device_per_rank = 0, round_robin = 0
    type(c_funptr) :: notice = c_null_funptr
    type(c_ptr) :: context = c_null_ptr
  end type

  type, bind(c) :: c_box
    integer(c_int64_t) :: low(3) = 0, high(3) = 1
  end type

  type, bind(c) :: c_grid_options
    integer(c_int64_t) :: size(3)
    integer(c_int) :: halo, sides(6), ranks(3)
    type(c_ptr) :: share
    integer(c_int) :: path
  end type

  type, bind(c) :: c_positions
    type(c_ptr) :: values = c_null_ptr
    integer(c_int64_t) :: count = 0
  end type

  type, bind(c) :: c_poisson_options
    integer(c_int64_t) :: size(3) = 0
    real(c_double) :: spacing(3) = 0
    integer(flag) :: cells = 0
    integer(c_int) :: sides(6) = 0
    real(c_double) :: robin(6) = 0
    integer(c_int) :: type = 0, ranks(3) = 0
    type(c_ptr) :: share = c_null_ptr
    integer(c_int) :: path = 0
    integer(flag) :: jacobi = 0
    integer(c_int) :: fuse = 0, kernel = 0
    integer(flag) :: robin_is_given = 0
    integer(c_int) :: method = 0
    type(c_positions) :: coordinates(3)
  end type

  type, bind(c) :: c_values
    integer(c_int) :: kind = 0
    type(c_ptr) :: data = c_null_ptr
    real(c_double) :: number = 0
    integer(c_int) :: ghosts(3) = 0
    integer(c_int64_t) :: stride(3) = 0
    type(c_funptr) :: function = c_null_funptr
    type(c_ptr) :: name = c_null_ptr
  end type

  type, bind(c) :: c_poisson_coefficients
    type(c_values) :: k(3)
    integer(flag) :: on_faces = 0
    type(c_values) :: shift, fixed
    integer(flag) :: drifted = 0
  end type

  type, bind(c) :: c_poisson_problem
    type(c_values) :: source, initial, sides(6), solution
    real(c_double) :: tolerance = 0
    integer(c_int64_t) :: iterations = 0
    integer(flag) :: exactly = 0, warm_start = 0
  end type

  type, bind(c) :: c_poisson_result
    integer(flag) :: converged
    integer(c_int) :: ending
    integer(c_int64_t) :: iterations
    real(c_double) :: residual, removed_mean, reference, best
    integer(c_int64_t) :: stalls
    character(kind=c_char) :: remark(256)
    integer(c_int) :: reason
  end type

  type, bind(c) :: c_poisson_facts ! only its start: the library makes it, and may add members
    type(c_ptr) :: grid
  end type

  interface
    type(c_ptr) function c_job_create(comm, options, error) bind(c, name="ferry_job_create_f")
      import
      type(c_ptr), value :: comm
      type(c_job_options), intent(in) :: options
      type(c_error), intent(inout) :: error
    end function

    subroutine c_job_destroy(job) bind(c, name="ferry_job_destroy")
      import
      type(c_ptr), value :: job
    end subroutine

    type(c_ptr) function c_grid_describe(grid) bind(c, name="ferry_grid_describe")
      import
      type(c_ptr), value :: grid
    end function

    type(c_ptr) function c_create(job, options, error) bind(c, name="ferry_poisson_create")
      import
      type(c_ptr), value :: job
      type(c_poisson_options), intent(in) :: options
      type(c_error), intent(inout) :: error
    end function

    subroutine c_destroy(solver) bind(c, name="ferry_poisson_destroy")
      import
      type(c_ptr), value :: solver
    end subroutine

    type(c_ptr) function c_describe(solver) bind(c, name="ferry_poisson_describe")
      import
      type(c_ptr), value :: solver
    end function

    integer(flag) function c_set_coefficients(solver, coefficients, error) &
      bind(c, name="ferry_poisson_set_coefficients")
      import
      type(c_ptr), value :: solver
      type(c_poisson_coefficients), intent(in) :: coefficients
      type(c_error), intent(inout) :: error
    end function

    type(c_poisson_result) function c_solve(solver, problem, error) &
      bind(c, name="ferry_poisson_solve")
      import
      type(c_ptr), value :: solver
      type(c_poisson_problem), intent(in) :: problem
      type(c_error), intent(inout) :: error
    end function

    integer(flag) function c_fluxes(solver, fluxes, error) bind(c, name="ferry_poisson_fluxes")
      import
      type(c_ptr), value :: solver
      real(c_double), intent(inout) :: fluxes(6)
      type(c_error), intent(inout) :: error
    end function

    integer(flag) function c_fixed_fluxes(solver, net, outward, error) &
      bind(c, name="ferry_poisson_fixed_fluxes")
      import
      type(c_ptr), value :: solver
      real(c_double), intent(inout) :: net, outward
      type(c_error), intent(inout) :: error
    end function

    integer(flag) function c_face_fluxes(solver, axis, fluxes, error) &
      bind(c, name="ferry_poisson_face_fluxes")
      import
      type(c_ptr), value :: solver
      integer(c_int), value :: axis
      type(c_values), intent(in) :: fluxes
      type(c_error), intent(inout) :: error
    end function

    integer(flag) function c_apply(solver, u, product, error) bind(c, name="ferry_poisson_apply")
      import
      type(c_ptr), value :: solver
      type(c_values), intent(in) :: u, product
      type(c_error), intent(inout) :: error
    end function
  end interface
end module ferry_c

! Every routine that takes an `error` is collective, and does nothing if any rank's is already set.
module ferry
  use ferry_c
  implicit none
  private

  public :: ferry_error, ferry_job, ferry_poisson, ferry_poisson_result, ferry_values
  public :: ferry_job_create, ferry_job_destroy
  public :: ferry_poisson_create, ferry_poisson_destroy, ferry_poisson_share
  public :: ferry_poisson_set_coefficients, ferry_poisson_solve, ferry_poisson_fluxes
  public :: ferry_poisson_fixed_fluxes, ferry_poisson_face_fluxes, ferry_poisson_apply
  public :: FERRY_BC_DIRICHLET, FERRY_BC_NEUMANN, FERRY_BC_PERIODIC, FERRY_BC_ROBIN, FERRY_BC_OPEN
  public :: FERRY_METHOD_AUTO, FERRY_METHOD_DIRECT, FERRY_METHOD_MULTIGRID, FERRY_METHOD_ALGEBRAIC

  integer, parameter :: sp = c_float, dp = c_double
  character(*), parameter :: side_names(6) = &
    [character(6) :: "west", "east", "south", "north", "bottom", "top"]

  type :: ferry_error
    integer :: status = 0 ! as Ferry's exit codes
    character(:), allocatable :: message
  end type

  type :: ferry_job
    private
    type(c_ptr) :: handle = c_null_ptr
  end type

  type :: ferry_poisson
    private
    type(c_ptr) :: handle = c_null_ptr
    integer :: axes = 0, kind = dp
    integer :: first(3) = 1, extent(3) = 0 ! of this rank's share
  end type

  type :: ferry_poisson_result
    logical :: converged = .false.
    integer(c_int64_t) :: iterations = 0
    real(dp) :: residual = 0, removed_mean = 0
    character(:), allocatable :: remark ! why it ended short of the tolerance
  end type

  ! A number, or a copy of an array, so that it may be made from any expression.
  type :: ferry_values
    private
    integer :: axes = 0, extent(3) = 1
    real(dp), allocatable :: doubles(:)
  end type

  ! Where values wait during a call, in single precision.
  type :: singles
    real(sp), allocatable :: values(:)
  end type

  ! A caller's own array.
  type :: array_view
    integer :: axes, kind, extent(3)
    type(c_values) :: values
  end type

  ! Interoperable types with the same name and members are one type. So this is mpi_f08's, and no
  ! MPI module, which would be for one compiler only, is needed here.
  type, bind(c) :: MPI_Comm
    integer(c_int) :: MPI_VAL
  end type

  interface ferry_job_create
    module procedure create_job, create_job_f08
  end interface

  interface ferry_values
    module procedure values_0d, values_1d, values_2d, values_3d, &
                     values_0s, values_1s, values_2s, values_3s
  end interface

  interface ferry_poisson_solve
    module procedure solve_2d, solve_3d, solve_2s, solve_3s
  end interface

  interface ferry_poisson_apply
    module procedure apply_2d, apply_3d, apply_2s, apply_3s
  end interface

  interface ferry_poisson_face_fluxes
    module procedure faces_2d, faces_3d, faces_2s, faces_3s
  end interface

  interface view_of
    module procedure view_2d, view_3d, view_2s, view_3s
  end interface

contains

  integer(flag) function flag_of(condition)
    logical, intent(in) :: condition
    flag_of = 0
    if (condition) flag_of = 1
  end function

  ! Errors

  function text_of(characters) result(text)
    character(kind=c_char), intent(in) :: characters(:)
    character(:), allocatable :: text
    integer :: k
    text = repeat(" ", sum(maxloc(merge(1, 0, characters == c_null_char))) - 1)
    do k = 1, len(text)
      text(k:k) = characters(k)
    end do
  end function

  function list_of(numbers) result(text)
    integer, intent(in) :: numbers(:)
    character(:), allocatable :: text
    character(64) :: line
    write (line, '(*(i0, :, ", "))') numbers
    text = "(" // trim(line) // ")"
  end function

  ! The first error stays. The library's next call gives it to all ranks.
  subroutine fail(error, message)
    type(ferry_error), intent(inout) :: error
    character(*), intent(in) :: message
    if (error%status == 0) error = ferry_error(FERRY_BAD_INPUT, message)
  end subroutine

  type(c_error) function to_c(error)
    type(ferry_error), intent(in) :: error
    integer :: k
    to_c%status = error%status
    if (.not. allocated(error%message) .or. error%status == 0) return
    do k = 1, min(len(error%message), size(to_c%message) - 1)
      to_c%message(k) = error%message(k:k)
    end do
  end function

  subroutine from_c(error, found)
    type(ferry_error), intent(inout) :: error
    type(c_error), intent(in) :: found
    error%status = found%status
    error%message = text_of(found%message)
  end subroutine

  logical function has_size(list_size, wanted, name, error)
    integer, intent(in) :: list_size, wanted
    character(*), intent(in) :: name
    type(ferry_error), intent(inout) :: error
    has_size = list_size == wanted
    if (.not. has_size) call fail(error, name // " has shape " // list_of([list_size]) // &
                                  ", but the grid needs " // list_of([wanted]) // ".")
  end function

  ! The job

  ! Without `comm` the job is this process alone, and MPI is started unless it is running.
  subroutine create_job(job, error, comm, device, on_host)
    type(ferry_job), intent(out) :: job
    type(ferry_error), intent(inout) :: error
    integer, intent(in), optional :: comm, device
    logical, intent(in), optional :: on_host
    integer(c_int), target :: handle, number
    type(c_ptr) :: given
    type(c_job_options) :: options
    type(c_error) :: found

    given = c_null_ptr
    if (present(comm)) then
      handle = comm
      given = c_loc(handle)
    end if
    if (present(device)) then
      number = device
      options%devices = c_loc(number)
      options%device_count = 1
    end if
    if (present(on_host)) options%on_host = flag_of(on_host)
    options%one_device_per_rank = 1
    found = to_c(error)
    job%handle = c_job_create(given, options, found)
    call from_c(error, found)
  end subroutine

  subroutine create_job_f08(job, error, comm, device, on_host)
    type(ferry_job), intent(out) :: job
    type(ferry_error), intent(inout) :: error
    type(MPI_Comm), intent(in) :: comm
    integer, intent(in), optional :: device
    logical, intent(in), optional :: on_host
    call create_job(job, error, int(comm%MPI_VAL), device, on_host)
  end subroutine

  ! After its solvers, and before MPI_Finalize.
  subroutine ferry_job_destroy(job)
    type(ferry_job), intent(inout) :: job
    call c_job_destroy(job%handle)
    job%handle = c_null_ptr
  end subroutine

  ! The solver

  ! `n` is [nx, ny] or [nx, ny, nz]. `first` and `last` are this rank's points, counted from 1.
  subroutine ferry_poisson_create(solver, job, n, error, spacing, cells, sides, robin, kind, &
                                  ranks, first, last, method, x, y, z)
    type(ferry_poisson), intent(out) :: solver
    type(ferry_job), intent(in) :: job
    integer, intent(in) :: n(:)
    type(ferry_error), intent(inout) :: error
    real(dp), intent(in), optional :: spacing(:), robin(:)
    logical, intent(in), optional :: cells
    integer, intent(in), optional :: sides(:), kind, ranks(:), first(:), last(:), method
    real(dp), intent(in), optional :: x(:), y(:), z(:)
    type(ferry_values), target :: positions(3)
    type(c_poisson_options) :: options
    type(c_box), target :: box
    type(c_error) :: found
    integer :: axes, a

    axes = min(size(n), 3)
    if (size(n) < 2 .or. size(n) > 3 .or. any(n < 1)) &
      call fail(error, "a grid's size is [nx, ny] or [nx, ny, nz], each at least 1.")
    options%size(:axes) = n(:axes)
    if (present(cells)) options%cells = flag_of(cells)
    if (present(spacing)) then
      if (has_size(size(spacing), axes, "spacing", error)) options%spacing(:axes) = spacing
    end if
    if (present(sides)) then
      if (has_size(size(sides), 2*axes, "sides", error)) options%sides(:2*axes) = sides
    end if
    if (present(robin)) then
      if (has_size(size(robin), 2*axes, "robin", error)) options%robin(:2*axes) = robin
      options%robin_is_given = 1
    else if (any(options%sides == FERRY_BC_ROBIN)) then
      call fail(error, "a Robin side needs `robin`, its coefficient.")
    end if
    if (present(ranks)) then
      if (has_size(size(ranks), axes, "ranks", error)) options%ranks(:axes) = ranks
    end if
    if (present(first) .and. present(last)) then
      if (has_size(size(first), axes, "first", error)) box%low(:axes) = first - 1
      if (has_size(size(last), axes, "last", error)) box%high(:axes) = last
      options%share = c_loc(box)
    else if (present(first) .or. present(last)) then
      call fail(error, "give both `first` and `last`, or neither.")
    end if
    if (present(method)) options%method = method
    if (present(x)) positions(1) = ferry_values([x, 0.0_dp]) ! one more, so that none is empty
    if (present(y)) positions(2) = ferry_values([y, 0.0_dp])
    if (present(z)) positions(3) = ferry_values([z, 0.0_dp])
    do a = 1, 3
      if (positions(a)%axes > 0) options%coordinates(a) = &
        c_positions(c_loc(positions(a)%doubles(1)), positions(a)%extent(1) - 1)
    end do
    if (present(kind)) solver%kind = kind
    if (all(solver%kind /= [sp, dp])) call fail(error, "`kind` must be real32 or real64.")
    options%type = merge(FERRY_F32, FERRY_F64, solver%kind == sp)

    found = to_c(error)
    solver%handle = c_create(job%handle, options, found)
    call from_c(error, found)
    solver%axes = axes
    if (c_associated(solver%handle)) call find_share(solver)
  end subroutine

  subroutine find_share(solver)
    type(ferry_poisson), intent(inout) :: solver
    type(c_poisson_facts), pointer :: facts
    type(c_grid_options), pointer :: grid
    type(c_box), pointer :: box
    call c_f_pointer(c_describe(solver%handle), facts)
    call c_f_pointer(c_grid_describe(facts%grid), grid)
    call c_f_pointer(grid%share, box)
    solver%first = int(box%low) + 1
    solver%extent = int(box%high - box%low)
  end subroutine

  ! This rank's points, counted from 1. A solver that could not be made has none.
  subroutine ferry_poisson_share(solver, first, last)
    type(ferry_poisson), intent(in) :: solver
    integer, intent(out) :: first(:), last(:)
    first = reshape(solver%first, shape(first), pad=[1])
    last = reshape(solver%first + solver%extent - 1, shape(last), pad=[1])
  end subroutine

  subroutine ferry_poisson_destroy(solver)
    type(ferry_poisson), intent(inout) :: solver
    call c_destroy(solver%handle)
    solver%handle = c_null_ptr
  end subroutine

  ! Replaces all of them. Give `k`, or one for each axis, which may lie `on_faces`.
  subroutine ferry_poisson_set_coefficients(solver, error, k, kx, ky, kz, on_faces, shift, fixed, &
                                            drifted)
    type(ferry_poisson), intent(inout) :: solver
    type(ferry_error), intent(inout) :: error
    type(ferry_values), intent(in), optional, target :: k, kx, ky, kz, shift, fixed
    logical, intent(in), optional :: on_faces, drifted
    type(c_poisson_coefficients) :: given
    type(singles), target :: room(5)
    type(c_error) :: found
    integer :: n(solver%axes), more(3, 3)
    logical :: per_axis(3), is_set

    if (present(on_faces)) given%on_faces = flag_of(on_faces)
    if (present(drifted)) given%drifted = flag_of(drifted)
    per_axis = [present(kx), present(ky), present(kz)]
    if (any(per_axis) .and. (present(k) .or. .not. all(per_axis(:solver%axes)))) &
      call fail(error, "give either k, or kx and ky and, with three axes, kz.")
    n = solver%extent(:solver%axes)
    more = given%on_faces*reshape([1, 0, 0, 0, 1, 0, 0, 0, 1], [3, 3])
    call pass(solver, k, "k", n + more(:size(n), 1), given%k(1), room(1), error)
    call pass(solver, kx, "kx", n + more(:size(n), 1), given%k(1), room(1), error)
    call pass(solver, ky, "ky", n + more(:size(n), 2), given%k(2), room(2), error)
    call pass(solver, kz, "kz", n + more(:size(n), 3), given%k(3), room(3), error)
    call pass(solver, shift, "shift", n, given%shift, room(4), error)
    call pass(solver, fixed, "fixed", n, given%fixed, room(5), error)
    found = to_c(error)
    is_set = c_set_coefficients(solver%handle, given, found) /= 0
    call from_c(error, found)
  end subroutine

  ! What flows in through each of the 4 or 6 sides, for the last answer.
  subroutine ferry_poisson_fluxes(solver, fluxes, error)
    type(ferry_poisson), intent(inout) :: solver
    real(dp), intent(out) :: fluxes(:)
    type(ferry_error), intent(inout) :: error
    real(dp) :: all_sides(6)
    type(c_error) :: found
    logical :: fits
    fits = has_size(size(fluxes), 2*solver%axes, "fluxes", error)
    found = to_c(error)
    fluxes = 0
    if (c_fluxes(solver%handle, all_sides, found) /= 0) fluxes = all_sides(:size(fluxes))
    call from_c(error, found)
  end subroutine

  ! What flows out of all fixed points, and out of those that give more than they take.
  subroutine ferry_poisson_fixed_fluxes(solver, net, outward, error)
    type(ferry_poisson), intent(inout) :: solver
    real(dp), intent(out) :: net, outward
    type(ferry_error), intent(inout) :: error
    type(c_error) :: found
    logical :: is_known
    net = 0
    outward = 0
    found = to_c(error)
    is_known = c_fixed_fluxes(solver%handle, net, outward, found) /= 0
    call from_c(error, found)
  end subroutine

  ! Values

  type(ferry_values) function values_0d(number) result(values)
    real(dp), intent(in) :: number
    allocate (values%doubles(1), source=number)
  end function

  type(ferry_values) function values_1d(array) result(values)
    real(dp), intent(in) :: array(:)
    call copy_into(values, array, shape(array))
  end function

  type(ferry_values) function values_2d(array) result(values)
    real(dp), intent(in) :: array(:, :)
    call copy_into(values, array, shape(array))
  end function

  type(ferry_values) function values_3d(array) result(values)
    real(dp), intent(in) :: array(:, :, :)
    call copy_into(values, array, shape(array))
  end function

  type(ferry_values) function values_0s(number) result(values)
    real(sp), intent(in) :: number
    allocate (values%doubles(1), source=real(number, dp))
  end function

  type(ferry_values) function values_1s(array) result(values)
    real(sp), intent(in) :: array(:)
    call copy_into(values, real(array, dp), shape(array))
  end function

  type(ferry_values) function values_2s(array) result(values)
    real(sp), intent(in) :: array(:, :)
    call copy_into(values, real(array, dp), shape(array))
  end function

  type(ferry_values) function values_3s(array) result(values)
    real(sp), intent(in) :: array(:, :, :)
    call copy_into(values, real(array, dp), shape(array))
  end function

  subroutine copy_into(values, array, extent)
    type(ferry_values), intent(out) :: values
    integer, intent(in) :: extent(:)
    real(dp), intent(in) :: array(product(int(extent, c_int64_t)))
    values%axes = size(extent)
    values%extent(:size(extent)) = extent
    values%doubles = array
  end subroutine

  subroutine pass(solver, values, name, extent, passed, room, error)
    type(ferry_poisson), intent(in) :: solver
    type(ferry_values), intent(in), optional, target :: values
    character(*), intent(in) :: name
    integer, intent(in) :: extent(:)
    type(c_values), intent(inout) :: passed
    type(singles), intent(inout), target :: room
    type(ferry_error), intent(inout) :: error

    if (.not. present(values)) return
    if (.not. allocated(values%doubles)) return
    if (values%axes == 0) then
      passed = c_values(FERRY_NUMBER, number=values%doubles(1))
      return
    end if
    passed%kind = FERRY_ON_HOST
    if (.not. is_same(values%extent(:values%axes), extent)) then
      call fail(error, name // " has shape " // list_of(values%extent(:values%axes)) // &
                ", but this rank's subdomain needs " // list_of(extent) // ".")
    else if (product(min(extent, 1)) > 0 .and. solver%kind == dp) then
      passed%data = c_loc(values%doubles(1))
    else if (product(min(extent, 1)) > 0) then
      room%values = real(values%doubles, sp)
      passed%data = c_loc(room%values(1))
    end if
  end subroutine

  logical function is_same(a, b)
    integer, intent(in) :: a(:), b(:)
    is_same = size(a) == size(b)
    if (is_same) is_same = all(a == b)
  end function

  ! The caller's own arrays, which may be sections: strides come from their elements' addresses.

  type(array_view) function view_2d(a) result(view)
    real(dp), intent(in), target :: a(:, :)
    view = empty_view(dp, shape(a))
    if (all(shape(a) > 0)) call locate(view, c_loc(a(1, 1)), &
      [c_loc(a(size(a, 1), 1)), c_loc(a(1, size(a, 2)))])
  end function

  type(array_view) function view_3d(a) result(view)
    real(dp), intent(in), target :: a(:, :, :)
    view = empty_view(dp, shape(a))
    if (all(shape(a) > 0)) call locate(view, c_loc(a(1, 1, 1)), &
      [c_loc(a(size(a, 1), 1, 1)), c_loc(a(1, size(a, 2), 1)), c_loc(a(1, 1, size(a, 3)))])
  end function

  type(array_view) function view_2s(a) result(view)
    real(sp), intent(in), target :: a(:, :)
    view = empty_view(sp, shape(a))
    if (all(shape(a) > 0)) call locate(view, c_loc(a(1, 1)), &
      [c_loc(a(size(a, 1), 1)), c_loc(a(1, size(a, 2)))])
  end function

  type(array_view) function view_3s(a) result(view)
    real(sp), intent(in), target :: a(:, :, :)
    view = empty_view(sp, shape(a))
    if (all(shape(a) > 0)) call locate(view, c_loc(a(1, 1, 1)), &
      [c_loc(a(size(a, 1), 1, 1)), c_loc(a(1, size(a, 2), 1)), c_loc(a(1, 1, size(a, 3)))])
  end function

  type(array_view) function empty_view(kind, extent) result(view)
    integer, intent(in) :: kind, extent(:)
    view = array_view(size(extent), kind, reshape(extent, [3], pad=[1]), c_values(FERRY_ON_HOST))
  end function

  ! `ends` are the last elements along each axis from `origin`.
  subroutine locate(view, origin, ends)
    type(array_view), intent(inout) :: view
    type(c_ptr), intent(in) :: origin, ends(:)
    integer(c_intptr_t) :: bytes
    integer :: a
    view%values%data = origin
    do a = 1, size(ends)
      bytes = transfer(ends(a), bytes) - transfer(origin, bytes)
      view%values%stride(a) = 1
      if (view%extent(a) > 1) &
        view%values%stride(a) = bytes/(view%extent(a) - 1)/merge(4, 8, view%kind == sp)
    end do
  end subroutine

  function layers_of(solver, ghosts, error) result(layers)
    type(ferry_poisson), intent(in) :: solver
    integer, intent(in), optional :: ghosts(:)
    type(ferry_error), intent(inout) :: error
    integer :: layers(solver%axes)
    layers = 0
    if (.not. present(ghosts)) return
    if (has_size(size(ghosts), solver%axes, "ghosts", error)) layers = ghosts
  end function

  ! An array has the share's shape, alone or with `ghosts` layers on both sides of each axis.
  subroutine pass_view(solver, view, name, ghosts, passed, error, faces_of)
    type(ferry_poisson), intent(in) :: solver
    type(array_view), intent(in) :: view
    character(*), intent(in) :: name
    integer, intent(in) :: ghosts(:)
    type(c_values), intent(out) :: passed
    type(ferry_error), intent(inout) :: error
    integer, intent(in), optional :: faces_of
    integer :: n(solver%axes), a

    n = solver%extent(:solver%axes)
    if (present(faces_of)) n = n + merge(1, 0, [(a, a=1, size(n))] == faces_of)
    passed = view%values
    if (view%kind /= solver%kind) &
      call fail(error, name // " is not of the solver's `kind`, which is real64 by default.")
    if (is_same(view%extent(:view%axes), n + 2*ghosts)) then
      passed%ghosts(:size(ghosts)) = ghosts
    else if (.not. is_same(view%extent(:view%axes), n)) then
      call fail(error, name // " has shape " // list_of(view%extent(:view%axes)) // &
                ", but this rank's subdomain has " // list_of(n) // ", with `ghosts` " // &
                list_of(ghosts) // ".")
    end if
  end subroutine

  ! Solving. u is the initial guess, holds the values of fixed points, and gets the answer.

  subroutine solve_2d(solver, f, u, result, error, ghosts, west, east, south, north, &
                      tolerance, iterations)
    type(ferry_poisson), intent(inout) :: solver
    real(dp), intent(in), target :: f(:, :)
    real(dp), intent(inout), target :: u(:, :)
    type(ferry_poisson_result), intent(out) :: result
    type(ferry_error), intent(inout) :: error
    integer, intent(in), optional :: ghosts(:), iterations
    type(ferry_values), intent(in), optional, target :: west, east, south, north
    real(dp), intent(in), optional :: tolerance
    call solve(solver, view_of(f), view_of(u), result, error, ghosts, tolerance, iterations, &
               west, east, south, north)
  end subroutine

  subroutine solve_3d(solver, f, u, result, error, ghosts, west, east, south, north, bottom, top, &
                      tolerance, iterations)
    type(ferry_poisson), intent(inout) :: solver
    real(dp), intent(in), target :: f(:, :, :)
    real(dp), intent(inout), target :: u(:, :, :)
    type(ferry_poisson_result), intent(out) :: result
    type(ferry_error), intent(inout) :: error
    integer, intent(in), optional :: ghosts(:), iterations
    type(ferry_values), intent(in), optional, target :: west, east, south, north, bottom, top
    real(dp), intent(in), optional :: tolerance
    call solve(solver, view_of(f), view_of(u), result, error, ghosts, tolerance, iterations, &
               west, east, south, north, bottom, top)
  end subroutine

  subroutine solve_2s(solver, f, u, result, error, ghosts, west, east, south, north, &
                      tolerance, iterations)
    type(ferry_poisson), intent(inout) :: solver
    real(sp), intent(in), target :: f(:, :)
    real(sp), intent(inout), target :: u(:, :)
    type(ferry_poisson_result), intent(out) :: result
    type(ferry_error), intent(inout) :: error
    integer, intent(in), optional :: ghosts(:), iterations
    type(ferry_values), intent(in), optional, target :: west, east, south, north
    real(dp), intent(in), optional :: tolerance
    call solve(solver, view_of(f), view_of(u), result, error, ghosts, tolerance, iterations, &
               west, east, south, north)
  end subroutine

  subroutine solve_3s(solver, f, u, result, error, ghosts, west, east, south, north, bottom, top, &
                      tolerance, iterations)
    type(ferry_poisson), intent(inout) :: solver
    real(sp), intent(in), target :: f(:, :, :)
    real(sp), intent(inout), target :: u(:, :, :)
    type(ferry_poisson_result), intent(out) :: result
    type(ferry_error), intent(inout) :: error
    integer, intent(in), optional :: ghosts(:), iterations
    type(ferry_values), intent(in), optional, target :: west, east, south, north, bottom, top
    real(dp), intent(in), optional :: tolerance
    call solve(solver, view_of(f), view_of(u), result, error, ghosts, tolerance, iterations, &
               west, east, south, north, bottom, top)
  end subroutine

  subroutine solve(solver, f, u, result, error, ghosts, tolerance, iterations, &
                   west, east, south, north, bottom, top)
    type(ferry_poisson), intent(inout) :: solver
    type(array_view), intent(in) :: f, u
    type(ferry_poisson_result), intent(out) :: result
    type(ferry_error), intent(inout) :: error
    integer, intent(in), optional :: ghosts(:), iterations
    real(dp), intent(in), optional :: tolerance
    type(ferry_values), intent(in), optional, target :: west, east, south, north, bottom, top
    type(c_poisson_problem) :: problem
    type(c_poisson_result) :: ended
    type(singles), target :: room(6)
    type(c_error) :: found
    integer :: layers(solver%axes)

    layers = layers_of(solver, ghosts, error)
    if (c_associated(solver%handle)) then
      call pass_view(solver, f, "f", layers, problem%source, error)
      call pass_view(solver, u, "u", layers, problem%solution, error)
      call pass_side(1, west)
      call pass_side(2, east)
      call pass_side(3, south)
      call pass_side(4, north)
      call pass_side(5, bottom)
      call pass_side(6, top)
    end if
    problem%initial = problem%solution
    if (present(tolerance)) problem%tolerance = tolerance
    if (present(iterations)) problem%iterations = merge(iterations, -1, iterations > 0)

    found = to_c(error)
    ended = c_solve(solver%handle, problem, found)
    call from_c(error, found)
    result%converged = ended%converged /= 0
    result%iterations = ended%iterations
    result%residual = ended%residual
    result%removed_mean = ended%removed_mean
    result%remark = text_of(ended%remark)

  contains

    subroutine pass_side(side, values)
      integer, intent(in) :: side
      type(ferry_values), intent(in), optional, target :: values
      integer, parameter :: axis(3) = [1, 2, 3]
      call pass(solver, values, trim(side_names(side)), &
                pack(solver%extent, axis /= (side + 1)/2 .and. axis <= solver%axes), &
                problem%sides(side), room(side), error)
    end subroutine
  end subroutine

  ! The operator: product = -div(k grad u) + c u.

  subroutine apply_2d(solver, u, product, error, ghosts)
    type(ferry_poisson), intent(inout) :: solver
    real(dp), intent(in), target :: u(:, :)
    real(dp), intent(inout), target :: product(:, :)
    type(ferry_error), intent(inout) :: error
    integer, intent(in), optional :: ghosts(:)
    call apply(solver, view_of(u), view_of(product), error, ghosts)
  end subroutine

  subroutine apply_3d(solver, u, product, error, ghosts)
    type(ferry_poisson), intent(inout) :: solver
    real(dp), intent(in), target :: u(:, :, :)
    real(dp), intent(inout), target :: product(:, :, :)
    type(ferry_error), intent(inout) :: error
    integer, intent(in), optional :: ghosts(:)
    call apply(solver, view_of(u), view_of(product), error, ghosts)
  end subroutine

  subroutine apply_2s(solver, u, product, error, ghosts)
    type(ferry_poisson), intent(inout) :: solver
    real(sp), intent(in), target :: u(:, :)
    real(sp), intent(inout), target :: product(:, :)
    type(ferry_error), intent(inout) :: error
    integer, intent(in), optional :: ghosts(:)
    call apply(solver, view_of(u), view_of(product), error, ghosts)
  end subroutine

  subroutine apply_3s(solver, u, product, error, ghosts)
    type(ferry_poisson), intent(inout) :: solver
    real(sp), intent(in), target :: u(:, :, :)
    real(sp), intent(inout), target :: product(:, :, :)
    type(ferry_error), intent(inout) :: error
    integer, intent(in), optional :: ghosts(:)
    call apply(solver, view_of(u), view_of(product), error, ghosts)
  end subroutine

  subroutine apply(solver, u, product, error, ghosts)
    type(ferry_poisson), intent(inout) :: solver
    type(array_view), intent(in) :: u, product
    type(ferry_error), intent(inout) :: error
    integer, intent(in), optional :: ghosts(:)
    type(c_values) :: passed(2)
    type(c_error) :: found
    integer :: layers(solver%axes)
    logical :: is_done

    layers = layers_of(solver, ghosts, error)
    if (c_associated(solver%handle)) then
      call pass_view(solver, u, "u", layers, passed(1), error)
      call pass_view(solver, product, "product", layers, passed(2), error)
    end if
    found = to_c(error)
    is_done = c_apply(solver%handle, passed(1), passed(2), found) /= 0
    call from_c(error, found)
  end subroutine

  ! The last answer's -k du/dx on the faces along an axis, of which there is one more than points.

  subroutine faces_2d(solver, axis, fluxes, error)
    type(ferry_poisson), intent(inout) :: solver
    integer, intent(in) :: axis
    real(dp), intent(inout), target :: fluxes(:, :)
    type(ferry_error), intent(inout) :: error
    call write_faces(solver, axis, view_of(fluxes), error)
  end subroutine

  subroutine faces_3d(solver, axis, fluxes, error)
    type(ferry_poisson), intent(inout) :: solver
    integer, intent(in) :: axis
    real(dp), intent(inout), target :: fluxes(:, :, :)
    type(ferry_error), intent(inout) :: error
    call write_faces(solver, axis, view_of(fluxes), error)
  end subroutine

  subroutine faces_2s(solver, axis, fluxes, error)
    type(ferry_poisson), intent(inout) :: solver
    integer, intent(in) :: axis
    real(sp), intent(inout), target :: fluxes(:, :)
    type(ferry_error), intent(inout) :: error
    call write_faces(solver, axis, view_of(fluxes), error)
  end subroutine

  subroutine faces_3s(solver, axis, fluxes, error)
    type(ferry_poisson), intent(inout) :: solver
    integer, intent(in) :: axis
    real(sp), intent(inout), target :: fluxes(:, :, :)
    type(ferry_error), intent(inout) :: error
    call write_faces(solver, axis, view_of(fluxes), error)
  end subroutine

  subroutine write_faces(solver, axis, fluxes, error)
    type(ferry_poisson), intent(inout) :: solver
    integer, intent(in) :: axis
    type(array_view), intent(in) :: fluxes
    type(ferry_error), intent(inout) :: error
    type(c_values) :: passed
    type(c_error) :: found
    logical :: is_done

    if (axis < 1 .or. axis > solver%axes) call fail(error, "`axis` is 1 for x, 2 for y, 3 for z.")
    if (c_associated(solver%handle)) &
      call pass_view(solver, fluxes, "fluxes", spread(0, 1, solver%axes), passed, error, axis)
    found = to_c(error)
    is_done = c_face_fluxes(solver%handle, axis - 1, passed, found) /= 0
    call from_c(error, found)
  end subroutine
end module ferry
