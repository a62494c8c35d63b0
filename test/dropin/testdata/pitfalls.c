// Calls that libraries like ours have got wrong. The arguments name the cases.
#include "check.h"

enum { N = 1 << 16 };

static void in_place(void) {
  float *x = floats(rank, N);
  MPI_Allreduce(MPI_IN_PLACE, x, N, MPI_FLOAT, MPI_SUM, WORLD);
  check_sum(x, N, ranks, abs_bound());
  for (int root = 0; root < ranks; root++) {
    x = floats(rank, N);
    MPI_Reduce(rank == root ? MPI_IN_PLACE : x, rank == root ? x : NULL, N, MPI_FLOAT, MPI_SUM, root, WORLD);
    if (rank == root) check_sum(x, N, ranks, abs_bound());
  }
}

static void check_moved(const float *x, int stride, int n, int key, int first) {
  for (int i = 0; i < n; i++)
    CHECK(fabs((double)x[i * stride] - (float)wave(key, first + i)) <= abs_bound(), "value %d from %d is %g", i, key, x[i * stride]);
}

// Only the last rank's counts are large. Arguments that matter only at the root are null elsewhere.
static void lopsided(void) {
  int mine = rank == ranks - 1 ? N : 1, sends[ranks], from[ranks], counts[ranks], displs[ranks];
  for (int p = 0; p < ranks; p++) sends[p] = mine, from[p] = 0, counts[p] = p == ranks - 1 ? N : 1, displs[p] = p;
  float *in = floats(rank, N), *out = floats(99, N + ranks);
  MPI_Alltoallv(in, sends, from, MPI_FLOAT, out, counts, displs, MPI_FLOAT, WORLD);
  for (int p = 0; p < ranks; p++) check_moved(out + p, 1, counts[p], p, 0);

  out = floats(99, N + ranks);
  if (rank) MPI_Gatherv(in, mine, MPI_FLOAT, NULL, NULL, NULL, MPI_DATATYPE_NULL, 0, WORLD);
  else MPI_Gatherv(in, mine, MPI_FLOAT, out, counts, displs, MPI_FLOAT, 0, WORLD);
  for (int p = 0; p < ranks && !rank; p++) check_moved(out + p, 1, counts[p], p, 0);

  if (rank) MPI_Scatterv(NULL, NULL, NULL, MPI_DATATYPE_NULL, out, mine, MPI_FLOAT, 0, WORLD);
  else MPI_Scatterv(floats(0, N + ranks), counts, displs, MPI_FLOAT, out, mine, MPI_FLOAT, 0, WORLD);
  check_moved(out, 1, mine, 0, rank);
}

static void bcast_types(void) {
  for (int variant = 0; variant < 4; variant++) {
    int derived = (rank == 0) == variant % 2, stride = derived ? 1 + variant / 2 : 1;
    MPI_Datatype type;
    if (stride == 1) MPI_Type_contiguous(N, MPI_FLOAT, &type);
    else MPI_Type_vector(N, 1, stride, MPI_FLOAT, &type);
    MPI_Type_commit(&type);
    float *x = malloc(2 * N * sizeof *x);
    for (int i = 0; i < 2 * N; i++) x[i] = rank == 0 && i % stride == 0 && i / stride < N ? wave(0, i / stride) : 7.123456f;
    MPI_Bcast(x, derived ? 1 : N, derived ? type : MPI_FLOAT, 0, WORLD);
    check_moved(x, stride, N, 0, 0);
    for (int i = 0; i < 2 * N; i++) CHECK((i % stride == 0 && i / stride < N) || x[i] == 7.123456f, "gap %d is %g", i, x[i]);
    MPI_Type_free(&type);
  }
}

// A type of absolute addresses, whose floats lie between integers that must not be rounded.
static void bcast_struct(void) {
  static struct { float x[N]; int n[N]; } data;
  for (int i = 0; i < N && rank == 0; i++) data.x[i] = wave(0, i), data.n[i] = 0x3f800000 + i;
  MPI_Aint where[2];
  MPI_Get_address(data.x, &where[0]), MPI_Get_address(data.n, &where[1]);
  MPI_Datatype type;
  MPI_Type_create_struct(2, (int[]){N, N}, where, (MPI_Datatype[]){MPI_FLOAT, MPI_INT}, &type);
  MPI_Type_commit(&type);
  MPI_Bcast(MPI_BOTTOM, 1, type, 0, WORLD);
  check_moved(data.x, 1, N, 0, 0);
  for (int i = 0; i < N; i++) CHECK(data.n[i] == 0x3f800000 + i, "integer %d is %x", i, data.n[i]);
  MPI_Type_free(&type);
}

