// Prints how much a 1 GiB Allreduce adds to a rank's peak resident memory, and
// the peak beyond the program's own buffers, which includes MPI and any preload.
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

static double peak_mib(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss / 1024.0;
}

static float value(int i) { return i % 10007 * 0.01f; }

int main(int argc, char **argv) {
  enum { COUNT = 1 << 28 };
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  float *x = malloc(COUNT * sizeof *x);
  if (!x) perror("malloc"), MPI_Abort(MPI_COMM_WORLD, 2);
  for (int i = 0; i < COUNT; i++) x[i] = value(i);

  double before = peak_mib();
  MPI_Allreduce(MPI_IN_PLACE, x, COUNT, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  double worst[3] = {peak_mib() - before, peak_mib() - 1024, 0};
  for (int i = 0; i < COUNT; i++) {
    double error = fabs(x[i] - (double)ranks * value(i));
    if (!(error <= worst[2])) worst[2] = error;
  }
  MPI_Allreduce(MPI_IN_PLACE, worst, 3, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  if (!rank) printf("added_by_call_mib=%.1f beyond_buffers_mib=%.1f largest_error=%.3g\n", worst[0], worst[1], worst[2]);
  MPI_Finalize();
}
