// Looks the _c forms up at run time, as mpi4py does, and so finds the preloaded ones even
// under an MPI that has none. Its calls are small, so that they end in MPI. It needs 2 ranks.
#include "check.h"
#include <dlfcn.h>

#define WIDE(name, ...) ((int (*)(__VA_ARGS__))dlsym(RTLD_DEFAULT, "MPI_" #name "_c"))
#define ONE void *, int64_t, MPI_Datatype
#define EACH void *, const int64_t *, const int64_t *, MPI_Datatype
#define TYPED void *, const int64_t *, const int64_t *, const MPI_Datatype *

static int in[4], out[4];

static void expect(int error, int first, int second, const char *what) {
  CHECK(!error && out[0] == first && out[1] == second, "%s: error %d, values %d and %d", what, error, out[0], out[1]);
  memset(out, 0, sizeof out);
}

int main(void) {
  MPI_Init(NULL, NULL);
  join_world();
  const int64_t ones[] = {1, 1}, swapped[] = {1, 0}, *unread = (int64_t *)8;
  const int64_t *counts = rank ? unread : ones, *offsets = rank ? unread : swapped;
  const MPI_Datatype t = MPI_INT;
  in[0] = 10 * rank + 1, in[1] = 10 * rank + 2;

  expect(WIDE(Allgatherv, ONE, EACH, MPI_Comm)(in, 1, t, out, ones, swapped, t, WORLD), 11, 1, "Allgatherv");
  expect(WIDE(Gatherv, ONE, EACH, int, MPI_Comm)(in, 1, t, out, counts, offsets, t, 0, WORLD), rank ? 0 : 11, !rank, "Gatherv");
  expect(WIDE(Scatterv, EACH, ONE, int, MPI_Comm)(in, counts, offsets, t, out, 1, t, 0, WORLD), 2 - rank, 0, "Scatterv");
  expect(WIDE(Alltoallv, EACH, EACH, MPI_Comm)(in, ones, swapped, t, out, ones, swapped, t, WORLD), 12 - rank, 2 - rank, "Alltoallv");
  memcpy(out, in, sizeof in);
  expect(WIDE(Alltoallv, EACH, EACH, MPI_Comm)(MPI_IN_PLACE, unread, unread, t, out, ones, swapped, t, WORLD), 12 - rank, 2 - rank,
         "Alltoallv in place");
  expect(WIDE(Reduce_scatter, void *, void *, const int64_t *, MPI_Datatype, MPI_Op, MPI_Comm)(in, out, ones, t, MPI_SUM, WORLD),
         12 + 2 * rank, 0, "Reduce_scatter");

  const int64_t swapped_bytes[] = {sizeof(int), 0};
  const MPI_Datatype types[] = {t, t};
  expect(WIDE(Alltoallw, TYPED, TYPED, MPI_Comm)(in, ones, swapped_bytes, types, out, ones, swapped_bytes, types, WORLD), 12 - rank, 2 - rank,
         "Alltoallw");

  // Rank 0 has two edges to rank 1 and one to itself, and rank 1 sends nothing.
  MPI_Comm graph;
  const int64_t three[] = {1, 1, 1}, places[] = {1, 1, 0}, bytes[] = {sizeof(int), sizeof(int), 0};
  const MPI_Datatype three_types[] = {t, t, t};
  const int weights[] = {1, 1, 1};
  MPI_Dist_graph_create_adjacent(WORLD, 1 + rank, (int[]){0, 0}, weights, rank ? 0 : 3, (int[]){1, 1, 0}, weights, MPI_INFO_NULL, 0, &graph);
  expect(WIDE(Neighbor_allgatherv, ONE, EACH, MPI_Comm)(in, 1, t, out, ones, swapped, t, graph), rank, 1, "Neighbor_allgatherv");
  expect(WIDE(Neighbor_alltoallv, EACH, EACH, MPI_Comm)(in, three, places, t, out, ones, swapped, t, graph), 2 * rank, 1 + rank,
         "Neighbor_alltoallv");
  expect(WIDE(Neighbor_alltoallw, TYPED, TYPED, MPI_Comm)(in, three, bytes, three_types, out, ones, swapped_bytes, types, graph), 2 * rank,
         1 + rank, "Neighbor_alltoallw");

#if MPI_VERSION < 4
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  int class;
  MPI_Error_class(WIDE(Send, ONE, int, int, MPI_Comm)(in, (1L << 32) + 1, t, MPI_PROC_NULL, 0, WORLD), &class);
  CHECK(class == MPI_ERR_COUNT, "a count that does not fit an int gave error class %d", class);
#endif
  return MPI_Finalize();
}
