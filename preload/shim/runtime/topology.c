#include "topology.h"

#include "abi.h"
#include "memory.h"
#include "pmpi.h"

// The lists of sources and of destinations are each followed by room for their weights.
static struct neighbors *new_neighbors(enum topology t, int sends, int receives) {
  struct neighbors *n = rt_memory_require(sizeof *n + 2 * ((size_t)sends + receives) * sizeof(int));
  int *lists = (int *)(n + 1);
  *n = (struct neighbors){t, sends, receives, .sources = lists, .destinations = t == DISTRIBUTED_GRAPH ? lists + 2 * receives : lists};
  return n;
}

struct neighbors *rt_topology_read(word comm) {
  const struct pmpi *mpi = rt_pmpi();
  int kind, rank, out = 0, in = 0, weighted;
  struct neighbors *n = NULL;
  if (mpi->Topo_test(comm, &kind)) return NULL;
  if (kind == rt_abi.cart) {
    mpi->Cartdim_get(comm, &out);
    n = new_neighbors(CARTESIAN, 2 * out, 2 * out);
    for (int axis = 0; axis < out; axis++) mpi->Cart_shift(comm, axis, 1, &n->sources[2 * axis], &n->sources[2 * axis + 1]);
  } else if (kind == rt_abi.graph) {
    mpi->Comm_rank(comm, &rank), mpi->Graph_neighbors_count(comm, rank, &out);
    n = new_neighbors(GRAPH, out, out);
    mpi->Graph_neighbors(comm, rank, out, n->sources);
  } else if (kind == rt_abi.dist_graph) {
    mpi->Dist_graph_neighbors_count(comm, &in, &out, &weighted);
    n = new_neighbors(DISTRIBUTED_GRAPH, out, in);
    mpi->Dist_graph_neighbors(comm, in, n->sources, n->sources + in, out, n->destinations, n->destinations + out);
  }
  return n;
}
