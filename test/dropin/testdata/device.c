// Every collective, or messages, with some of its buffers in device memory. Rank 0 prints a
// hash of all ranks' buffers after each, to compare with a run on host memory.
//
//   device dense|derived|messages [CUDA driver]
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 4096, GAP = 64, MOST_RANKS = 4, LENGTH = MOST_RANKS * (N + GAP), BYTES = LENGTH * sizeof(double) };

static int rank, size;
static void *driver, *context;
static void *(*backing)(const void *, size_t);

#define CU(name, ...) do { \
    int failure = ((int (*)())dlsym(driver, name))(__VA_ARGS__); \
    if (failure) { fprintf(stderr, "%s: error %d\n", name, failure); exit(1); } \
  } while (0)

static void *reachable(const void *address, size_t bytes, void *caller) {
  void *behind = backing ? backing(address, bytes) : NULL;
  Dl_info info;
  return behind && dladdr(caller, &info) && !strstr(info.dli_fname, "libskein") ? behind : (void *)address;
}

// This makes Open MPI CUDA-aware for calls that only move data: its copies
// reach the stand-in's device memory, and the drop-in's still fault.
void *memcpy(void *dst, const void *src, size_t bytes) {
  void *caller = __builtin_return_address(0);
  void *(*volatile move)(void *, const void *, size_t) = memmove;
  move(reachable(dst, bytes, caller), reachable(src, bytes, caller), bytes);
  return dst;
}

// The context is never current during an MPI call, as on a program's other threads.
static void leave(void) {
  CU("cuStreamSynchronize", NULL);
  CU("cuCtxPopCurrent_v2", &context);
}

struct buffer { double host[LENGTH], *device, *used; };
static struct buffer in, out;

static void open_device(const char *path) {
  if (!(driver = dlopen(path, RTLD_NOW))) { fprintf(stderr, "%s\n", dlerror()); exit(1); }
  backing = dlsym(driver, "backing");
  CU("cuInit", 0);
  CU("cuDevicePrimaryCtxRetain", &context, 0);
  CU("cuCtxPushCurrent_v2", context);
  CU("cuMemAlloc_v2", &in.device, (size_t)BYTES);
  CU("cuMemAllocAsync", &out.device, (size_t)BYTES, NULL); // from a pool, and so of no context
  leave();
}

static double *fill(struct buffer *b, int on_device, int seed) {
  for (int i = 0; i < LENGTH; i++) b->host[i] = (i / 16 + 3 * rank + seed) % 50;
  if (!driver || !on_device) return b->used = b->host;
  CU("cuCtxPushCurrent_v2", context);
  CU("cuMemcpyHtoDAsync_v2", b->device, b->host, (size_t)BYTES, NULL);
  leave();
  return b->used = b->device;
}

static uint64_t hash(struct buffer *b, uint64_t h) {
  if (b->used != b->host) {
    CU("cuCtxPushCurrent_v2", context);
    CU("cuMemcpyDtoHAsync_v2", b->host, b->device, (size_t)BYTES, NULL);
    leave();
  }
  for (int i = 0; i < LENGTH; i++) h = (h ^ (uint64_t)b->host[i]) * 1099511628211u;
  return h;
}

static const char *const calls[] = {"allreduce", "reduce", "reduce_scatter", "reduce_scatter_block", "bcast", "allgather",
  "allgatherv", "alltoall", "alltoallv", "gather", "gatherv", "scatter", "scatterv", "strided bcast", "strided allgather", "small bcast",
  "sendrecv", "strided sendrecv", "sendrecv_replace", "probed message", "persistent messages"};
enum { DENSE_CALLS = 13, COLLECTIVES = 16, CALLS = sizeof calls / sizeof *calls };

// Passes a message to the next rank, in one of several ways.
static void pass_on(int way, double *src, double *dst, MPI_Datatype strided, int gaps_in_send) {
  const MPI_Datatype D = MPI_DOUBLE, sent = gaps_in_send ? strided : D, received = gaps_in_send ? D : strided;
  const MPI_Comm W = MPI_COMM_WORLD;
  const int next = (rank + 1) % size, last = (rank + size - 1) % size, out = gaps_in_send ? 1 : N, in = gaps_in_send ? N + 9 : 1;
  MPI_Request requests[2];
  MPI_Status statuses[2];
  switch (way) {
  case 0: MPI_Sendrecv(src, N, D, next, 0, dst + 1, N + 9, D, last, 0, W, statuses); break;
  case 1: MPI_Sendrecv(src, out, sent, next, 0, dst, in, received, last, 0, W, statuses); break;
  case 2: MPI_Sendrecv_replace(dst, out, sent, next, 0, last, 0, W, statuses); break;
  case 3:
    MPI_Issend(src, out, sent, next, 0, W, requests);
    MPI_Probe(last, 0, W, statuses);
    MPI_Recv(dst, in, received, last, 0, W, statuses);
    MPI_Wait(requests, statuses);
    break;
  default:
    MPI_Recv_init(dst, in, received, last, 0, W, &requests[0]);
    MPI_Send_init(src, out, sent, next, 0, W, &requests[1]);
    for (int i = 0; i < 2; i++) MPI_Startall(2, requests), MPI_Waitall(2, requests, statuses);
    for (int i = 0; i < 2; i++) MPI_Request_free(&requests[i]);
  }
}

