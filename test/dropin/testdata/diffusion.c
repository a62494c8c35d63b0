// Diffuses a field whose slices every rank gathers at each step, and prints its sum of squares.
#include <math.h>
#include <mpi.h>
#include <stdio.h>

enum { N = 12 * 1024, STEPS = 10 };
static double field[N], slice[N];

int main(void) {
  int rank, ranks;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int count = N / ranks;
  for (int i = 0; i < N; i++) field[i] = sin((double)i * i);
  for (int step = 0; step < STEPS; step++) {
    for (int j = 0, i = rank * count; j < count; j++, i++) slice[j] = 0.6 * field[i] + 0.2 * (field[(i + 1) % N] + field[(i + N - 1) % N]);
    MPI_Allgather(slice, count, MPI_DOUBLE, field, count, MPI_DOUBLE, MPI_COMM_WORLD);
  }
  double energy = 0;
  for (int i = 0; i < N; i++) energy += field[i] * field[i];
  if (rank == 0) printf("energy %.15e\n", energy);
  return MPI_Finalize();
}
