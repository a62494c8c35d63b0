// The least that a job can do: one large sum. It says when it got past MPI_Init.
#include "check.h"

int main(void) {
  MPI_Init(NULL, NULL);
  join_world();
  if (rank == 0) puts("started");
  sum_on(WORLD, 1 << 16);
  return MPI_Finalize();
}
