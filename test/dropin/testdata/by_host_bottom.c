// Rank 0 gives an Alltoallw MPI_BOTTOM, a predefined type and absolute addresses, while the others give buffers.
#define _GNU_SOURCE
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>

enum { MOST_RANKS = 16, CALLS = 30 };

int main(int argc, char **argv) {
  int rank, ranks, counts[MOST_RANKS], send_at[MOST_RANKS], get_at[MOST_RANKS];
  MPI_Datatype types[MOST_RANKS];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  // The addresses must fit in an int.
  int *in = mmap((void *)(1 << 30), 2 * MOST_RANKS * sizeof *in, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  if (in == MAP_FAILED) MPI_Abort(MPI_COMM_WORLD, 2);
  int *out = in + MOST_RANKS;
  for (int r = 0; r < ranks; r++) {
    counts[r] = 1, types[r] = MPI_INT;
    send_at[r] = (intptr_t)(in + r) - (rank ? (intptr_t)in : 0), get_at[r] = (intptr_t)(out + r) - (rank ? (intptr_t)out : 0);
  }
  for (int call = 0; call < CALLS; call++) {
    for (int r = 0; r < ranks; r++) in[r] = (call * ranks + rank) * ranks + r;
    MPI_Alltoallw(rank ? in : MPI_BOTTOM, counts, send_at, types, rank ? out : MPI_BOTTOM, counts, get_at, types, MPI_COMM_WORLD);
    for (int r = 0; r < ranks; r++)
      if (out[r] != (call * ranks + r) * ranks + rank) MPI_Abort(MPI_COMM_WORLD, 1);
  }
  if (!rank) puts("right");
  return MPI_Finalize();
}
