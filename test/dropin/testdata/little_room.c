// Rank 1 lowers its limit on address space to 8 MiB above what it uses, which leaves plain Open MPI and
// MPICH 4.0 enough for these calls.
//
//   little_room CASE...
#include "check.h"

enum { N = 1 << 22, ROUNDS = 3 };

static float *in, *out;

static void check_moved(const float *got, int step, int n, int from) {
  for (int i = 0; i < n; i++) CHECK(fabs(got[i * step] - (float)wave(from, i)) <= abs_bound(), "value %d is %g", i, got[i * step]);
}

static void sums(void) {
  MPI_Request request;
  for (int round = 0; round < ROUNDS; round++) {
    MPI_Allreduce(in, out, N / 8, MPI_FLOAT, MPI_SUM, WORLD);
    check_sum(out, N / 8, ranks, abs_bound());
    MPI_Iallreduce(in, out, N / 8, MPI_FLOAT, MPI_SUM, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_sum(out, N / 8, ranks, abs_bound());
  }
}

static void exchanges(void) {
  for (int round = 0; round < ROUNDS; round++) MPI_Allgather(in, N, MPI_FLOAT, out, N, MPI_FLOAT, WORLD);
  check_moved(out, 1, N, 0), check_moved(out + N, 1, N, 1);
}

// Rank 1 receives into every other value, forwards or backwards.
static void scatter_with_step(int step) {
  MPI_Datatype spaced;
  MPI_Type_create_resized(MPI_FLOAT, 0, step * (MPI_Aint)sizeof *out, &spaced), MPI_Type_commit(&spaced);
  float *first = step > 0 ? out : out + 2 * N - 1;
  if (rank == 0) MPI_Scatterv(in, (int[]){0, N}, (int[]){0, 0}, MPI_FLOAT, out, 0, MPI_FLOAT, 0, WORLD);
  else MPI_Scatterv(NULL, NULL, NULL, MPI_FLOAT, first, N, spaced, 0, WORLD), check_moved(first, step, N, 0);
  MPI_Type_free(&spaced);
}

static void gaps(void) { scatter_with_step(2), scatter_with_step(-2); }

// With no preload, MPICH 5 and MVAPICH 4 run out of memory in such a long receive with gaps.
#if defined OPEN_MPI || (defined MPICH_NUMVERSION && MPICH_NUMVERSION < 40100000)
enum { RECEIVE_STEP = 2 };
#else
enum { RECEIVE_STEP = 1 };
#endif

static void messages(void) {
  MPI_Datatype alternate;
  MPI_Type_vector(N, 1, RECEIVE_STEP, MPI_FLOAT, &alternate), MPI_Type_commit(&alternate);
  for (int round = 0; round < ROUNDS; round++) {
    if (rank == 0) MPI_Send(in, N, MPI_FLOAT, 1, 0, WORLD), MPI_Send(in, N, MPI_FLOAT, 1, 0, WORLD);
    if (rank == 0) continue;
    MPI_Probe(0, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(out, N, MPI_FLOAT, 0, 0, WORLD, MPI_STATUS_IGNORE), check_moved(out, 1, N, 0);
    MPI_Recv(out, 1, alternate, 0, 0, WORLD, MPI_STATUS_IGNORE), check_moved(out, RECEIVE_STEP, N, 0);
  }
}

static void limit_address_space(void) {
  long pages = 0;
  FILE *f = fopen("/proc/self/statm", "r");
  CHECK(f && fscanf(f, "%ld", &pages) == 1 && !fclose(f), "cannot read the process's size");
  const rlim_t limit = pages * sysconf(_SC_PAGESIZE) + (8 << 20);
  CHECK(!setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}), "cannot set the limit");
}

int main(int argc, char **argv) {
  static const Case cases[] = {{"sums", sums}, {"exchanges", exchanges}, {"gaps", gaps}, {"messages", messages}};
  MPI_Init(&argc, &argv);
  join_world();
  CHECK(ranks == 2, "it needs 2 ranks");
  in = floats(rank, N), out = floats(99, 2 * N);
  MPI_Barrier(WORLD);
  if (rank == 1) limit_address_space();
  run_cases(cases, LENGTH(cases), argv + 1);
  return MPI_Finalize();
}
