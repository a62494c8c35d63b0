// Rank 0 makes its last sum from a callback on MPI_COMM_SELF (MPI 4.1, 11.2.4), the others before MPI_Finalize.
// run: openmpi 2
// run: mpich 2
// bound: auto always
#include "case.h"

static int shut_down(MPI_Comm comm, int key, void *value, void *unused) {
  int n = 1 << 16;
  double *x = wave(n), *y = wave(n);
  MPI_Allreduce(x, y, n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) puts(y[1] == (double)(float)sin(1e-3) + (float)sin(1e-3 + 1) ? "right" : "WRONG"), fflush(stdout);
  return MPI_SUCCESS;
}

int main(void) {
  start();
  int key;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, shut_down, &key, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
  if (rank != 0) MPI_Comm_delete_attr(MPI_COMM_SELF, key); // the library's explicit shutdown
  return MPI_Finalize();
}
