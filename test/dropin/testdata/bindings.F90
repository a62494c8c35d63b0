! The same calls through mpif.h, or with -DUSE_MPI or -DUSE_MPI_F08 through a module.
! It needs 2 ranks and the bound abs:1e-3.
program bindings
  use, intrinsic :: ieee_exceptions
#if defined(USE_MPI_F08)
  use mpi_f08
#elif defined(USE_MPI)
  use mpi
#endif
  implicit none
#if !defined(USE_MPI_F08) && !defined(USE_MPI)
  include 'mpif.h'
#endif
  integer, parameter :: n = 32768
  real :: r(n), strided(2*n)
  double precision :: d(n), both(2*n)
  complex :: c(n), cs(2*n)
  complex(8), volatile :: z(2*n), zs(2*n)
  integer :: rank, e
  integer(MPI_ADDRESS_KIND) :: places(1) = [16*n]
#ifdef USE_MPI_F08
  type(MPI_Comm) :: line
  type(MPI_Datatype) :: types(2)
  type(MPI_Request) :: request
#else
  integer :: line, types(2), request
#endif

  call MPI_Init(e)
  call ieee_set_halting_mode(ieee_usual, .true.) ! Not earlier: UCX divides by zero in MPI_Init.
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)

  r = real(wave(rank))
  call MPI_Allreduce(MPI_IN_PLACE, r, n, MPI_REAL, MPI_SUM, MPI_COMM_WORLD, e)
  call check('Allreduce', dble(r) - wave(0) - wave(1))

  d = wave(rank)
  if (rank == 1) then
    call MPI_Reduce(MPI_IN_PLACE, d, n, MPI_DOUBLE_PRECISION, MPI_SUM, 1, MPI_COMM_WORLD, e)
    call check('Reduce', d - wave(0) - wave(1))
  else
    call MPI_Reduce(d, both, n, MPI_DOUBLE_PRECISION, MPI_SUM, 1, MPI_COMM_WORLD, e)
  end if

  both = [wave(rank), wave(rank + 2)]
  call MPI_Reduce_scatter(both, d, [n, n], MPI_REAL8, MPI_SUM, MPI_COMM_WORLD, e)
  call check('Reduce_scatter', d - wave(2*rank) - wave(2*rank + 1))

  strided = 7
  strided(::2) = real(wave(rank))
  call MPI_Bcast(strided(::2), n, MPI_REAL, 1, MPI_COMM_WORLD, e)
  call check('Bcast', dble(strided(::2)) - wave(1))
  if (any(strided(2::2) /= 7)) error stop 'Bcast wrote between the elements'

  c = cmplx(wave(rank), wave(rank + 2))
  call MPI_Allgather(c, n, MPI_COMPLEX, cs, n, MPI_COMPLEX, MPI_COMM_WORLD, e)
  call check('Allgather', dble(aimag(cs(n + 1:))) - wave(3))

  z = cmplx([wave(rank), wave(rank + 2)], 0, 8)
  call MPI_Alltoall(z, n, MPI_DOUBLE_COMPLEX, zs, n, MPI_DOUBLE_COMPLEX, MPI_COMM_WORLD, e)
  call check('Alltoall', [dble(zs(:n)) - wave(2*rank), dble(zs(n + 1:)) - wave(2*rank + 1)])

  call MPI_Alltoallv(z, [n, n], [0, n], MPI_COMPLEX16, zs, [n, n], [n, 0], MPI_COMPLEX16, MPI_COMM_WORLD, e)
  call check('Alltoallv', [dble(zs(n + 1:)) - wave(2*rank), dble(zs(:n)) - wave(2*rank + 1)])

  types = MPI_COMPLEX16
  call MPI_Alltoallw(z, [n, n], [0, 16*n], types, zs, [n, n], [0, 16*n], types, MPI_COMM_WORLD, e)
  call check('Alltoallw', [dble(zs(:n)) - wave(2*rank), dble(zs(n + 1:)) - wave(2*rank + 1)])

  ! MPICH 4.0's mpi_f08 takes no other topology in Neighbor_alltoallw.
  call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [1 - rank], [1], 1, [1 - rank], [1], MPI_INFO_NULL, .false., line, e)
  call MPI_Neighbor_alltoallw(z, [n], places, types, zs, [n], places, types, line, e)
  call check('Neighbor_alltoallw', dble(zs(n + 1:)) - wave(3 - rank))
  call MPI_Ineighbor_allgather(z(1), n, MPI_COMPLEX16, zs(1), n, MPI_COMPLEX16, line, request, e)
  call MPI_Wait(request, MPI_STATUS_IGNORE, e)
  call check('Ineighbor_allgather', dble(zs(:n)) - wave(1 - rank))

  call MPI_Finalize(e)

contains

  ! Values that single precision holds exactly, as it does their sums.
  function wave(key)
    integer, intent(in) :: key
    double precision :: wave(n)
    integer :: i
    wave = [(nint(sin(i*0.003d0 + key)*2**20), i = 1, n)]/2d0**20
  end function

  subroutine check(what, error)
    character(*), intent(in) :: what
    double precision, intent(in) :: error(:)
    if (e /= MPI_SUCCESS .or. .not. all(abs(error) <= 1d-3) .or. all(error == 0)) then
      print *, what, ' on rank', rank, 'has status', e, 'and error', maxval(abs(error))
      error stop 'the error must be within the bound, and not zero'
    end if
  end subroutine
end program
