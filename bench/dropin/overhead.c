// Prints what the preloaded library adds to calls that it passes through.
//
// Each call is timed in batches, alternately through the preloaded name and through the MPI
// library's own, and the quickest batches are compared. The calls use MPI_COMM_SELF or
// MPI_PROC_NULL, so that the network's noise does not hide nanoseconds.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum { BATCHES = 200, CALLS = 2000, LARGE = 1 << 16 };

static void *library;
static int rank;
static double in[LARGE], out[LARGE];

static MPI_Request request;
static __typeof__(MPI_Wait) *waits[2];

// COMPARE_WAITED waits for each call's request, on the same side.
#define COMPARE(...) COMPARE_THEN((void)0, __VA_ARGS__)
#define COMPARE_WAITED(...) COMPARE_THEN(waits[batch % 2](&request, MPI_STATUS_IGNORE), __VA_ARGS__, &request)
#define COMPARE_THEN(then, label, name, ...)                                                      \
  do {                                                                                            \
    __typeof__(name) *side[2] = {dlsym(library, #name), name};                                    \
    double best[2] = {INFINITY, INFINITY};                                                        \
    for (int batch = 0; batch < 2 * BATCHES; batch++) {                                           \
      double start = MPI_Wtime();                                                                 \
      for (int i = 0; i < CALLS; i++) side[batch % 2](__VA_ARGS__), then;                         \
      best[batch % 2] = fmin(best[batch % 2], (MPI_Wtime() - start) * 1e9 / CALLS);               \
    }                                                                                             \
    if (!rank) printf("%-36s plain_ns=%-6.1f added_ns=%.1f\n", label, best[0], best[1] - best[0]); \
  } while (0)

int main(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  Dl_info mpi;
  dladdr(dlsym(RTLD_NEXT, "PMPI_Get_library_version"), &mpi);
  library = dlopen(mpi.dli_fname, RTLD_NOW | RTLD_NOLOAD);
  waits[0] = dlsym(library, "MPI_Wait"), waits[1] = MPI_Wait;
  MPI_Datatype pair;
  MPI_Type_contiguous(2, MPI_DOUBLE, &pair);
  MPI_Type_commit(&pair);
  const MPI_Comm self = MPI_COMM_SELF;
  int one = 1, zero = 0;

  COMPARE("small Allreduce", MPI_Allreduce, in, out, 1, MPI_DOUBLE, MPI_SUM, self);
  COMPARE("small Bcast", MPI_Bcast, in, 1, MPI_INT, 0, self);
  COMPARE("small Alltoall", MPI_Alltoall, in, 1, MPI_DOUBLE, out, 1, MPI_DOUBLE, self);
  COMPARE("small Gather", MPI_Gather, in, 1, MPI_DOUBLE, out, 1, MPI_DOUBLE, 0, self);
  COMPARE("small Allgatherv", MPI_Allgatherv, in, 1, MPI_DOUBLE, out, &one, &zero, MPI_DOUBLE, self);
  COMPARE("small Bcast of a derived type", MPI_Bcast, in, 1, pair, 0, self);
  COMPARE("large Bcast on one host", MPI_Bcast, in, LARGE, MPI_DOUBLE, 0, self);
  COMPARE("small Allreduce of integers", MPI_Allreduce, in, out, 1, MPI_INT, MPI_MAX, self);
  COMPARE_WAITED("small Iallreduce and Wait", MPI_Iallreduce, in, out, 1, MPI_DOUBLE, MPI_SUM, self);
  COMPARE_WAITED("Irecv and Wait", MPI_Irecv, out, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, self);
  COMPARE("Send", MPI_Send, in, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, self);
  MPI_Type_free(&pair);
  // MPICH 4.0 over TCP can hang in MPI_Finalize unless the ranks get there together.
  fflush(stdout), MPI_Barrier(MPI_COMM_WORLD), usleep(40000);
  return MPI_Finalize();
}
