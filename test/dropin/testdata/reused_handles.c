// Prints by how many MiB rank 0 grows while large datatypes are freed, and their handles go to types that stay unused.
#include "check.h"

enum { BLOCKS = 100000, STEPS = 200 };

int main(void) {
  static double values[4 * BLOCKS];
  static int offsets[BLOCKS];
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &(int){0});
  join_world();
  long before = 0;
  for (int step = 0; step < STEPS; step++) {
    MPI_Datatype large, unused;
    if (step == STEPS / 4) before = resident_kib();
    for (int i = 0; i < BLOCKS; i++) offsets[i] = 4 * i + mix(i + step) % 3, values[offsets[i]] = rank ? -1 : step;
    MPI_Type_create_indexed_block(BLOCKS, 1, offsets, MPI_DOUBLE, &large), MPI_Type_commit(&large);
    MPI_Bcast(values, 1, large, 0, WORLD);
    for (int i = 0; i < BLOCKS; i++) CHECK(values[offsets[i]] == step, "step %d lacks block %d", step, i);
    MPI_Type_free(&large), MPI_Type_contiguous(3, MPI_INT, &unused);
  }
  if (rank == 0) printf("%ld\n", (resident_kib() - before) >> 10);
  return MPI_Finalize();
}
