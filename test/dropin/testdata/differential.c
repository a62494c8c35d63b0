// Makes a seeded random sequence of collectives, each through the preloaded library and
// through MPI itself, and compares every byte of the buffers.
//
//   differential SEED STEPS
//
// It holds results to SKEIN_BOUND, with every call lossy, and prints how many values changed.
#include "step.h"
#include <dlfcn.h>
#include <unistd.h>

static void *mpi_library;
static long changed;
static char bound_kind = 'e';
static double bound;

// Calls MPI's own function, or the preloaded one, in its large-count form if this rank drew that.
#define REAL(name) ((__typeof__(name) *)dlsym(mpi_library, #name))
#if MPI_VERSION >= 4
#define CALL(name, ...) (plain ? REAL(name)(__VA_ARGS__) : s->large ? name##_c(__VA_ARGS__) : name(__VA_ARGS__))
#define CALL_V(name, arguments) (plain ? REAL(name) arguments(counts, displs) : s->large ? name##_c arguments(counts_c, displs_c) : name arguments(counts, displs))
#else
#define CALL(name, ...) (plain ? REAL(name) : name)(__VA_ARGS__)
#define CALL_V(name, arguments) (plain ? REAL(name) : name) arguments(counts, displs)
#endif

#define SCATTERED(C, D) (in, out, r->C, r->type, s->op, s->comm)
#define ALLGATHERV(C, D) (in, t->counts[0], t->type, out, r->C, r->D, r->type, s->comm)
#define GATHERV(C, D) (in, t->counts[0], t->type, out, r->C, r->D, r->type, s->root, s->comm)
#define SCATTERV(C, D) (in, t->C, t->D, t->type, out, r->counts[0], r->type, s->root, s->comm)
#define ALLTOALLV(C, D) (in, t->C, t->D, t->type, out, r->C, r->D, r->type, s->comm)

static int call(const Step *s, int plain) {
  const Side *t = &s->send, *r = &s->recv;
  void *in = t->memory[plain] + t->origin, *out = r->memory[plain] + r->origin;
  if (s->in_place && (s->call == SCATTER || s->call == SCATTERV_)) out = MPI_IN_PLACE;
  else if (s->in_place) in = MPI_IN_PLACE;
  int sent = t->counts[0], n = r->counts[0];
  switch (s->call) {
  case ALLREDUCE: return CALL(MPI_Allreduce, in, out, n, r->type, s->op, s->comm);
  case REDUCE: return CALL(MPI_Reduce, in, out, n, r->type, s->op, s->root, s->comm);
  case REDUCE_SCATTER_BLOCK: return CALL(MPI_Reduce_scatter_block, in, out, n, r->type, s->op, s->comm);
  case REDUCE_SCATTER: return CALL_V(MPI_Reduce_scatter, SCATTERED);
  case BCAST: return CALL(MPI_Bcast, out, n, r->type, s->root, s->comm);
  case ALLGATHER: return CALL(MPI_Allgather, in, sent, t->type, out, n, r->type, s->comm);
  case ALLTOALL: return CALL(MPI_Alltoall, in, sent, t->type, out, n, r->type, s->comm);
  case GATHER: return CALL(MPI_Gather, in, sent, t->type, out, n, r->type, s->root, s->comm);
  case SCATTER: return CALL(MPI_Scatter, in, sent, t->type, out, n, r->type, s->root, s->comm);
  case ALLGATHERV_: return CALL_V(MPI_Allgatherv, ALLGATHERV);
  case ALLTOALLV_: return CALL_V(MPI_Alltoallv, ALLTOALLV);
  case GATHERV_: return CALL_V(MPI_Gatherv, GATHERV);
  default: return CALL_V(MPI_Scatterv, SCATTERV);
  }
}

// The error allowed on a value, or on a sum of values, of this magnitude.
static double allowed(const Step *s, double magnitude) {
  return bound * (bound_kind == 'p' ? magnitude : bound_kind == 'r' ? 2 * s->amplitude : 1);
}

static double real_at(const char *p, int width) { return width == 4 ? *(const float *)p : *(const double *)p; }

static void compare_moved(const Step *s) {
  const Side *r = &s->recv;
  int width = s->element->width;
  if (!memcmp(r->memory[0], r->memory[1], r->bytes)) return;
  CHECK(width && bound && !is_reduction(s), "the result is not MPI's, bit for bit");
  for (size_t at = 0; at < r->bytes; at += width) {
    if (!memcmp(r->memory[0] + at, r->memory[1] + at, width)) continue;
    double got = real_at(r->memory[0] + at, width), want = real_at(r->memory[1] + at, width);
    int ordinary = fabs(want) <= s->amplitude && fabs(want) >= (width == 4 ? FLT_MIN : DBL_MIN);
    CHECK(ordinary && fabs(got - want) <= allowed(s, fabs(want)) && got * want >= 0, "byte %zu: %.17g, not %.17g", at, got, want);
    changed++;
  }
}

