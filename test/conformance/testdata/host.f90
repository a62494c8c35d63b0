! An MPI program that hands one of its communicators to Go.
program host
  use mpi
  use iso_c_binding
  implicit none
  interface
    integer(c_int) function sum_from_fortran(comm, x) bind(c)
      import
      integer(c_int), value :: comm, x
    end function
  end interface
  integer :: rank, half, total, err

  call MPI_Init(err)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, err)
  call MPI_Comm_split(MPI_COMM_WORLD, mod(rank, 2), 0, half, err)
  total = sum_from_fortran(half, rank)
  print '(a, i0)', 'the ranks of my parity add up to ', total
  call MPI_Comm_free(half, err)
  call MPI_Finalize(err)
end program
