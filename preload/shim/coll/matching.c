// The standard matches repeated edges as OPPOSITE on a grid and IN_ORDER in a graph. Libraries depart from
// that by version, call and form, and a program must get the same from Skein as from its MPI. So each call
// is tried on a communicator of one rank, whose edges are all loops.
#include "matching.h"

#include "../runtime/abi.h"
#include "../runtime/lock.h"
#include "../runtime/memory.h"
#include "../runtime/pmpi.h"
#include "../runtime/topology.h"

enum { LOOPS = 4, TRIED_KINDS = NEIGHBOR_ALLTOALLW - NEIGHBOR_ALLTOALL + 1 };

static enum matching matchings[TOPOLOGIES][TRIED_KINDS][PERSISTENT];

static const int ones[LOOPS] = {1, 1, 1, 1}, zeros[LOOPS];

static int make_loops(enum topology t, word *comm) {
  const struct pmpi *mpi = rt_pmpi();
  if (t == CARTESIAN) return mpi->Cart_create(rt_abi.comm_self, LOOPS / 2, ones, ones, 0, comm);
  if (t == GRAPH) return mpi->Graph_create(rt_abi.comm_self, 1, (int[]){LOOPS}, zeros, 0, comm);
  return mpi->Dist_graph_create_adjacent(rt_abi.comm_self, LOOPS, zeros, ones, LOOPS, zeros, ones, rt_abi.info_null, 0, comm);
}

static enum matching try_matching(word loops, enum kind kind, enum form form) {
  static const int places[LOOPS] = {0, 1, 2, 3};
  static const intptr_t wide_places[LOOPS] = {0, 1, 2, 3};
  const struct pmpi *mpi = rt_pmpi();
  const word byte = rt_abi.byte;
  char sent[LOOPS] = {0, 1, 2, 3}, got[LOOPS] = {0};
  word types[LOOPS], request = 0;
  for (int i = 0; i < LOOPS; i++) rt_handle_store((word)types, i, byte);
  if (kind == NEIGHBOR_ALLTOALL) {
    if (form == BLOCKING) mpi->Neighbor_alltoall(sent, 1, byte, got, 1, byte, loops);
    else mpi->Ineighbor_alltoall(sent, 1, byte, got, 1, byte, loops, &request);
  } else if (kind == NEIGHBOR_ALLTOALLV) {
    if (form == BLOCKING) mpi->Neighbor_alltoallv(sent, ones, places, byte, got, ones, places, byte, loops);
    else mpi->Ineighbor_alltoallv(sent, ones, places, byte, got, ones, places, byte, loops, &request);
  } else {
    if (form == BLOCKING) mpi->Neighbor_alltoallw(sent, ones, wide_places, types, got, ones, wide_places, types, loops);
    else mpi->Ineighbor_alltoallw(sent, ones, wide_places, types, got, ones, wide_places, types, loops, &request);
  }
  if (request) mpi->Wait((word)&request, rt_abi.status_ignore);
  return got[0] == 1 ? OPPOSITE : got[0] == LOOPS - 1 ? REVERSED : IN_ORDER;
}

static int repeats_a_source(const struct neighbors *n, int ranks) {
  char *seen = rt_memory_require(ranks);
  int repeats = 0;
  for (int i = 0; i < n->receives && !repeats; i++) repeats = n->sources[i] >= 0 && seen[n->sources[i]]++;
  rt_memory_free(seen);
  return repeats;
}

void coll_matching_learn(struct communicator *state) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  static int learnt[TOPOLOGIES];
  const struct neighbors *n = rt_topology_of(state);
  if (!n || !repeats_a_source(n, state->size)) return;
  word loops = 0;
  rt_lock(&mutex);
  if (!learnt[n->topology] && !make_loops(n->topology, &loops)) {
    for (enum kind kind = NEIGHBOR_ALLTOALL; kind <= NEIGHBOR_ALLTOALLW; kind++)
      for (enum form form = BLOCKING; form < PERSISTENT; form++)
        matchings[n->topology][kind - NEIGHBOR_ALLTOALL][form] = try_matching(loops, kind, form);
    rt_pmpi()->Comm_free(&loops);
    learnt[n->topology] = 1;
  }
  rt_unlock(&mutex);
}

// An Allgather sends the same along every edge. A persistent call runs the non-blocking one's schedule.
enum matching coll_matching_of(const struct call *call) {
  if (call->kind < NEIGHBOR_ALLTOALL) return IN_ORDER;
  return matchings[call->state->neighbors->topology][call->kind - NEIGHBOR_ALLTOALL][call->form != BLOCKING];
}
