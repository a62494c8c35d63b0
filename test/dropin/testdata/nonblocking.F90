! Non-blocking and persistent collectives through mpif.h, or with -DUSE_MPI or -DUSE_MPI_F08 through
! a module. With -DEXTENSION the persistent ones have Open MPI 4's names.
! It needs 2 ranks and the bound abs:1e-3 on every call.
#ifdef EXTENSION
#define MPI_Allreduce_init MPIX_Allreduce_init
#define MPI_Bcast_init MPIX_Bcast_init
#define MPI_Alltoallv_init MPIX_Alltoallv_init
#endif
#ifdef USE_MPI_F08
#define REQUEST type(MPI_Request)
#else
#define REQUEST integer
#endif
#define WORLD MPI_COMM_WORLD
#define D MPI_DOUBLE_PRECISION

program nonblocking
#if defined(USE_MPI_F08)
  use mpi_f08
#ifdef EXTENSION
  use mpi_f08_ext
#endif
#elif defined(USE_MPI)
  use mpi
#endif
  implicit none
#if !defined(USE_MPI_F08) && !defined(USE_MPI)
  include 'mpif.h'
#endif
  integer, parameter :: n = 8192, calls = 13, ways = 9
  double precision, volatile :: x(2*n), y(2*n, calls)
  integer :: counts(2) = [n, n], places(2) = [0, n], rank, e, way
  REQUEST :: requests(calls), kept(3)

  call MPI_Init(e)
  call MPI_Comm_rank(WORLD, rank, e)

  do way = 1, ways
    call fill()
    call MPI_Iallreduce(MPI_IN_PLACE, y(1, 1), n, D, MPI_SUM, WORLD, requests(1), e)
    call MPI_Ibcast(y(1, 2), n, D, 1, WORLD, requests(2), e)
    call MPI_Ialltoallv(x, counts, places, D, y(1, 3), counts, places, D, WORLD, requests(3), e)
    call MPI_Ialltoall(x, n, D, y(1, 4), n, D, WORLD, requests(4), e)
    call MPI_Ireduce(x, y(1, 5), n, D, MPI_SUM, 1, WORLD, requests(5), e)
    call MPI_Ireduce_scatter(x, y(1, 6), counts, D, MPI_SUM, WORLD, requests(6), e)
    call MPI_Ireduce_scatter_block(x, y(1, 7), n, D, MPI_SUM, WORLD, requests(7), e)
    call MPI_Iallgather(x, n, D, y(1, 8), n, D, WORLD, requests(8), e)
    call MPI_Iallgatherv(x, n, D, y(1, 9), counts, places, D, WORLD, requests(9), e)
    call MPI_Igather(x, n, D, y(1, 10), n, D, 0, WORLD, requests(10), e)
    call MPI_Igatherv(x, n, D, y(1, 11), counts, places, D, 0, WORLD, requests(11), e)
    call MPI_Iscatter(x, n, D, y(1, 12), n, D, 0, WORLD, requests(12), e)
    call MPI_Iscatterv(x, counts, places, D, y(1, 13), n, D, 0, WORLD, requests(13), e)
    call complete(calls, way)
    call check_first_three()
    call check('Ialltoall', y(:, 4) - [wave(0, rank), wave(1, rank)])
    if (rank == 1) call check('Ireduce', y(:n, 5) - wave(0, 0) - wave(1, 0))
    call check('Ireduce_scatter', y(:n, 6) - wave(0, rank) - wave(1, rank))
    call check('Ireduce_scatter_block', y(:n, 7) - wave(0, rank) - wave(1, rank))
    call check('Iallgather', y(:, 8) - [wave(0, 0), wave(1, 0)])
    call check('Iallgatherv', y(:, 9) - [wave(0, 0), wave(1, 0)])
    if (rank == 0) call check('Igather', y(:, 10) - [wave(0, 0), wave(1, 0)])
    if (rank == 0) call check('Igatherv', y(:, 11) - [wave(0, 0), wave(1, 0)])
    if (rank == 1) call check('Iscatter', y(:n, 12) - wave(0, 1))
    if (rank == 1) call check('Iscatterv', y(:n, 13) - wave(0, 1))
  end do

  call MPI_Allreduce_init(MPI_IN_PLACE, y(1, 1), n, D, MPI_SUM, WORLD, MPI_INFO_NULL, kept(1), e)
  call MPI_Bcast_init(y(1, 2), n, D, 1, WORLD, MPI_INFO_NULL, kept(2), e)
  call MPI_Alltoallv_init(x, counts, places, D, y(1, 3), counts, places, D, WORLD, MPI_INFO_NULL, kept(3), e)
  do way = 1, 4 ! MPICH 4.0's own persistent collectives fail in the other ways.
    call fill()
    if (rank == 0) then
      call MPI_Startall(3, kept, e)
    else
      call MPI_Start(kept(3), e)
      call MPI_Start(kept(1), e)
      call MPI_Start(kept(2), e)
    end if
    requests(:3) = kept
    call complete(3, way)
    call check_first_three()
  end do
  do way = 1, 3
    call MPI_Request_free(kept(way), e)
    if (kept(way) /= MPI_REQUEST_NULL) error stop 'a freed request is not null'
  end do
  call MPI_Finalize(e)

