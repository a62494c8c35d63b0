// Makes seeded blocking collectives twice, through the drop-in and by MPI's own functions, and compares every byte.
//
//   by_host SEED STEPS THREADS    on the world, on its ranks dealt round the hosts in turn, and on a part of it
//   by_host loop CALL BYTES N     makes one call N times, and prints the packets and bytes that all hosts sent
//   by_host killed                kills one rank while the others wait for it
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fenv.h>
#include <math.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CALLS(X) \
  X(Barrier) X(Allreduce) X(Reduce) X(Bcast) X(Allgather) X(Allgatherv) X(Alltoall) X(Alltoallv) X(Alltoallw) X(Gather) X(Gatherv) X(Scatter) X(Scatterv)
#define NAME(name) name,
#define FIELD(name) __typeof__(MPI_##name) *name;
#define PLAIN(name) dlsym(library, "PMPI_" #name),
#define PRELOADED(name) MPI_##name,
enum call { CALLS(NAME) NUMBER_OF_CALLS };
static struct calls { CALLS(FIELD) } sides[2];

enum { MOST_RANKS = 16, LONG_COUNT = 5000, ROOM = MOST_RANKS * (LONG_COUNT + 1) * 8, LONG_MESSAGE = 1 << 18 };
static MPI_Datatype gapped; // One int, and a gap of another.
static int seed, steps;

static uint64_t draw(uint64_t *state) {
  uint64_t z = *state += 0x9e3779b97f4a7c15u;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9u, z = (z ^ z >> 27) * 0x94d049bb133111ebu;
  return z ^ z >> 31;
}

// One call. All ranks draw the same from common, and each its own from own.
struct step {
  MPI_Comm comm;
  int rank, ranks, root, count, in_place, has_long_part;
  enum call call;
  uint64_t common, own;
};

// The count from one rank to another, which is often 0.
static int count_of(const struct step *s, int from, int to) {
  if (s->has_long_part && from == s->root && (to == s->root || s->call != Scatterv)) return LONG_COUNT;
  uint64_t state = s->common + (s->in_place ? from * to + from + to : from * MOST_RANKS + to);
  return draw(&state) % 3 ? draw(&state) % (s->count + 1) : 0;
}

static void fill_floats(struct step *s, char *in, int is_double, int special) {
  static const double specials[] = {NAN, -NAN, -0.0, 0.0, INFINITY, -INFINITY};
  for (int i = 0; i < 2 * s->count; i++) {
    const double x = special && i == 0 ? specials[draw(&s->own) % 6] : ldexp((int64_t)draw(&s->own), draw(&s->own) % 8 - 60);
    if (is_double) ((double *)in)[i] = x;
    else ((float *)in)[i] = x;
  }
}

static void reduce(const struct calls *f, struct step s, char *in, char *out) {
  const struct { MPI_Datatype type; MPI_Op op; } kinds[] = {
      {MPI_DOUBLE, MPI_SUM}, {MPI_FLOAT, MPI_SUM}, {MPI_C_DOUBLE_COMPLEX, MPI_SUM}, {MPI_DOUBLE, MPI_MIN}, {MPI_FLOAT, MPI_MAX},
      {MPI_INT, MPI_SUM}, {MPI_LONG, MPI_MAX}, {MPI_UNSIGNED, MPI_BXOR}, {MPI_INT, MPI_LXOR}, {MPI_UNSIGNED, MPI_MIN}};
  const int kind = draw(&s.common) % 10, mode = draw(&s.common) % 8, in_place = s.in_place && (s.call == Allreduce || (s.rank == s.root && !s.root));
  if (kind < 5) fill_floats(&s, in, kind != 1 && kind != 4, draw(&s.common) % 4 == 0);
  if (in_place) memcpy(out, in, 16 * s.count);
  if (mode == 0 || (mode == 1 && s.rank == 1)) fesetround(FE_UPWARD);
  if (s.call == Allreduce) f->Allreduce(in_place ? MPI_IN_PLACE : in, out, s.count, kinds[kind].type, kinds[kind].op, s.comm);
  else f->Reduce(in_place ? MPI_IN_PLACE : in, out, s.count, kinds[kind].type, kinds[kind].op, s.root, s.comm);
  fesetround(FE_TONEAREST);
}

// Open MPI 5.0's hierarchical Allgather and Gather can be wrong where the ranks' types differ, so they are no reference for those.
#if OMPI_MAJOR_VERSION >= 5
enum { GATHERS_TAKE_GAPS = 0 };
#else
enum { GATHERS_TAKE_GAPS = 1 };
#endif

