// An MPI program that hands one of its communicators to Go, with floating-point traps
// and an error handler of its own, which must be as they were afterwards.
#define _GNU_SOURCE
#include <fenv.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>

int sum_from_c(uintptr_t comm, int x);

// On x86, fegetexcept reads only the x87's traps.
static unsigned traps(void) {
#ifdef __x86_64__
  return __builtin_ia32_stmxcsr() & 0x1f80;
#else
  return fegetexcept();
#endif
}

int main(int argc, char **argv) {
  int rank, own, sum;
  MPI_Comm half;
  MPI_Request pending;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
  MPI_Comm_rank(half, &own);
  MPI_Irecv(&sum, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, half, &pending);
  feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  unsigned set = traps();
  int result = sum_from_c((uintptr_t)half, rank);
  MPI_Errhandler handler;
  MPI_Comm_get_errhandler(half, &handler);
  if (traps() != set || handler != MPI_ERRORS_ARE_FATAL) MPI_Abort(half, 3);
  fedisableexcept(FE_ALL_EXCEPT);
  MPI_Send(&result, 1, MPI_INT, own, 0, half);
  MPI_Wait(&pending, MPI_STATUS_IGNORE);
  printf("the ranks of my parity add up to %d\n", sum);
  MPI_Comm_free(&half);
  return MPI_Finalize();
}