static void call(int which, double *src, double *dst, int in_place) {
  const MPI_Datatype D = MPI_DOUBLE;
  const MPI_Comm W = MPI_COMM_WORLD;
  int root = size - 1, counts[MOST_RANKS], even[MOST_RANKS], places[MOST_RANKS];
  for (int r = 0; r < size; r++) counts[r] = N - 100 * r, even[r] = N, places[r] = (size - 1 - r) * (N + GAP);
  void *from = in_place ? MPI_IN_PLACE : src, *root_from = rank == root ? from : src;
  void *root_to = in_place && rank == root ? MPI_IN_PLACE : dst;
  MPI_Datatype strided;
  MPI_Type_vector(N / 512, 512, 516, D, &strided);
  MPI_Type_commit(&strided);
  switch (which) {
  case 0: MPI_Allreduce(from, dst, N, D, MPI_SUM, W); break;
  case 1: MPI_Reduce(rank ? src : from, dst, N, D, MPI_SUM, 0, W); break;
  case 2: MPI_Reduce_scatter(from, dst, counts, D, MPI_SUM, W); break;
  case 3: MPI_Reduce_scatter_block(from, dst, N, D, MPI_SUM, W); break;
  case 4: MPI_Bcast(dst + 1, N, D, root, W); break;
  case 5: MPI_Allgather(from, N, D, dst, N, D, W); break;
  case 6: MPI_Allgatherv(from, counts[rank], D, dst, counts, places, D, W); break;
  case 7: MPI_Alltoall(from, N, D, dst, N, D, W); break;
  case 8: MPI_Alltoallv(from, even, places, D, dst, even, places, D, W); break;
  case 9: MPI_Gather(root_from, N, D, dst, N, D, root, W); break;
  case 10: MPI_Gatherv(root_from, counts[rank], D, dst, counts, places, D, root, W); break;
  case 11: MPI_Scatter(src, N, D, root_to, N, D, root, W); break;
  case 12: MPI_Scatterv(src, counts, places, D, root_to, counts[rank], D, root, W); break;
  case 13: MPI_Bcast(dst, rank == in_place ? N : 1, rank == in_place ? D : strided, root, W); break;
  case 14: MPI_Allgather(from, 1, strided, dst, 1, strided, W); break;
  case 15: MPI_Bcast(dst, 40, D, root, W); break;
  default: pass_on(which - COLLECTIVES, src, dst, strided, in_place);
  }
  MPI_Type_free(&strided);
  // What follows a rank's share of an in-place result is undefined.
  if (in_place && (which == 2 || which == 3)) {
    int kept = which == 2 ? counts[rank] : N;
    hash(&out, 0);
    memset(out.host + kept, 0, (LENGTH - kept) * sizeof(double));
    out.used = out.host;
  }
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  // The drop-in has looked for a driver once before there is one.
  call(0, fill(&in, 0, 0), fill(&out, 0, 0), 0);
  if (argc > 2) open_device(argv[2]);

  const struct { const char *name; int in, out; } places[] = {
    {"everywhere", 1, 1}, {"crosswise", rank % 2, !(rank % 2)}, {"on the last rank", rank == size - 1, rank == size - 1}};
  enum { PLACES = sizeof places / sizeof *places };
  const int first = strcmp(argv[1], "messages") ? 0 : COLLECTIVES * PLACES * 2;
  const int count = (first ? CALLS : strcmp(argv[1], "derived") ? DENSE_CALLS : COLLECTIVES) * PLACES * 2;
  uint64_t hashes[CALLS * PLACES * 2] = {0};
  for (int i = first; i < count; i++) {
    call(i / 2 / PLACES, fill(&in, places[i / 2 % PLACES].in, 1), fill(&out, places[i / 2 % PLACES].out, 20), i % 2);
    hashes[i] = hash(&out, hash(&in, rank));
  }
  MPI_Allreduce(MPI_IN_PLACE, hashes, count, MPI_UINT64_T, MPI_BXOR, MPI_COMM_WORLD);
  for (int i = first; i < count && !rank; i++)
    printf("%s%s, %s: %llx\n", calls[i / 2 / PLACES], i % 2 ? " in place" : "", places[i / 2 % PLACES].name, (unsigned long long)hashes[i]);
  return MPI_Finalize();
}
