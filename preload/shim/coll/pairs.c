#include "pairs.h"

#include "../runtime/datatypes.h"
#include "../runtime/memory.h"
#include "../runtime/pmpi.h"
#include "../runtime/topology.h"
#include "matching.h"

// Whether each part has a type of its own.
static int has_types(enum kind kind) { return kind == ALLTOALLW || kind == NEIGHBOR_ALLTOALLW; }

static int among_all(enum kind kind) { return kind == ALLTOALLV || kind == ALLTOALLW; }

// The number of this rank's pairs that a side has. Where there is a root, it alone has more than one.
static int pairs_in(const struct call *call, const struct side *s) {
  const struct communicator *state = call->state;
  if (rt_kind_is_neighbor(call->kind)) return s == &call->send ? state->neighbors->sends : state->neighbors->receives;
  if (!s->varying) return call->root != state->rank;
  return s->buffer != shared.in_place && (among_all(call->kind) || call->root == state->rank) ? state->size : 0;
}

// The rank at the other end of a pair. It is negative for MPI_PROC_NULL.
static int peer_in(const struct call *call, const struct side *s, int pair) {
  const struct neighbors *n = call->state->neighbors;
  if (rt_kind_is_neighbor(call->kind)) return (s == &call->send ? n->destinations : n->sources)[pair];
  return s->varying ? pair : call->root;
}

// The length of a pair's message, or -1 if MPI would refuse it.
static int64_t bytes_in(const struct call *call, struct side *s, int pair) {
  struct derived *unused;
  if (peer_in(call, s, pair) < 0) return 0;
  const int64_t count = s->varying ? rt_counts_load(s->counts, call->wide, pair) : s->count;
  return has_types(call->kind) ? rt_type_bytes(count, rt_handle_load(s->types, pair), &unused) : rt_type_bytes(count, s->type, &s->derived);
}

static int64_t size_of_side(const struct call *call, struct side *s) {
  const int pairs = pairs_in(call, s);
  if (pairs && s->varying && (!s->counts || (has_types(call->kind) && !s->types))) return -1;
  int64_t sum = 0;
  for (int pair = 0; pair < pairs; pair++) {
    const int64_t bytes = bytes_in(call, s, pair);
    if (bytes < 0 || __builtin_add_overflow(sum, bytes, &sum)) return -1;
  }
  return sum;
}

int64_t coll_pairs_size(struct call *call) {
  if (call->recv.buffer == shared.in_place) return -1;
  if (rt_kind_is_neighbor(call->kind)) {
    if (call->send.buffer == shared.in_place || !rt_topology_of(call->state)) return -1;
    call->matching = coll_matching_of(call);
  }
  return rt_bytes_max(size_of_side(call, &call->send), size_of_side(call, &call->recv));
}

// Where one count serves for all of a rank's edges, those within its host cannot be left to MPI.
static int is_large(const struct call *call, int peer, int64_t bytes) {
  return bytes >= shared.threshold[call->index] && (call->state->remote[peer] || (rt_kind_is_neighbor(call->kind) && !call->send.varying));
}

// Sets large_pairs if the side has one, and raises *longest to its longest message to another rank.
static void note_side(struct call *call, struct side *s, int64_t *longest) {
  for (int pair = 0, pairs = pairs_in(call, s); pair < pairs; pair++) {
    const int peer = peer_in(call, s, pair);
    const int64_t bytes = bytes_in(call, s, pair);
    if (bytes > *longest && (peer != call->state->rank || call->state->size == 1)) *longest = bytes;
    call->large_pairs |= is_large(call, peer, bytes);
  }
}

struct load coll_pairs_load(struct call *call, int small_only) {
  struct load load = {.bytes = call->bytes};
  struct side *s = among_all(call->kind) && call->send.buffer == shared.in_place ? &call->recv : &call->send;
  for (int pair = 0, pairs = pairs_in(call, s); pair < pairs; pair++) {
    const int peer = peer_in(call, s, pair);
    const int64_t bytes = rt_peer_crosses(call->state, peer) ? bytes_in(call, s, pair) : 0;
    if (bytes > 0 && !(small_only && is_large(call, peer, bytes))) load.crossing += bytes, load.messages++;
  }
  return load;
}

int coll_pairs_are_split(const struct call *call) {
  const int swaps = call->form == NON_BLOCKING && among_all(call->kind) && call->send.buffer == shared.in_place;
  return coll_is_sized_by_pair(call->kind) && call->form != PERSISTENT && !(swaps && shared.mixes_up_swaps);
}

enum reason coll_pairs_examine(struct call *call) {
  int64_t longest = 0;
  if (call->bytes >= shared.min_bytes) note_side(call, &call->send, &longest), note_side(call, &call->recv, &longest);
  call->why = longest < shared.min_bytes ? TOO_SMALL : call->state->one_host ? ONE_HOST : DID_NOT_PAY;
  if (coll_call_left_to_mpi(call) != NO_REASON) return call->why == DID_NOT_PAY ? coll_call_left_to_mpi(call) : call->why;
  if (call->why == DID_NOT_PAY && shared.sockets_compress) call->why = SOCKETS;
  if (call->state->one_host || shared.threshold[call->index] == INT64_MAX) return call->why;
  const int barred = call->form != BLOCKING && has_types(call->kind) && shared.writes_in_requests;
  if (barred || (!call->state->agreed && call->form != PERSISTENT)) return call->large_pairs ? OTHER : call->why;
  return call->large_pairs || !coll_pairs_are_split(call) ? NO_REASON : call->why;
}

// Gives a side that has one count wholly to the core or wholly to MPI. A side without edges goes by its
// count too, since MPI may demand that the two sides agree.
static void split_count(struct call *call, struct side *s, const struct side_at *at, arguments a) {
  if (!rt_kind_is_neighbor(call->kind) || rt_type_bytes(s->count, s->type, &s->derived) >= shared.threshold[call->index]) a[at->count] = 0;
  else s->count = 0;
}

static void split_counts(struct call *call, struct side *s, const struct side_at *at, arguments a, int64_t *rest) {
  for (int pair = 0, pairs = pairs_in(call, s); pair < pairs; pair++) {
    const int peer = peer_in(call, s, pair), own = peer == call->state->rank && !rt_kind_is_neighbor(call->kind);
    const int64_t count = own || is_large(call, peer, bytes_in(call, s, pair)) ? 0 : rt_counts_load(s->counts, call->wide, pair);
    if (call->wide) rest[pair] = count;
    else ((int *)rest)[pair] = count;
    a[at->counts] = s->rest = (word)rest;
  }
}

void *coll_pairs_split(struct call *call, const struct hook *h, arguments a) {
  const size_t sends = pairs_in(call, &call->send), receives = pairs_in(call, &call->recv);
  int64_t *rest = rt_memory_require((sends + receives) * sizeof *rest);
  call->split = 1;
  if (call->send.varying) split_counts(call, &call->send, &h->send, a, rest);
  else split_count(call, &call->send, &h->send, a);
  if (call->recv.varying) split_counts(call, &call->recv, &h->recv, a, rest + sends);
  else split_count(call, &call->recv, &h->recv, a);
  return rest;
}