contains

  ! What a rank sends in a part, which changes with the way.
  function wave(from, part)
    integer, intent(in) :: from, part
    double precision :: wave(n)
    integer :: i
    wave = [(nint(sin(i*0.003d0 + from + 2*part + 4*way)*2**20), i = 1, n)]/2d0**20
  end function

  subroutine fill()
    x = [wave(rank, 0), wave(rank, 1)]
    y = 99
    y(:, 1) = x
    y(:, 2) = x
  end subroutine

  subroutine complete(m, way)
    integer, intent(in) :: m, way
    integer :: i, left, done, which(calls)
    logical :: flag
#ifdef USE_MPI_F08
    type(MPI_Status) :: status
#else
    integer :: status(MPI_STATUS_SIZE)
#endif
    left = m
    do while (left > 0)
      flag = .true.
      done = merge(m, 1, way == 2 .or. way == 5)
      select case (way)
      case (1); call MPI_Wait(requests(left), status, e)
      case (2); call MPI_Waitall(m, requests, MPI_STATUSES_IGNORE, e)
      case (3); call MPI_Test(requests(left), flag, MPI_STATUS_IGNORE, e)
      case (4)
        call MPI_Request_get_status(requests(left), flag, status, e)
        if (flag) call MPI_Wait(requests(left), MPI_STATUS_IGNORE, e)
      case (5); call MPI_Testall(m, requests, flag, MPI_STATUSES_IGNORE, e)
      case (6); call MPI_Waitany(m, requests, i, status, e)
      case (7); call MPI_Testany(m, requests, i, flag, status, e)
      case (8); call MPI_Waitsome(m, requests, done, which, MPI_STATUSES_IGNORE, e)
      case (9); call MPI_Testsome(m, requests, done, which, MPI_STATUSES_IGNORE, e)
      end select
      if (e /= MPI_SUCCESS .or. done < 0) error stop 'a completion failed'
      if (flag) left = left - done
    end do
    do i = 1, m
      if (m == calls .and. requests(i) /= MPI_REQUEST_NULL) error stop 'a complete request is not null'
      if (m < calls .and. requests(i) == MPI_REQUEST_NULL) error stop 'a persistent request became null'
    end do
  end subroutine

  subroutine check_first_three()
    call check('Allreduce', y(:n, 1) - wave(0, 0) - wave(1, 0))
    call check('Bcast', y(:n, 2) - wave(1, 0))
    call check('Alltoallv', y(:, 3) - [wave(0, rank), wave(1, rank)])
  end subroutine

  subroutine check(what, error)
    character(*), intent(in) :: what
    double precision, intent(in) :: error(:)
    if (.not. all(abs(error) <= 1d-3) .or. all(error == 0)) then
      print *, what, ' on rank', rank, 'in way', way, 'has error', maxval(abs(error))
      error stop 'the error must be within the bound, and not zero'
    end if
  end subroutine
end program
