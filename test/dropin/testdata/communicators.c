// Keeps 2,000 communicators alive, of MPICH's 2,046, and sums on each: once blocking, and once not.
#include "oracle.h"

enum { COMMUNICATORS = 2000, N = 1 << 12 };

int main(void) {
  static MPI_Comm comms[COMMUNICATORS];
  start_mpi(MPI_THREAD_SINGLE);
  for (int i = 0; i < COMMUNICATORS; i++) comms[i] = draw_communicator(WORLD, i % 3), sum_on(comms[i], N);
  for (int i = 0; i < COMMUNICATORS; i++) {
    Step s;
    simple_step(&s, comms[i], ALLREDUCE, 0, N);
    call_and_wait(&s, IMMEDIATE);
    finish_step(&s, IMMEDIATE);
  }
  for (int i = 0; i < COMMUNICATORS; i++) MPI_Comm_free(&comms[i]);
  return MPI_Finalize();
}
