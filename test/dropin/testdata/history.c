// Sends values that drift from step to step, and of which one step alone hardly shrinks.
//
//   history CASE...
//
// Rank 0 prints a hash of all that the ranks received.
#include "check.h"
#include <fenv.h>
#include <pthread.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define INIT(Name) MPIX_##Name##_init
#else
#define INIT(Name) MPI_##Name##_init
#endif

// No MPI makes a send of EAGER doubles wait for its receive.
enum { EAGER = 384, N = 2048, LONG = 20000, STEPS = 40, MOST_RANKS = 4, THREADS = 4 };

static _Thread_local uint64_t hash;

// Only integers are used, so that the floating-point mode changes nothing.
static uint64_t drift(uint64_t key, int step, int i, int bits) {
  const uint64_t h = mix(mix(key) + i);
  return (h >> (65 - bits)) + (h & 0x3ff) * step + (h >> 10 & 3) * step * step;
}

static void fill(double *x, int n, uint64_t key, int step) {
  for (int i = 0; i < n; i++) memcpy(&x[i], &(uint64_t){(0x3ffull << 52) + drift(key, step, i, 52)}, sizeof *x);
}

static void absorb(const double *x, int n) {
  for (size_t i = 0; i < n * sizeof *x; i++) hash = hash * 1099511628211 + ((const unsigned char *)x)[i];
}

// Checks the values, and then overwrites them.
static void expect(double *x, int n, uint64_t key, int step) {
  double *want = malloc(n * sizeof *want);
  const double bound = abs_bound();
  fill(want, n, key, step);
  for (int i = 0; i < n; i++) CHECK(fabs(x[i] - want[i]) <= bound, "step %d: value %d is %a, not %a", step, i, x[i], want[i]);
  absorb(x, n);
  memset(x, step, n * sizeof *x);
  free(want);
}

static void swap(MPI_Comm comm, int n, int key, int step) {
  int me, size;
  MPI_Comm_rank(comm, &me);
  MPI_Comm_size(comm, &size);
  const int from = (me + size - 1) % size;
  double *out = malloc(n * sizeof *out), *in = malloc(n * sizeof *in);
  fill(out, n, 100 * key + me, step);
  MPI_Sendrecv(out, n, MPI_DOUBLE, (me + 1) % size, key, in, n, MPI_DOUBLE, from, key, comm, MPI_STATUS_IGNORE);
  memset(out, step, n * sizeof *out);
  expect(in, n, 100 * key + from, step);
  free(out), free(in);
}