// The last rank faces all the others.
static void intercommunicator(void) {
  int alone = rank == ranks - 1;
  MPI_Comm half, inter;
  MPI_Comm_split(WORLD, alone, rank, &half);
  MPI_Intercomm_create(half, 0, WORLD, alone ? 0 : ranks - 1, 5, &inter);
  float *in = floats(alone ? 0 : rank, N), *out = floats(99, N);
  MPI_Allreduce(in, out, N, MPI_FLOAT, MPI_SUM, inter);
  check_sum(out, N, alone ? ranks - 1 : 1, 0);
  out = floats(99, N);
  MPI_Reduce(in, out, N, MPI_FLOAT, MPI_SUM, alone ? MPI_ROOT : 0, inter);
  if (alone) check_sum(out, N, ranks - 1, 0);
  out = floats(99, N);
  MPI_Bcast(alone ? out : in, N, MPI_FLOAT, alone ? 0 : rank ? MPI_PROC_NULL : MPI_ROOT, inter);
  if (alone) CHECK(!memcmp(in, out, N * sizeof *in), "Bcast changed the data");
  MPI_Comm_free(&inter), MPI_Comm_free(&half);
}

static int handled, handled_code;
static void count_error(MPI_Comm *comm, int *code, ...) { handled++, handled_code = *code; }

static void check_error(int code, int want, const char *what) {
  int class;
  MPI_Error_class(code ? code : handled_code, &class); // MPICH 5 returns success once a handler has run.
  CHECK(class == want && handled == 1, "%s: error class %d, not %d, and %d calls of the handler", what, class, want, handled);
  handled = handled_code = 0;
}

static void invalid_arguments(void) {
  MPI_Comm comm;
  MPI_Errhandler handler;
  MPI_Comm_dup(WORLD, &comm);
  MPI_Comm_create_errhandler(count_error, &handler);
  MPI_Comm_set_errhandler(comm, handler);
  MPI_Comm_set_errhandler(WORLD, handler); // Open MPI raises some errors there.
  float *in = floats(rank, N * ranks), *out = floats(99, N * ranks);
  MPI_Datatype uncommitted;
  MPI_Type_vector(N / 2, 1, 2, MPI_FLOAT, &uncommitted);

  check_error(MPI_Bcast(in, N, MPI_FLOAT, 99, comm), MPI_ERR_ROOT, "Bcast from 99");
  check_error(MPI_Reduce(in, out, N, MPI_FLOAT, MPI_SUM, 99, comm), MPI_ERR_ROOT, "Reduce to 99");
  check_error(MPI_Gather(in, N, MPI_FLOAT, out, N, MPI_FLOAT, -7, comm), MPI_ERR_ROOT, "Gather to -7");
#ifdef OPEN_MPI // MPICH 4.0 crashes on these.
  check_error(MPI_Allreduce(in, out, -N, MPI_FLOAT, MPI_SUM, comm), MPI_ERR_COUNT, "negative count");
  int negative[ranks], zeros[ranks];
  for (int p = 0; p < ranks; p++) negative[p] = -N, zeros[p] = 0;
  check_error(MPI_Alltoallv(in, negative, zeros, MPI_FLOAT, out, negative, zeros, MPI_FLOAT, comm), MPI_ERR_COUNT, "negative counts");
  check_error(MPI_Neighbor_alltoall(in, N, MPI_FLOAT, out, N, MPI_FLOAT, comm), MPI_ERR_TOPOLOGY, "no topology");
#endif
  int ones[ranks], places[ranks];
  MPI_Datatype types[ranks];
  for (int p = 0; p < ranks; p++) ones[p] = 1, places[p] = p * N * sizeof *in, types[p] = uncommitted;
  check_error(MPI_Alltoallw(in, ones, places, types, out, ones, places, types, comm), MPI_ERR_TYPE, "uncommitted types");
  check_error(MPI_Allreduce(in, out, N, MPI_FLOAT, MPI_OP_NULL, comm), MPI_ERR_OP, "null operator");
  check_error(MPI_Allreduce(in, in, N, MPI_FLOAT, MPI_SUM, comm), MPI_ERR_BUFFER, "aliased buffers");
  check_error(MPI_Bcast(in, N, MPI_DATATYPE_NULL, 0, comm), MPI_ERR_TYPE, "null type");
  check_error(MPI_Bcast(in, 1, uncommitted, 0, comm), MPI_ERR_TYPE, "uncommitted type");
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
  sum_on(comm, N);

  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  handled = 1;
  check_error(MPI_Bcast(in, N, MPI_FLOAT, 99, comm), MPI_ERR_ROOT, "Bcast from 99, returning");
  MPI_Comm_free(&comm);
}

