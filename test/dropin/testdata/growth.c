// Prints by how many KiB the largest rank grows over 10,000 communicators, over 10,000 datatypes, and over 100,000 calls.
// It then prints how many calls a rank has made.
//
//   growth LIMIT_KIB LIMIT_KIB_FOR_DATATYPES
#include "check.h"

enum { N = 256 };
static float *in, *out;

static void communicator(int i) {
  MPI_Comm comm;
  MPI_Comm_dup(WORLD, &comm);
  MPI_Allreduce(in, out, N, MPI_FLOAT, MPI_SUM, comm);
  if (i % 2) MPI_Comm_free(&comm);
  else MPI_Comm_disconnect(&comm);
}

static void datatype(int i) {
  MPI_Datatype parts[2], both;
  MPI_Type_contiguous(N, MPI_FLOAT, &parts[0]);
  MPI_Type_create_struct(0, (int[]){0}, (MPI_Aint[]){0}, parts, &parts[1]);
  MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 0}, parts, &both);
  MPI_Type_commit(&both);
  MPI_Bcast(out, 1, both, i % ranks, WORLD);
  MPI_Type_free(&both), MPI_Type_free(&parts[0]), MPI_Type_free(&parts[1]);
}

static void collective(int i) {
  switch (i % 4) {
  case 0: MPI_Bcast(out, N, MPI_FLOAT, i / 4 % ranks, WORLD); break;
  case 1: MPI_Allgather(in, N, MPI_FLOAT, out, N, MPI_FLOAT, WORLD); break;
  case 2: MPI_Alltoall(in, N, MPI_FLOAT, out, N, MPI_FLOAT, WORLD); break;
  default: MPI_Allreduce(in, out, N, MPI_FLOAT, MPI_SUM, WORLD);
  }
}

static long steps;

static long grow(void (*step)(int), int times) {
  const long before = resident_kib();
  for (int i = 0; i < times; i++) step(i), steps++;
  long growth = resident_kib() - before;
  check_sum(out, N, ranks, abs_bound());
  MPI_Allreduce(MPI_IN_PLACE, &growth, 1, MPI_LONG, MPI_MAX, WORLD);
  return growth;
}

// Runs step a quarter as many times again beforehand, so that pools and the heap have their size. Go's heap may
// still grow once, when a collection comes late. A leak does so again, so growth above the limit is measured twice.
static void measure(void (*step)(int), int times, long limit) {
  grow(step, times / 4);
  long growth = grow(step, times);
  if (growth > limit) growth = grow(step, times);
  if (rank == 0) printf("%ld\n", growth);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  join_world();
  in = floats(rank, N * ranks), out = floats(99, N * ranks);
  measure(communicator, 10000, atol(argv[1]));
  measure(datatype, 10000, atol(argv[2]));
  measure(collective, 100000, atol(argv[1]));
  if (rank == 0) printf("%ld\n", steps);
  return MPI_Finalize();
}