// Each rank picks its own types, and lays its parts out backwards, with gaps between them.
static void move(const struct calls *f, struct step s, char *in, char *out) {
  const MPI_Datatype other = (s.call != Allgather && s.call != Gather) || GATHERS_TAKE_GAPS ? gapped : MPI_INT;
  const MPI_Datatype sent = draw(&s.own) % 3 ? MPI_INT : other, got = draw(&s.own) % 3 ? MPI_INT : other;
  const int n = s.count, at_root = s.in_place && s.rank == s.root, among_all = s.call == Alltoallv || s.call == Alltoallw;
  if (among_all && s.in_place) s.has_long_part = 0;
  int sends[MOST_RANKS], gets[MOST_RANKS], send_at[MOST_RANKS], get_at[MOST_RANKS];
  MPI_Datatype send_types[MOST_RANKS], get_types[MOST_RANKS];
  for (int r = s.ranks - 1, sending = 0, getting = 0; r >= 0; r--) {
    const int scale = s.call == Alltoallw ? 8 : 1;
    sends[r] = count_of(&s, s.rank, r), gets[r] = count_of(&s, r, among_all ? s.rank : 0);
    send_at[r] = scale * sending, get_at[r] = scale * getting;
    sending += sends[r] + 1, getting += gets[r] + 1;
    send_types[r] = r % 2 ? sent : MPI_INT, get_types[r] = r % 3 ? got : gapped;
  }
  void *all = s.in_place ? MPI_IN_PLACE : in, *gathered = at_root ? MPI_IN_PLACE : in, *scattered = at_root ? MPI_IN_PLACE : out;
  switch (s.call) {
  case Bcast: f->Bcast(out, n, got, s.root, s.comm); break;
  case Allgather: f->Allgather(all, n, sent, out, n, got, s.comm); break;
  case Allgatherv: f->Allgatherv(all, gets[s.rank], sent, out, gets, get_at, got, s.comm); break;
  case Alltoall: f->Alltoall(all, n, sent, out, n, got, s.comm); break;
  case Alltoallv: f->Alltoallv(all, sends, send_at, sent, out, gets, get_at, got, s.comm); break;
  case Alltoallw: f->Alltoallw(all, sends, send_at, send_types, out, gets, get_at, get_types, s.comm); break;
  case Gather: f->Gather(gathered, n, sent, out, n, got, s.root, s.comm); break;
  case Gatherv: f->Gatherv(gathered, gets[s.rank], sent, out, gets, get_at, got, s.root, s.comm); break;
  case Scatter: f->Scatter(in, n, sent, scattered, n, got, s.root, s.comm); break;
  default: f->Scatterv(in, sends, send_at, sent, scattered, count_of(&s, s.root, s.rank), got, s.root, s.comm);
  }
}

// The last rank enters the Barrier only once it has a long message, which rank 0 must move on from inside the Barrier.
static void barrier(const struct calls *f, struct step s, char *in, char *out) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (s.rank == 0) MPI_Isend(in, LONG_MESSAGE, MPI_BYTE, s.ranks - 1, 0, s.comm, &request);
  if (s.rank == s.ranks - 1) MPI_Recv(out, LONG_MESSAGE, MPI_BYTE, 0, 0, s.comm, MPI_STATUS_IGNORE);
  f->Barrier(s.comm);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void *compare(void *comms) {
  static const int counts[] = {1, 1, 3, 40, 0, 700};
  char *in = calloc(1, ROOM), *out[2] = {calloc(1, ROOM), calloc(1, ROOM)};
  uint64_t common = seed;
  for (int i = 0; i < steps; i++) {
    struct step s = {.comm = ((MPI_Comm *)comms)[draw(&common) % 3], .call = i % 3 ? draw(&common) % NUMBER_OF_CALLS : Allreduce};
    MPI_Comm_rank(s.comm, &s.rank), MPI_Comm_size(s.comm, &s.ranks);
    s.root = draw(&common) % 1000 % s.ranks, s.count = counts[draw(&common) % 6];
    s.in_place = draw(&common) % 3 == 0, s.has_long_part = draw(&common) % 8 == 0;
    s.common = draw(&common), s.own = s.common * (2 * s.rank + 3);
    const size_t used = s.call == Barrier ? LONG_MESSAGE : 8 * s.ranks * (s.has_long_part ? LONG_COUNT + 1 : s.count + 1);
    for (size_t j = 0; j < used / 8; j++) ((uint64_t *)in)[j] = draw(&s.own), ((uint64_t *)out[0])[j] = ((uint64_t *)out[1])[j] = draw(&s.own);
    for (int side = 0; side < 2; side++) (s.call == Barrier ? barrier : s.call <= Reduce ? reduce : move)(&sides[side], s, in, out[side]);
    if (memcmp(out[0], out[1], used)) {
      fprintf(stderr, "step %d, call %d of %d elements: rank %d of %d differs from plain MPI\n", i, s.call, s.count, s.rank, s.ranks);
      MPI_Abort(MPI_COMM_WORLD, 1);
    }
  }
  return NULL;
}

