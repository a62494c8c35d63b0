// Testing one of N pending MPI_Issends takes no longer for a larger N.
// run: openmpi 2 3000
// bound: always
#include "case.h"
#include <time.h>

int main(int argc, char **argv) {
  start();
  int n = 512, count = argc > 1 ? atoi(argv[1]) : 4000, done;
  double *x = wave(n);
  MPI_Request *sends = malloc(count * sizeof *sends);
  clock_t before = clock();
  for (int i = 0; i < count && rank == 0; i++) {
    MPI_Issend(x, n, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, &sends[i]);
    MPI_Test(&sends[i], &done, MPI_STATUS_IGNORE); // Nothing can have ended yet.
  }
  double seconds = (double)(clock() - before) / CLOCKS_PER_SEC;
  if (rank == 0) printf("%d sends, each tested once: %.2f s of CPU\n", count, seconds), fflush(stdout);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int i = 0; i < count && rank == 1; i++) MPI_Recv(x, n, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 0) MPI_Waitall(count, sends, MPI_STATUSES_IGNORE);
  return finish(seconds < count * 1e-4);
}