// Plain MPI rounds too, so a sum is held to the exact one, and the rest of the buffer to MPI's.
static void compare_sums(const Step *s) {
  const Side *r = &s->recv;
  int width = s->element->width, reals = s->element->size / width;
  size_t first = 0, n = r->counts[s->me] * reals;
  if (s->call == REDUCE && s->me != s->root) n = 0;
  if (s->call == REDUCE_SCATTER || s->call == REDUCE_SCATTER_BLOCK)
    for (int p = 0; p < s->me; p++) first += r->counts[p] * reals;
  for (size_t i = 0; i < n; i++) {
    long double exact = 0, size = 0;
    for (int p = 0; p < s->size; p++) {
      double x = input(s, p, 0, first + i);
      exact += x, size += fabs(x);
    }
    double got = real_at(r->memory[0] + r->origin + i * width, width);
    double rounding = s->size * (width == 4 ? FLT_EPSILON : DBL_EPSILON) / 2 * size;
    CHECK(fabsl(got - exact) <= allowed(s, size) + rounding, "sum %zu: %.17g, not %.17Lg", i, got, exact);
    changed += fabsl(got - exact) > rounding;
  }
  // In place, MPI leaves the input beyond the result undefined.
  size_t end = s->in_place ? r->bytes - MARGIN : r->origin + n * width;
  CHECK(!memcmp(r->memory[0], r->memory[1], r->origin) && !memcmp(r->memory[0] + end, r->memory[1] + end, r->bytes - end), "memory outside the result changed");
}

static void compare_ranks(const Step *s) {
  const Side *r = &s->recv;
  int parts = s->call == ALLGATHER || s->call == ALLGATHERV_ ? s->size : s->call == ALLREDUCE || s->call == BCAST;
  int position = 0;
  char *packed = malloc(r->bytes);
  for (int p = 0; p < parts; p++) MPI_Pack(part(r, 0, p), r->counts[p], r->type, packed, r->bytes, &position, s->comm);
  if (parts) check_same_everywhere(packed, position, s->comm);
  free(packed);
}

static void run_step(MPI_Comm comm, uint64_t seed) {
  Step s;
  draw_step(&s, comm, seed);
  int float_sum = is_reduction(&s) && s.op == MPI_SUM && s.element->width;
  // MPICH 4.0 crashes on a large in-place Reduce to a root other than 0.
  int no_oracle = s.call == REDUCE && s.may_be_in_place && s.root;
  if (draw_mine(&s, 9, 64) == 0) usleep(2000); // a slow rank
  CHECK(call(&s, 0) == MPI_SUCCESS && (no_oracle || call(&s, 1) == MPI_SUCCESS), "the call failed");
  CHECK(!memcmp(s.send.memory[0], s.send.memory[1], s.send.bytes), "the send buffer changed");
  if (float_sum) compare_sums(&s);
  else compare_moved(&s);
  compare_ranks(&s);
  free_side(&s.send), free_side(&s.recv);
}

static MPI_Comm draw_communicator(uint64_t seed) {
  MPI_Comm comm;
  uint64_t mine = mix(seed + rank + 1);
  switch (seed % 4) {
  case 0: MPI_Comm_dup(WORLD, &comm); break;
  case 1: MPI_Cart_create(WORLD, 1, &ranks, (int[]){1}, 0, &comm); break;
  case 2: MPI_Comm_split(WORLD, 0, mine % 100, &comm); break;
  default: MPI_Comm_split(WORLD, mine % 3 == 0, -rank, &comm);
  }
  return comm;
}

int main(int argc, char **argv) {
  // Open MPI 4.1's tuned Allgatherv hangs where the ranks' datatypes differ in size.
  setenv("OMPI_MCA_coll", "^tuned,han", 1);
  MPI_Init(&argc, &argv);
  join_world();
  Dl_info where;
  CHECK(dladdr(PMPI_Get_processor_name, &where) && (mpi_library = dlopen(where.dli_fname, RTLD_NOW)), "MPI's library not found");
  const char *text = getenv("SKEIN_BOUND");
  if (text && strchr(text, ':')) bound_kind = *text, bound = atof(strchr(text, ':') + 1);

  MPI_Comm pool[] = {draw_communicator(0), draw_communicator(2), draw_communicator(3), WORLD};
  for (int step = 0; step < atoi(argv[2]); step++) {
    uint64_t seed = mix(mix(atoi(argv[1])) + step);
    if (seed % 16 < 3) {
      MPI_Comm_free(&pool[seed % 16]);
      pool[seed % 16] = draw_communicator(seed >> 8);
    }
    run_step(pool[(seed >> 16) % LENGTH(pool)], seed);
  }
  MPI_Reduce(rank ? &changed : MPI_IN_PLACE, &changed, 1, MPI_LONG, MPI_SUM, 0, WORLD);
  if (rank == 0) printf("changed %ld\n", changed), fflush(stdout);
  return MPI_Finalize();
}
