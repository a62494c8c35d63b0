// One part of a program looks MPI's functions up by name, as ctypes, Julia and some tools do, while the rest is linked as usual.
// run: openmpi 2
// run: mpich 2
// bound: always
#include "case.h"

int main(void) {
  start();
  int n = 1 << 16, wrong = 0;
  double *x = wave(n);
  __typeof__(MPI_Recv) *receive = dlsym(mpi_library(), "MPI_Recv");
  if (rank == 0) MPI_Send(x, n, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
  else receive(x, n, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int i = 0; i < n; i++) wrong += x[i] != (float)sin(i * 1e-3);
  if (wrong) printf("%d of %d values are wrong\n", wrong, n);
  return finish(!wrong);
}
