// An MPI program that hands one of its communicators to Go.
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>

int sum_from_c(uintptr_t comm, int x);

int main(int argc, char **argv) {
  int rank, own, sum;
  MPI_Comm half;
  MPI_Request pending;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
  MPI_Comm_rank(half, &own);
  MPI_Irecv(&sum, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, half, &pending);
  int result = sum_from_c((uintptr_t)half, rank);
  MPI_Send(&result, 1, MPI_INT, own, 0, half);
  MPI_Wait(&pending, MPI_STATUS_IGNORE);
  printf("the ranks of my parity add up to %d\n", sum);
  MPI_Comm_free(&half);
  return MPI_Finalize();
}
