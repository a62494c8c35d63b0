// Starts thousands of sums of one input before it waits for any. Rank 0 prints by how many MiB the
// largest rank's peak memory grew.
//
//   many_pending FORM CALLS FLOATS
//
// FORM is i for non-blocking, or p for persistent. It asks for MPI_THREAD_MULTIPLE, so that no plan is direct.
#include "oracle.h"

int main(int argc, char **argv) {
  CHECK(argc == 4, "usage: many_pending FORM CALLS FLOATS");
  start_mpi(MPI_THREAD_MULTIPLE);
  const int persistent = form_of(*argv[1]) == PERSISTENT, calls = atoi(argv[2]), n = atoi(argv[3]);
  float *in = floats(rank, n), *out = floats(99, calls * n);
  MPI_Request *requests = calloc(calls, sizeof *requests);
  const long before = peak_mib();
  for (int i = 0; i < calls; i++) {
    if (persistent) INIT(Allreduce)(in, out + i * n, n, MPI_FLOAT, MPI_SUM, WORLD, MPI_INFO_NULL, &requests[i]);
    else MPI_Iallreduce(in, out + i * n, n, MPI_FLOAT, MPI_SUM, WORLD, &requests[i]);
  }
  for (int i = 0; persistent && i < calls; i++) MPI_Start(&requests[i]);
  sum_on(WORLD, n); // A blocking call takes its turn behind them.
  for (int i = calls - 1; i >= 0; i--) wait_and_free(requests[i]), check_sum(out + i * n, n, ranks, abs_bound());
  print_growth(before);
  return MPI_Finalize();
}
