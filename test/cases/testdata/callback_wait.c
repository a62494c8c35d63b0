// A library's delete callback waits for its pending sum when the program frees the communicator. All ranks do the same.
// run: mpich 2
// bound: auto always
#include "case.h"

static int drain(MPI_Comm comm, int key, void *request, void *unused) { return MPI_Wait(request, MPI_STATUS_IGNORE); }

int main(void) {
  start();
  int n = 1 << 16, key;
  double *x = wave(n), *y = wave(n);
  MPI_Comm users, own;
  MPI_Request request;
  MPI_Comm_dup(MPI_COMM_WORLD, &users);
  MPI_Comm_dup(users, &own);
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, drain, &key, NULL);
  MPI_Comm_set_attr(users, key, &request);
  MPI_Iallreduce(x, y, n, MPI_DOUBLE, MPI_SUM, own, &request);
  MPI_Comm_free(&users);
  return finish(y[1] == (double)(float)sin(1e-3) + (float)sin(1e-3 + 1));
}
