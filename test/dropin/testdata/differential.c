// Makes a seeded random sequence of blocking collectives, and compares each with MPI's own.
//
//   differential SEED STEPS
//
// It holds results to SKEIN_BOUND, with every call lossy, and prints how many values changed.
#include "oracle.h"

static void run_step(MPI_Comm comm, uint64_t seed) {
  Step s;
  draw_step(&s, comm, seed);
  if (draw_mine(&s, 9, 64) == 0) usleep(2000); // a slow rank
  call(&s, BLOCKING);
  finish_step(&s, BLOCKING);
}

int main(int argc, char **argv) {
  start_mpi(MPI_THREAD_SINGLE);
  MPI_Comm pool[] = {draw_communicator(WORLD, 0), draw_communicator(WORLD, 2), draw_communicator(WORLD, 3), WORLD};
  for (int step = 0; step < atoi(argv[2]); step++) {
    uint64_t seed = mix(mix(atoi(argv[1])) + step);
    if (seed % 16 < 3) {
      MPI_Comm_free(&pool[seed % 16]);
      pool[seed % 16] = draw_communicator(WORLD, seed >> 8);
    }
    run_step(pool[(seed >> 16) % LENGTH(pool)], seed);
  }
  print_changed(changed);
  return MPI_Finalize();
}
