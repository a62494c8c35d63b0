// A freed receive is known to have ended by an Allreduce that follows the sender's Ssend. The program then
// reuses the buffer, and no later MPI_Barrier may write the old message over it.
// run: openmpi 2
// run: mpich 2
// bound: always
#include "case.h"

int main(void) {
  start();
  int n = 1024, wrong = 0, overwritten = 0, one = 1;
  double *x = wave(n);
  MPI_Request r;
  if (rank == 1) MPI_Irecv(x, n, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &r), MPI_Request_free(&r);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) MPI_Ssend(x, n, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &one, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  for (int i = 0; i < n; i++) wrong += x[i] != (float)sin(i * 1e-3);
  x[n - 1] = 42;
  MPI_Barrier(MPI_COMM_WORLD);
  overwritten = x[n - 1] != 42;
  if (wrong || overwritten) printf("%d of %d values wrong; later overwritten: %d\n", wrong, n, overwritten);
  return finish(!wrong && !overwritten);
}
