// Broadcasts every other float of a long array, described in several ways, and prints by how
// many MiB the largest rank's peak memory grew.
#include "check.h"

enum { SIDE = 1 << 12, N = SIDE * SIDE, PERIOD = 10007 }; // 64 MiB of values

static float *x, *pattern;

static void broadcast(int count, MPI_Datatype type, int root) {
  for (int i = 0; i < N; i++) x[2 * i] = rank == root ? pattern[i % PERIOD] : 0, x[2 * i + 1] = 7 + rank;
  MPI_Bcast(x, count, type, root, WORLD);
  for (int i = 0; i < N; i++)
    CHECK(fabs((double)x[2 * i] - pattern[i % PERIOD]) <= abs_bound() && x[2 * i + 1] == 7 + rank, "value %d, or the gap after it, is wrong", i);
}

int main(void) {
  MPI_Init(NULL, NULL);
  join_world();
  pattern = floats(0, PERIOD);
  x = memset(malloc(2L * N * sizeof *x), 1, 2L * N * sizeof *x);
  sum_on(WORLD, SIDE);

  MPI_Datatype spaced, strided, block;
  MPI_Type_create_resized(MPI_FLOAT, 0, 2 * sizeof *x, &spaced);
  MPI_Type_vector(N, 1, 2, MPI_FLOAT, &strided);
  MPI_Type_create_subarray(3, (int[]){SIDE, SIDE, 2}, (int[]){SIDE, SIDE, 1}, (int[]){0, 0, 0}, MPI_ORDER_C, MPI_FLOAT, &block);
  MPI_Type_commit(&spaced), MPI_Type_commit(&strided), MPI_Type_commit(&block); // This alone takes Intel MPI 512 MiB.
  long before = peak_mib();
  broadcast(N, spaced, 0), broadcast(1, strided, 1), broadcast(1, block, 0);
  print_growth(before);
  return MPI_Finalize();
}
