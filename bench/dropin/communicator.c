// Prints what the preloaded library costs a program that makes a communicator for each sum.
//
//   communicator BYTES...
//
// It times batches of a dup, one Allreduce and a free, alternately through the preloaded names and
// through the MPI library's own. The values are noise, so exact compression gains little.
// time_ratio compares lower quartiles, and total_ratio sums.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { BATCHES = 41, LOOPS = 10 };

typedef struct {
  __typeof__(MPI_Comm_dup) *dup;
  __typeof__(MPI_Allreduce) *allreduce;
  __typeof__(MPI_Comm_free) *free;
} Calls;

static int rank;

static int ascending(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

// Returns the microseconds of one loop.
static double batch(Calls f, const double *in, double *out, int count) {
  PMPI_Barrier(MPI_COMM_WORLD);
  double start = MPI_Wtime();
  for (int i = 0; i < LOOPS; i++) {
    MPI_Comm comm;
    f.dup(MPI_COMM_WORLD, &comm);
    f.allreduce(in, out, count, MPI_DOUBLE, MPI_SUM, comm);
    f.free(&comm);
  }
  PMPI_Barrier(MPI_COMM_WORLD);
  return (MPI_Wtime() - start) * 1e6 / LOOPS;
}

static void compare(const Calls side[2], int count) {
  double *in = malloc(count * sizeof *in), *out = malloc(count * sizeof *out), times[2][BATCHES], total[2] = {0};
  for (int i = 0; i < count; i++) in[i] = (drand48() - 0.5) / (drand48() + 1e-9);
  batch(side[0], in, out, count); // MPI connects the ranks.
  for (int round = 0; round < BATCHES; round++)
    for (int turn = 0; turn < 2; turn++) {
      int s = turn ^ __builtin_parity(round); // Neither side always goes first.
      total[s] += times[s][round] = batch(side[s], in, out, count);
    }
  for (int s = 0; s < 2; s++) qsort(times[s], BATCHES, sizeof(double), ascending);
  double plain = times[0][BATCHES / 4], preloaded = times[1][BATCHES / 4];
  if (!rank)
    printf("bytes=%zu plain_us=%.1f preloaded_us=%.1f time_ratio=%.2f total_ratio=%.2f\n", count * sizeof *in, plain, preloaded,
           preloaded / plain, total[1] / total[0]);
  free(in), free(out);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  srand48(rank);
  Dl_info mpi;
  dladdr(dlsym(RTLD_NEXT, "PMPI_Get_library_version"), &mpi);
  void *library = dlopen(mpi.dli_fname, RTLD_NOW | RTLD_NOLOAD);
  const Calls side[2] = {{dlsym(library, "PMPI_Comm_dup"), dlsym(library, "PMPI_Allreduce"), dlsym(library, "PMPI_Comm_free")},
                         {MPI_Comm_dup, MPI_Allreduce, MPI_Comm_free}};
  for (int i = 1; i < argc; i++) {
    int count = atoi(argv[i]) / (int)sizeof(double);
    if (count < 1) fprintf(stderr, "communicator: '%s' is not a size of 8 bytes or more\n", argv[i]), MPI_Abort(MPI_COMM_WORLD, 2);
    compare(side, count);
  }
  // MPICH 4.0 over TCP can hang in MPI_Finalize if one rank gets there while another is still in a call.
  fflush(stdout);
  usleep(40000);
  return MPI_Finalize();
}