// One call sends floats to some ranks and integers to others. Read as floats, those would be rounded.
static void mixed_types(void) {
  int counts[ranks], places[ranks];
  MPI_Datatype types[ranks];
  float *in = malloc(ranks * N * sizeof *in), *out = floats(99, ranks * N);
  for (int integers = 0; integers < 2; integers++) {
    for (int p = 0; p < ranks; p++) {
      counts[p] = N, places[p] = p * N * sizeof *in, types[p] = (rank + p) % 2 == integers ? MPI_INT : MPI_FLOAT;
      for (int i = 0; i < N; i++) in[p * N + i] = wave(rank * ranks + p, i);
    }
    MPI_Alltoallw(in, counts, places, types, out, counts, places, types, WORLD);
    for (int p = 0; p < ranks; p++)
      for (int i = 0; i < N; i++) {
        double error = fabs(out[p * N + i] - (double)(float)wave(p * ranks + rank, i));
        CHECK(error <= (types[p] == MPI_INT ? 0 : abs_bound()), "value %d from rank %d is off by %g", i, p, error);
      }
  }
  free(in), free(out);
}

// The order of addition decides this sum, so ranks that use different orders disagree.
static void cancellation(void) {
  static double x[N];
  for (int i = 0; i < N; i++) x[i] = i % 2 ? -0.0 : (double[]){1e16, 1, -1e16, 1, 1}[rank % 5];
  MPI_Allreduce(MPI_IN_PLACE, x, N, MPI_DOUBLE, MPI_SUM, WORLD);
  check_same_everywhere(x, sizeof x, WORLD);
  for (int i = 1; i < N; i += 2) CHECK(x[i] == 0 && (abs_bound() || signbit(x[i])), "-0 summed to %g", x[i]);
}

static void doubling_ranks(void) {
  for (int size = 2; size <= ranks; size *= 2) {
    MPI_Comm comm;
    MPI_Comm_split(WORLD, rank < size ? 0 : MPI_UNDEFINED, rank, &comm);
    if (rank >= size) continue;
    double drift = sum_on(comm, N / 4);
    CHECK(fabs(drift) <= abs_bound() / 20, "the mean error on %d ranks is %g", size, drift);
    MPI_Comm_free(&comm);
  }
}

static float sparse(int r, int i) { return mix(r * N + i) % 10 ? 0 : pow(wave(r, i), 6); }

static void mostly_zeros(void) {
  static float x[N];
  for (int i = 0; i < N; i++) x[i] = sparse(rank, i);
  MPI_Allreduce(MPI_IN_PLACE, x, N, MPI_FLOAT, MPI_SUM, WORLD);
  for (int i = 0; i < N; i++) {
    double exact = 0;
    for (int r = 0; r < ranks; r++) exact += sparse(r, i);
    CHECK(exact ? x[i] >= 0 && fabs(x[i] - exact) <= abs_bound() + ranks * FLT_EPSILON / 2 * exact : x[i] == 0, "%g became %g", exact, x[i]);
  }
}

static void special_terms(void) {
  const float terms[] = {NAN, INFINITY, -INFINITY, 1e38f};
  float *x = floats(rank, N), *sum = floats(99, N);
  if (rank == ranks - 1) memcpy(x + N - 4, terms, sizeof terms);
  x[N - 5] = 1e-42f;
  MPI_Allreduce(x, sum, N, MPI_FLOAT, MPI_SUM, WORLD);
  check_sum(sum, N - 5, ranks, abs_bound());
  CHECK(sum[N - 5] == ranks * 1e-42f, "subnormals summed to %g", sum[N - 5]);
  CHECK(isnan(sum[N - 4]) && !memcmp(sum + N - 3, terms + 1, 3 * sizeof *sum), "special values were lost");
}

// Where MPI runs out of communicators, there is none left for a private one.
static void last_communicator(void) {
  static MPI_Comm comms[2100];
  int n = 0;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  while (n < LENGTH(comms) && MPI_Comm_dup(WORLD, &comms[n]) == MPI_SUCCESS) n++;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_set_errhandler(comms[n - 1], MPI_ERRORS_ARE_FATAL);
  sum_on(comms[n - 1], N), sum_on(comms[n - 1], N);
  while (n) MPI_Comm_free(&comms[--n]);
}

int main(int argc, char **argv) {
  static const Case cases[] = {
      {"in_place", in_place}, {"lopsided", lopsided}, {"bcast_types", bcast_types}, {"bcast_struct", bcast_struct},
      {"intercommunicator", intercommunicator}, {"invalid_arguments", invalid_arguments}, {"cancellation", cancellation},
      {"doubling_ranks", doubling_ranks}, {"mostly_zeros", mostly_zeros}, {"special_terms", special_terms},
      {"last_communicator", last_communicator}, {"mixed_types", mixed_types}};
  MPI_Init(&argc, &argv);
  join_world();
  run_cases(cases, LENGTH(cases), argv + 1);
  return MPI_Finalize();
}
