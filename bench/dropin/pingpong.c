// Prints the microseconds of an 8-byte round trip between two ranks: the lower quartile of many batches.
#define _GNU_SOURCE
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { BATCHES = 200, TRIPS = 100 };

static int ascending(const void *a, const void *b) { return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b); }

int main(void) {
  int rank;
  double value = 0, times[BATCHES];
  cpu_set_t core;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  CPU_ZERO(&core);
  CPU_SET(rank, &core);
  sched_setaffinity(0, sizeof core, &core);
  for (int batch = 0; batch < BATCHES; batch++) {
    const double start = MPI_Wtime();
    for (int i = 0; i < 2 * TRIPS; i++) {
      if (i % 2 == rank) MPI_Send(&value, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD);
      else MPI_Recv(&value, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    times[batch] = (MPI_Wtime() - start) * 1e6 / TRIPS;
  }
  qsort(times, BATCHES, sizeof *times, ascending);
  if (!rank) printf("%.3f\n", times[BATCHES / 4]);

  // MPICH 4.0 over TCP can hang in MPI_Finalize unless the ranks get there together.
  fflush(stdout), MPI_Barrier(MPI_COMM_WORLD), usleep(40000);
  return MPI_Finalize();
}