static void compare_on_threads(int threads, int rank) {
  MPI_Comm comms[2][3];
  pthread_t other;
  MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &gapped), MPI_Type_commit(&gapped);
  for (int t = 0; t < threads; t++) {
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[t][0]);
    MPI_Comm_split(MPI_COMM_WORLD, 0, rank % 3 * MOST_RANKS + rank, &comms[t][1]);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 4 == 1, -rank, &comms[t][2]);
  }
  if (threads > 1) pthread_create(&other, NULL, compare, comms[1]);
  compare(comms[0]);
  if (threads > 1) pthread_join(other, NULL);
  for (int i = 0; i < 3 * threads; i++) MPI_Comm_free(&comms[i / 3][i % 3]);
  if (!rank) puts("same as MPI");
}

static long statistic(const char *path) {
  long n = 0;
  FILE *f = fopen(path, "r");
  if (!f || fscanf(f, "%ld", &n) != 1) MPI_Abort(MPI_COMM_WORLD, 2);
  return fclose(f), n;
}

static void loop(const char *call, int bytes, int times, int rank) {
  char *in = malloc(MOST_RANKS * bytes), *out = malloc(MOST_RANKS * bytes);
  uint64_t state = rank;
  long sent[2] = {0};
  MPI_Comm host;
  int on_host;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host), MPI_Comm_rank(host, &on_host);
  for (int sign = -1; sign <= 1; sign += 2) { // The first pass opens the connections.
    for (int i = 0; i < (sign < 0 ? 1 : times); i++) {
      for (int j = 0; j < MOST_RANKS * bytes; j += 8) *(uint64_t *)(in + j) = draw(&state);
      if (!strcmp(call, "alltoall")) MPI_Alltoall(in, bytes, MPI_BYTE, out, bytes, MPI_BYTE, MPI_COMM_WORLD);
      else if (!strcmp(call, "allgather")) MPI_Allgather(in, bytes, MPI_BYTE, out, bytes, MPI_BYTE, MPI_COMM_WORLD);
      else MPI_Bcast(in, bytes, MPI_BYTE, i % 4, MPI_COMM_WORLD);
    }
    sides[0].Barrier(MPI_COMM_WORLD);
    if (!on_host) sent[0] += sign * statistic("/sys/class/net/eth0/statistics/tx_packets"), sent[1] += sign * statistic("/sys/class/net/eth0/statistics/tx_bytes");
    sides[0].Barrier(MPI_COMM_WORLD);
  }
  sides[0].Allreduce(MPI_IN_PLACE, sent, 2, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  if (!rank) printf("%ld %ld\n", sent[0], sent[1]);
}

int main(int argc, char **argv) {
  const int threads = argc == 4 ? atoi(argv[3]) : 1;
  int rank, level;
  MPI_Init_thread(&argc, &argv, threads > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  Dl_info mpi; // Looking names up in the MPI library itself passes over the drop-in.
  dladdr(dlsym(RTLD_NEXT, "PMPI_Get_processor_name"), &mpi);
  void *library = dlopen(mpi.dli_fname, RTLD_NOW | RTLD_NOLOAD);
  sides[0] = (struct calls){CALLS(PLAIN)}, sides[1] = (struct calls){CALLS(PRELOADED)};
  if (argc == 2) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) raise(SIGKILL);
    MPI_Barrier(MPI_COMM_WORLD);
    puts("passed the Barrier");
  } else if (argc == 5) {
    loop(argv[2], atoi(argv[3]), atoi(argv[4]), rank);
  } else {
    seed = atoi(argv[1]), steps = atoi(argv[2]);
    compare_on_threads(threads, rank);
  }
  fflush(stdout);
  usleep(50000); // MPICH 4.0 over TCP can hang in MPI_Finalize if one rank gets there while another is still in a call.
  return MPI_Finalize();
}
