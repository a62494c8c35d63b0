// Prints the milliseconds from the last rank's entry into MPI_Init until every rank has left it
// and passed a barrier. The barrier makes plain MPI, too, connect the ranks.
// They must share a clock, as netlab's do.
#include <mpi.h>
#include <stdio.h>
#include <time.h>

static double now_ms(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1e3 + t.tv_nsec * 1e-6;
}

int main(void) {
  double times[2] = {now_ms()}, latest[2];
  MPI_Init(NULL, NULL);
  PMPI_Barrier(MPI_COMM_WORLD);
  times[1] = now_ms();
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  PMPI_Reduce(times, latest, 2, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
  if (!rank) printf("%.2f\n", latest[1] - latest[0]);
  return MPI_Finalize();
}