// One buffer is sent, overwritten, and received into.
static void overwritten(void) {
  static double x[LONG];
  for (int step = 0; step < STEPS; step++) {
    fill(x, LONG, rank, step);
    MPI_Sendrecv_replace(x, LONG, MPI_DOUBLE, 1 - rank, 0, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
    expect(x, LONG, 1 - rank, step);
    swap(WORLD, N, 1, step);
  }
}

static void one_way(void) {
  static double x[N];
  for (int step = 0; step < 15 * STEPS; step++)
    if (rank == 0) fill(x, N, 0, step), MPI_Ssend(x, N, MPI_DOUBLE, 1, 0, WORLD);
    else MPI_Recv(x, N, MPI_DOUBLE, 0, 0, WORLD, MPI_STATUS_IGNORE), expect(x, N, 0, step);
}

static void backwards(void) {
  enum { BATCH = 5 };
  static double out[BATCH][N], in[N];
  for (int step = 0; step < 2 * STEPS; step += BATCH) {
    MPI_Request sends[BATCH];
    MPI_Status statuses[BATCH];
    for (int i = 0; i < BATCH; i++) fill(out[i], N, rank, step + i), MPI_Isend(out[i], N, MPI_DOUBLE, 1 - rank, i, WORLD, &sends[i]);
    for (int i = BATCH; i--;) MPI_Recv(in, N, MPI_DOUBLE, 1 - rank, i, WORLD, MPI_STATUS_IGNORE), expect(in, N, 1 - rank, step + i);
    MPI_Waitall(BATCH, sends, statuses);
  }
}

// Some messages are left until history has wrapped many times, and some for ever.
static void never_received(void) {
  enum { LATE = 50, NEVER };
  double x[EAGER];
  MPI_Comm comm;
  MPI_Comm_dup(WORLD, &comm);
  for (int step = 0; step < 10 * STEPS; step++) {
    fill(x, EAGER, rank, step);
    if (step < 60 && step % 5 == 4) MPI_Send(x, EAGER, MPI_DOUBLE, 1 - rank, LATE + step % 2, comm);
    else swap(comm, EAGER, 0, step);
  }
  for (int step = 4; step < 60; step += 10) MPI_Recv(x, EAGER, MPI_DOUBLE, 1 - rank, LATE, comm, MPI_STATUS_IGNORE), expect(x, EAGER, 1 - rank, step);
}

static int cancels(MPI_Request *request) {
  MPI_Status status;
  int cancelled;
  MPI_Cancel(request);
  MPI_Wait(request, &status);
  MPI_Test_cancelled(&status, &cancelled);
  return cancelled;
}

// Either end may or may not succeed.
static void cancelled(void) {
  double out[EAGER], in[EAGER];
  for (int step = 0; step < 2 * STEPS; step++) {
    MPI_Request send, receive;
    int withdrawn = 0, missing;
    fill(out, EAGER, rank, step);
    MPI_Isend(out, EAGER, MPI_DOUBLE, 1 - rank, 0, WORLD, &send);
    if (step % 7 == 6) withdrawn = cancels(&send);
    else MPI_Wait(&send, MPI_STATUS_IGNORE);
    MPI_Sendrecv(&withdrawn, 1, MPI_INT, 1 - rank, 1, &missing, 1, MPI_INT, 1 - rank, 1, WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(in, EAGER, MPI_DOUBLE, 1 - rank, missing || step % 2 ? 2 : 0, WORLD, &receive);
    if (cancels(&receive) && !missing) MPI_Recv(in, EAGER, MPI_DOUBLE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
    if (!missing) expect(in, EAGER, 1 - rank, step);
  }
}

// The buffer is too short for the original, or for what travels too.
static void truncated(void) {
  double out[EAGER], in[EAGER];
  MPI_Comm comm;
  MPI_Comm_dup(WORLD, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  for (int step = 0; step < 3 * STEPS; step++) {
    const int room = step % 6 < 5 ? EAGER : step % 12 == 5 ? EAGER - 1 : 1;
    int class;
    fill(out, EAGER, rank, step);
    MPI_Send(out, EAGER, MPI_DOUBLE, 1 - rank, 0, comm);
    MPI_Error_class(MPI_Recv(in, room, MPI_DOUBLE, 1 - rank, 0, comm, MPI_STATUS_IGNORE), &class);
    CHECK(class == (room < EAGER ? MPI_ERR_TRUNCATE : MPI_SUCCESS), "step %d has an error of class %d", step, class);
    if (room == EAGER) expect(in, EAGER, 1 - rank, step);
  }
  MPI_Comm_free(&comm);
}

// The values are subnormal, or so near to it that their differences are.
static void tiny(void) {
  static uint64_t wide[2][N];
  static uint32_t narrow[2][N];
  for (int step = 0; step < STEPS; step++) {
    for (int i = 0; i < N; i++) wide[0][i] = drift(rank, step, i, 55), narrow[0][i] = drift(rank, step, i, 27);
    const int counts[] = {N * rank, N * !rank}, at[] = {0, 0};
    MPI_Alltoallv(wide[0], counts, at, MPI_DOUBLE, wide[1], counts, at, MPI_DOUBLE, WORLD);
    MPI_Alltoallv(narrow[0], counts, at, MPI_FLOAT, narrow[1], counts, at, MPI_FLOAT, WORLD);
    for (int i = 0; i < N; i++) CHECK(wide[1][i] == drift(1 - rank, step, i, 55) && narrow[1][i] == drift(1 - rank, step, i, 27), "step %d: value %d differs", step, i);
  }
}

// For the cases that follow, rank 0 rounds upwards, and rank 1 towards zero, to which it also flushes.
static void odd_modes(void) {
  fesetround(rank == 0 ? FE_UPWARD : FE_TOWARDZERO);
#ifdef __x86_64__
  if (rank == 1) _mm_setcsr(_mm_getcsr() | 0x8040);
#endif
}

enum Form { BLOCKING, IMMEDIATE, PERSISTENT };
enum { CALLS = 11, CALL_STEPS = 12 };

#ifdef I_MPI_VERSION // Intel MPI 2021.17's own persistent collectives crash here.
enum { FORMS = 2 };
#else
enum { FORMS = 3 };
#endif

#define COLLECTIVE(Name, Iname, ...)                                                             \
  (form == BLOCKING    ? MPI_##Name(__VA_ARGS__)                                                 \
   : form == IMMEDIATE ? MPI_##Iname(__VA_ARGS__, request)                                       \
                       : INIT(Name)(__VA_ARGS__, MPI_INFO_NULL, request))

static int collective(int call, enum Form form, double *in, double *out, MPI_Comm ring, MPI_Request *request) {
  static const int counts[MOST_RANKS] = {N, N, N, N}, at[MOST_RANKS] = {0, N, 2 * N, 3 * N}, bytes[MOST_RANKS] = {0, 8 * N, 16 * N, 24 * N};
  static MPI_Datatype types[MOST_RANKS];
  const MPI_Datatype d = MPI_DOUBLE;
  for (int i = 0; i < MOST_RANKS; i++) types[i] = d;
  switch (call) {
  case 0: return COLLECTIVE(Allreduce, Iallreduce, in, out, 2 * N, d, MPI_SUM, WORLD);
  case 1: return COLLECTIVE(Reduce, Ireduce, in, out, 2 * N, d, MPI_SUM, 1, WORLD);
  case 2: return COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, in, out, N, d, MPI_SUM, WORLD);
  case 3: return COLLECTIVE(Bcast, Ibcast, rank == 0 ? in : out, N, d, 0, WORLD);
  case 4: return COLLECTIVE(Allgather, Iallgather, in, N, d, out, N, d, WORLD);
  case 5: return COLLECTIVE(Alltoall, Ialltoall, in, N, d, out, N, d, WORLD);
  case 6: return COLLECTIVE(Alltoallv, Ialltoallv, in, counts, at, d, out, counts, at, d, WORLD);
  case 7: return COLLECTIVE(Gather, Igather, in, N, d, out, N, d, 0, WORLD);
  case 8: return COLLECTIVE(Scatter, Iscatter, in, N, d, out, N, d, 1, WORLD);
  case 9:
#if OMPI_MAJOR_VERSION >= 5 // Skein leaves its other forms alone.
    return form == BLOCKING ? MPI_Alltoallw(in, counts, bytes, types, out, counts, bytes, types, WORLD) : collective(6, form, in, out, ring, request);
#endif
    return COLLECTIVE(Alltoallw, Ialltoallw, in, counts, bytes, types, out, counts, bytes, types, WORLD);
  default: return COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall, in, N, d, out, N, d, ring);
  }
}

// Only the hash checks these. Messages go while a call is under way, so that each moves the other on.
static void collectives(void) {
  static double in[MOST_RANKS * N], out[MOST_RANKS * N];
  MPI_Comm ring;
  MPI_Cart_create(WORLD, 1, &ranks, (int[]){0}, 0, &ring);
  for (int key = 0; key < FORMS * CALLS; key++) {
    const enum Form form = key / CALLS;
    MPI_Request request = MPI_REQUEST_NULL;
    if (form == PERSISTENT) collective(key % CALLS, form, in, out, ring, &request);
    for (int step = 0; step < CALL_STEPS; step++) {
      fill(in, ranks * N, 1000 + 10 * key + rank, step);
      memset(out, 0, sizeof out);
      if (form == PERSISTENT) MPI_Start(&request);
      else collective(key % CALLS, form, in, out, ring, &request);
      swap(WORLD, EAGER, 0, key * CALL_STEPS + step);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      absorb(out, ranks * N);
    }
    if (form == PERSISTENT) MPI_Request_free(&request);
  }
  MPI_Comm_free(&ring);
}

static void exchange(MPI_Comm comm, int key, int step) {
  double in[MOST_RANKS][N], out[MOST_RANKS][N];
  int me, size;
  MPI_Comm_rank(comm, &me);
  MPI_Comm_size(comm, &size);
  for (int to = 0; to < size; to++) fill(in[to], N, 1000 * key + 10 * me + to, step);
  MPI_Alltoall(in, N, MPI_DOUBLE, out, N, MPI_DOUBLE, comm);
  for (int from = 0; from < size; from++) expect(out[from], N, 1000 * key + 10 * from + me, step);
}

// Ranks have other numbers in each, and history outlasts them. The first of three ranks is in none.
static void communicators(void) {
  for (int step = 0; step < STEPS; step += 8) {
    MPI_Comm reversed;
    MPI_Comm_split(WORLD, rank == 0 && ranks > 2 ? MPI_UNDEFINED : 0, -rank, &reversed);
    for (int i = step; i < step + 8 && reversed != MPI_COMM_NULL; i++) swap(reversed, N, 1, i), exchange(reversed, 2, i);
    if (reversed != MPI_COMM_NULL) MPI_Comm_free(&reversed);
  }
}

static MPI_Comm comm_of[THREADS];

static void *thread(void *number) {
  const int key = (intptr_t)number;
  for (int step = 0; step < STEPS; step++) swap(WORLD, N, key, step), exchange(comm_of[key], key + 1, step);
  return NULL;
}

static void threads(void) {
  pthread_t all[THREADS];
  for (int i = 0; i < THREADS; i++) MPI_Comm_dup(WORLD, &comm_of[i]);
  for (intptr_t i = 0; i < THREADS; i++) pthread_create(&all[i], NULL, thread, (void *)i);
  for (int i = 0; i < THREADS; i++) pthread_join(all[i], NULL);
  for (int i = 0; i < THREADS; i++) MPI_Comm_free(&comm_of[i]);
}

int main(int argc, char **argv) {
  static const Case cases[] = {
      {"overwritten", overwritten}, {"one_way", one_way}, {"backwards", backwards}, {"never_received", never_received},
      {"cancelled", cancelled}, {"truncated", truncated}, {"tiny", tiny}, {"odd_modes", odd_modes},
      {"collectives", collectives}, {"communicators", communicators}, {"threads", threads},
  };
  int level;
  MPI_Init_thread(NULL, NULL, strcmp(argv[1], "threads") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, &level);
  join_world();
  run_cases(cases, LENGTH(cases), argv + 1);
  uint64_t all;
  MPI_Reduce(&hash, &all, 1, MPI_UINT64_T, MPI_SUM, 0, WORLD);
  if (rank == 0) printf("hash %llx\n", (unsigned long long)all);
  return MPI_Finalize();
}
