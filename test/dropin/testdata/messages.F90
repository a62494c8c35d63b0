! Messages through mpif.h, or with -DUSE_MPI or -DUSE_MPI_F08 through a module. It needs 2 ranks, and no bound.
program messages
#if defined(USE_MPI_F08)
  use mpi_f08
#elif defined(USE_MPI)
  use mpi
#endif
  implicit none
#if defined(USE_MPI_F08)
#define FIRST(statuses) statuses(1)
#define TAG_IN(status) status%MPI_TAG
  type(MPI_Request) :: requests(2)
  type(MPI_Message) :: message
  type(MPI_Status) :: status, statuses(2)
#else
#if !defined(USE_MPI)
  include 'mpif.h'
#endif
#define FIRST(statuses) statuses(:, 1)
#define TAG_IN(status) status(MPI_TAG)
  integer :: requests(2), message, status(MPI_STATUS_SIZE), statuses(MPI_STATUS_SIZE, 2)
#endif
#define SENT out, n, MPI_DOUBLE_PRECISION, peer, way, MPI_COMM_WORLD
#define RECEIVED in, n + 8, MPI_DOUBLE_PRECISION, peer, way, MPI_COMM_WORLD
  integer, parameter :: n = 4096
  double precision, asynchronous, volatile :: out(n), in(n + 8)
  integer :: rank, peer, way, e, which, count, indices(2)
  logical :: done

  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  peer = 1 - rank
  do way = 1, 17
    out = wave(rank)
    in = 7
    done = .false.
    count = 0
    if (way <= 9) call MPI_Irecv(RECEIVED, requests(1), e)
    if (way <= 14 .and. mod(way, 2) == 0) call MPI_Isend(SENT, requests(2), e)
    if (way <= 14 .and. mod(way, 2) == 1) call MPI_Issend(SENT, requests(2), e)
    do while (.not. done)
      done = .true.
      call receive
    end do
    call check
    if (way == 9) call MPI_Wait(requests(1), MPI_STATUS_IGNORE, e)
    if (way <= 14) call MPI_Wait(requests(2), MPI_STATUS_IGNORE, e)
  end do
  call MPI_Finalize(e)

contains

  subroutine receive
    select case (way)
    case (1); call MPI_Wait(requests(1), status, e)
    case (2); call MPI_Test(requests(1), done, status, e)
    case (3); call MPI_Waitany(1, requests, which, status, e)
    case (4); call MPI_Testany(1, requests, which, done, status, e)
    case (5); call MPI_Waitall(2, requests, statuses, e)
    case (6); call MPI_Testall(2, requests, done, statuses, e)
    case (7); call MPI_Waitsome(1, requests, count, indices, statuses, e)
    case (8); call MPI_Testsome(1, requests, count, indices, statuses, e); done = count == 1
    case (9); call MPI_Request_get_status(requests(1), done, status, e)
    case (10); call MPI_Recv(RECEIVED, status, e)
    case (11, 12)
      if (way == 11) call MPI_Probe(peer, way, MPI_COMM_WORLD, status, e)
      if (way == 12) call MPI_Iprobe(peer, way, MPI_COMM_WORLD, done, status, e)
      if (done) call MPI_Recv(RECEIVED, MPI_STATUS_IGNORE, e)
    case (13)
      call MPI_Mprobe(peer, way, MPI_COMM_WORLD, message, status, e)
      call MPI_Mrecv(in, n, MPI_DOUBLE_PRECISION, message, MPI_STATUS_IGNORE, e)
    case (14)
      call MPI_Improbe(peer, way, MPI_COMM_WORLD, done, message, status, e)
      if (done) call MPI_Imrecv(in, n, MPI_DOUBLE_PRECISION, message, requests(1), e)
      if (done) call MPI_Wait(requests(1), status, e)
    case (15); call MPI_Sendrecv(out, n, MPI_DOUBLE_PRECISION, peer, way, RECEIVED, status, e)
    case (16)
      in(:n) = out
      call MPI_Sendrecv_replace(in, n, MPI_DOUBLE_PRECISION, peer, way, peer, way, MPI_COMM_WORLD, status, e)
    case (17)
      call MPI_Recv_init(RECEIVED, requests(1), e)
      call MPI_Send_init(SENT, requests(2), e)
      call MPI_Start(requests(1), e)
      call MPI_Startall(1, requests(2:), e)
      call MPI_Waitall(2, requests, statuses, e)
      call MPI_Request_free(requests(1), e)
      call MPI_Request_free(requests(2), e)
    end select
    if (way == 17 .or. (way >= 5 .and. way <= 8)) status = FIRST(statuses)
  end subroutine

  function wave(key)
    integer, intent(in) :: key
    double precision :: wave(n)
    integer :: i
    wave = [(nint(sin(i*0.003d0 + key + way)*2**20), i = 1, n)]/2d0**20
  end function

  subroutine check
    call MPI_Get_count(status, MPI_DOUBLE_PRECISION, count, e)
    if (count /= n .or. TAG_IN(status) /= way .or. any(in(:n) /= wave(peer)) .or. any(in(n + 1:) /= 7)) then
      print *, 'way', way, 'on rank', rank, 'has count', count, 'and tag', TAG_IN(status)
      error stop 'the message is wrong'
    end if
  end subroutine
end program
