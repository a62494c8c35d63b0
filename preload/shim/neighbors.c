#include "neighbors.h"

#include <stdlib.h>

#include "lock.h"
#include "rollcall.h"
#include "symbols.h"

static struct abi abi;

static void identify(void) {
  char name[1];
  identify_mpi(&abi, name, sizeof name);
}

static enum topology topology_of(word comm) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, identify);
  int found;
  enum topology t = 0;
  if (!abi.comm_world || mpi()->topo_test(comm, &found)) return TOPOLOGIES;
  while (t < TOPOLOGIES && abi.topologies[t] != found) t++;
  return t;
}

// After the two lists there is as much room again, for their weights.
static struct neighbors *new_neighbors(enum topology t, int sends, int receives) {
  struct neighbors *n = allocate(sizeof *n + 2 * ((size_t)sends + receives) * sizeof(int));
  int *lists = (int *)(n + 1);
  *n = (struct neighbors){t, sends, receives, lists, t == DISTRIBUTED_GRAPH ? lists + sends : lists};
  return n;
}

struct neighbors *read_neighbors(word comm) {
  const enum topology t = topology_of(comm);
  int rank, out = 0, in = 0, weighted;
  struct neighbors *n = NULL;
  if (t == CARTESIAN) {
    mpi()->cartdim_get(comm, &out);
    n = new_neighbors(t, 2 * out, 2 * out);
    for (int axis = 0; axis < out; axis++) mpi()->cart_shift(comm, axis, 1, &n->sources[2 * axis], &n->sources[2 * axis + 1]);
  } else if (t == GRAPH) {
    mpi()->comm_rank(comm, &rank), mpi()->graph_neighbors_count(comm, rank, &out);
    n = new_neighbors(t, out, out);
    mpi()->graph_neighbors(comm, rank, out, n->sources);
  } else if (t == DISTRIBUTED_GRAPH) {
    mpi()->dist_graph_neighbors_count(comm, &in, &out, &weighted);
    n = new_neighbors(t, out, in);
    mpi()->dist_graph_neighbors(comm, in, n->sources, n->sources + in, out, n->destinations, n->sources + 2 * in);
  }
  return n;
}

const struct neighbors *neighbors_of(struct communicator *state) {
  if (!state->neighbors) state->neighbors = read_neighbors(state->handle);
  return state->neighbors;
}

// The standard matches repeated edges as OPPOSITE on a grid and IN_ORDER in a graph. Libraries
// depart from that by version, call and form, and a program must get the same from us as from
// its MPI. So we try each call, on a rank whose edges all lead to itself.
enum { LOOPS = 4, TRIED_KINDS = NEIGHBOR_ALLTOALLW - NEIGHBOR_ALLTOALL + 1 };

static enum matching matchings[TOPOLOGIES][TRIED_KINDS][PERSISTENT];

static const int ones[LOOPS] = {1, 1, 1, 1}, zeros[LOOPS];

static int make_loops(enum topology t, word *comm) {
  if (t == CARTESIAN) return mpi()->cart_create(shared.comm_self, LOOPS / 2, ones, ones, 0, comm);
  if (t == GRAPH) return mpi()->graph_create(shared.comm_self, 1, (int[]){LOOPS}, zeros, 0, comm);
  return mpi()->dist_graph_create_adjacent(shared.comm_self, LOOPS, zeros, ones, LOOPS, zeros, ones, shared.info_null, 0, comm);
}

static enum matching try_matching(word loops, enum kind kind, enum form form) {
  static const char *const names[TRIED_KINDS][PERSISTENT] = {
      {"PMPI_Neighbor_alltoall", "PMPI_Ineighbor_alltoall"},
      {"PMPI_Neighbor_alltoallv", "PMPI_Ineighbor_alltoallv"},
      {"PMPI_Neighbor_alltoallw", "PMPI_Ineighbor_alltoallw"}};
  static const int places[LOOPS] = {0, 1, 2, 3};
  static const intptr_t wide_places[LOOPS] = {0, 1, 2, 3};
  char sent[LOOPS] = {0, 1, 2, 3}, got[LOOPS] = {0};
  word types[LOOPS], request = 0;
  for (int i = 0; i < LOOPS; i++) set_handle_in((word)types, i, shared.byte_type);
  const int typed = kind == NEIGHBOR_ALLTOALLW;
  const word offsets = typed ? (word)wide_places : (word)places, type = typed ? (word)types : shared.byte_type;
  int (*exchange)(word, ...) = find(names[kind - NEIGHBOR_ALLTOALL][form]);
  if (kind == NEIGHBOR_ALLTOALL) exchange((word)sent, (word)1, type, got, (word)1, type, loops, &request);
  else exchange((word)sent, ones, offsets, type, got, ones, offsets, type, loops, &request);
  if (request) mpi()->wait((word)&request, shared.status.ignore);
  return got[0] == 1 ? OPPOSITE : got[0] == LOOPS - 1 ? REVERSED : IN_ORDER;
}

static int repeats_a_source(const struct neighbors *n, int ranks) {
  char *seen = allocate(ranks);
  int repeats = 0;
  for (int i = 0; i < n->receives && !repeats; i++) repeats = n->sources[i] >= 0 && seen[n->sources[i]]++;
  free(seen);
  return repeats;
}

void learn_matching(struct communicator *state) {
  static pthread_mutex_t mutex = UNLOCKED;
  static int learnt[TOPOLOGIES];
  const struct neighbors *n = neighbors_of(state);
  if (!n || !repeats_a_source(n, state->size)) return;
  word loops = 0;
  lock(&mutex);
  nested++;
  if (!learnt[n->topology] && !make_loops(n->topology, &loops)) {
    for (enum kind kind = NEIGHBOR_ALLTOALL; kind <= NEIGHBOR_ALLTOALLW; kind++)
      for (enum form form = BLOCKING; form < PERSISTENT; form++)
        matchings[n->topology][kind - NEIGHBOR_ALLTOALL][form] = try_matching(loops, kind, form);
    mpi()->comm_free(&loops);
    learnt[n->topology] = 1;
  }
  nested--;
  unlock(&mutex);
}

// An Allgather sends the same along every edge. A persistent call runs the non-blocking one's schedule.
enum matching matching_of(const struct call *call) {
  if (call->kind < NEIGHBOR_ALLTOALL) return IN_ORDER;
  return matchings[call->state->neighbors->topology][call->kind - NEIGHBOR_ALLTOALL][call->form != BLOCKING];
}
