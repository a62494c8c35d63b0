// The C side of each measurement. This is loaded into the Go program's ranks,
// so that both run in one job, on one MPI, at one thread level.
#include <mpi.h>

enum { PINGPONG, ALLREDUCE, SENDRECV };

void peer(int what, double *dst, double *src, int count, int calls) {
  int rank;
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Comm_rank(world, &rank);
  for (int i = 0; i < calls; i++)
    switch (what) {
    case PINGPONG:
      if (rank == 0) MPI_Send(src, count, MPI_DOUBLE, 1, 0, world);
      MPI_Recv(dst, count, MPI_DOUBLE, 1 - rank, 0, world, MPI_STATUS_IGNORE);
      if (rank == 1) MPI_Send(src, count, MPI_DOUBLE, 0, 0, world);
      break;
    case ALLREDUCE: MPI_Allreduce(src, dst, count, MPI_DOUBLE, MPI_SUM, world); break;
    case SENDRECV:
      MPI_Sendrecv(src, count, MPI_DOUBLE, 1 - rank, 0, dst, count, MPI_DOUBLE, 1 - rank, 0, world, MPI_STATUS_IGNORE);
      break;
    }
}
