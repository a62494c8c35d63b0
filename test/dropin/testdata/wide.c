// Looks the _c forms up at run time, as mpi4py does, and so finds the preloaded ones even
// under an MPI that has none. Its calls are small, so that they end in MPI. It needs 2 ranks.
#include "check.h"
#include <dlfcn.h>

#define WIDE(name, ...) ((int (*)(__VA_ARGS__))dlsym(RTLD_DEFAULT, "MPI_" #name "_c"))
#define ONE void *, int64_t, MPI_Datatype
#define EACH void *, const int64_t *, const int64_t *, MPI_Datatype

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

#if MPI_VERSION < 4
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  int class;
  MPI_Error_class(WIDE(Send, ONE, int, int, MPI_Comm)(in, (1L << 32) + 1, t, MPI_PROC_NULL, 0, WORLD), &class);
  CHECK(class == MPI_ERR_COUNT, "a count that does not fit an int gave error class %d", class);
#endif
  return MPI_Finalize();
}
