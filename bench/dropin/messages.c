// Prints what the preloaded library adds to short point-to-point calls, with and without many
// other requests pending. Run it on two hosts. It compares as overhead.c does, and each rank
// sends to itself, so that the network's noise does not hide nanoseconds.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum { BATCHES = 200, CALLS = 1000, PENDING = 10000, LONG = 512 };

struct calls {
  __typeof__(MPI_Send) *send;
  __typeof__(MPI_Recv) *recv;
  __typeof__(MPI_Isend) *isend;
  __typeof__(MPI_Irecv) *irecv;
  __typeof__(MPI_Waitall) *waitall;
};

static struct calls sides[2];
static int rank, peer;
static double in, out;

static void blocking(const struct calls *c) {
  c->send(&in, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD);
  c->recv(&out, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void non_blocking(const struct calls *c) {
  MPI_Request requests[2];
  MPI_Status statuses[2];
  c->irecv(&out, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &requests[0]);
  c->isend(&in, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &requests[1]);
  c->waitall(2, requests, statuses);
}

static void compare(const char *label, void (*round)(const struct calls *)) {
  double best[2] = {INFINITY, INFINITY};
  const double deadline = MPI_Wtime() + 3; // MPICH searches all pending receives for each message.
  for (int batch = 0; batch < 2 * BATCHES && MPI_Wtime() < deadline; batch++) {
    const double start = MPI_Wtime();
    for (int i = 0; i < CALLS; i++) round(&sides[batch % 2]);
    best[batch % 2] = fmin(best[batch % 2], (MPI_Wtime() - start) * 1e9 / CALLS);
  }
  if (!rank) printf("%-44s plain_ns=%-6.1f added_ns=%.1f\n", label, best[0], best[1] - best[0]);
}

int main(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  Dl_info mpi;
  dladdr(dlsym(RTLD_NEXT, "PMPI_Get_library_version"), &mpi);
  void *library = dlopen(mpi.dli_fname, RTLD_NOW | RTLD_NOLOAD);
  sides[0] = (struct calls){dlsym(library, "MPI_Send"), dlsym(library, "MPI_Recv"), dlsym(library, "MPI_Isend"),
                            dlsym(library, "MPI_Irecv"), dlsym(library, "MPI_Waitall")};
  sides[1] = (struct calls){MPI_Send, MPI_Recv, MPI_Isend, MPI_Irecv, MPI_Waitall};

  // MPICH's blocking send to the rank itself waits for its receive.
#ifdef OPEN_MPI
  peer = rank;
#else
  peer = MPI_PROC_NULL;
#endif
  compare("Send and Recv", blocking);
  peer = rank;
  compare("Irecv, Isend and Waitall", non_blocking);

  static double buffers[PENDING][LONG];
  static MPI_Request pending[PENDING];
  MPI_Comm other;
  MPI_Comm_dup(MPI_COMM_WORLD, &other);
  for (int i = 0; i < PENDING; i++) MPI_Irecv(buffers[i], LONG, MPI_DOUBLE, 1 - rank, 1, other, &pending[i]);
  compare("Irecv, Isend and Waitall, with 10,000 pending", non_blocking);
  for (int i = 0; i < PENDING; i++) MPI_Cancel(&pending[i]), MPI_Wait(&pending[i], MPI_STATUS_IGNORE);

  // MPICH 4.0 over TCP can hang in MPI_Finalize unless the ranks get there together.
  fflush(stdout), MPI_Barrier(MPI_COMM_WORLD), usleep(40000);
  return MPI_Finalize();
}
