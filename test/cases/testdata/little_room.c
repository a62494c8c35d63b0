// A program that has used nearly all of its ulimit -v can still receive into memory that it has.
// run: openmpi 2 recv
// run: openmpi 2 probe
// bound: always
#include "case.h"

int main(int argc, char **argv) {
  start();
  int n = 4 << 20;
  double *x = wave(2 * n);
  MPI_Datatype alternate;
  MPI_Type_vector(n, 1, 2, MPI_DOUBLE, &alternate), MPI_Type_commit(&alternate);
  for (int i = 0; i < n; i++) x[i] = (float)drand48();
  MPI_Barrier(MPI_COMM_WORLD);
  long pages;
  fscanf(fopen("/proc/self/statm", "r"), "%ld", &pages);
  rlim_t limit = pages * 4096 + ((argc > 2 ? atol(argv[2]) : 8) << 20);
  if (rank == 1) setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit});
  char how = argv[1][0];
  for (int round = 0; round < 3; round++) {
    if (how == 'a') MPI_Allreduce(x, x + n, n / 16, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    else if (rank == 0) MPI_Send(x, n, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    else if (how == 'g') MPI_Recv(x, 1, alternate, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else {
      if (how == 'p') MPI_Probe(0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      MPI_Recv(x, n, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
  }
  return finish(1);
}
