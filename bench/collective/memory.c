// Prints how much one long call adds to a rank's peak resident memory, and the peak
// beyond the program's own buffer, which includes MPI and any preload.
//
//   memory allreduce|bcast
//
// The Allreduce is of 1 GiB, in place. The Bcast is of 640 MiB in a vector type with gaps.
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

// Of each STRIDE values in the 1 GiB buffer, the Bcast moves the first BLOCK.
enum { COUNT = 1 << 28, STRIDE = 8, BLOCK = 5 };

static double peak_mib(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss / 1024.0;
}

static float value(int i) { return i % 10007 * 0.01f; }

int main(int argc, char **argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int bcast = argc == 2 && !strcmp(argv[1], "bcast");
  if (argc != 2 || (!bcast && strcmp(argv[1], "allreduce"))) fputs("usage: memory allreduce|bcast\n", stderr), MPI_Abort(MPI_COMM_WORLD, 2);
  float *x = malloc(COUNT * sizeof *x);
  if (!x) perror("malloc"), MPI_Abort(MPI_COMM_WORLD, 2);
  for (int i = 0; i < COUNT; i++) x[i] = bcast && rank && i % STRIDE < BLOCK ? -1000 : value(i);
  MPI_Datatype blocks;
  MPI_Type_vector(COUNT / STRIDE, BLOCK, STRIDE, MPI_FLOAT, &blocks);
  MPI_Type_commit(&blocks);

  double before = peak_mib();
  if (bcast) MPI_Bcast(x, 1, blocks, 0, MPI_COMM_WORLD);
  else MPI_Allreduce(MPI_IN_PLACE, x, COUNT, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  double worst[3] = {peak_mib() - before, peak_mib() - 1024, 0};
  for (int i = 0; i < COUNT; i++) {
    double error = fabs(x[i] - (bcast ? 1.0 : ranks) * value(i));
    if (!(error <= worst[2])) worst[2] = error;
  }
  MPI_Allreduce(MPI_IN_PLACE, worst, 3, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  if (!rank) printf("%s added_by_call_mib=%.1f beyond_buffers_mib=%.1f largest_error=%.3g\n", argv[1], worst[0], worst[1], worst[2]);
  MPI_Type_free(&blocks);
  MPI_Finalize();
}
