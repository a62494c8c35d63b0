// Rank 0 sends rank 1 a message.
#include "check.h"

int main(void) {
  enum { N = 20000 };
  MPI_Init(NULL, NULL);
  join_world();
  float *x = floats(rank, N);
  if (rank == 0) MPI_Send(x, N, MPI_FLOAT, 1, 0, WORLD);
  else MPI_Recv(x, N, MPI_FLOAT, 0, 0, WORLD, MPI_STATUS_IGNORE), puts("received");
  check_sum(x, N, 1, 0);
  return MPI_Finalize();
}
