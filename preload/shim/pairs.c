#include "pairs.h"

#include "datatypes.h"
#include "neighbors.h"

static int among_all(enum kind kind) { return kind == ALLTOALLV || kind == ALLTOALLW; }

// The number of this rank's pairs that a side has. Where there is a root, it alone has more than one.
static int pairs_in(const struct call *call, const struct side *s) {
  const struct communicator *state = call->state;
  if (among_neighbors(call->kind)) return s == &call->send ? state->neighbors->sends : state->neighbors->receives;
  if (!s->varying) return call->root != state->rank;
  return s->buffer != shared.in_place && (among_all(call->kind) || call->root == state->rank) ? state->size : 0;
}

// It is negative for MPI_PROC_NULL.
static int peer_in(const struct call *call, const struct side *s, int pair) {
  const struct neighbors *n = call->state->neighbors;
  if (among_neighbors(call->kind)) return (s == &call->send ? n->destinations : n->sources)[pair];
  return s->varying ? pair : call->root;
}

// It is -1 if MPI would refuse the pair.
static int64_t bytes_in(const struct call *call, struct side *s, int pair) {
  struct derived *unkept;
  if (peer_in(call, s, pair) < 0) return 0;
  const int64_t count = s->varying ? count_at(s->counts, call->wide, pair) : s->count;
  return has_types(call->kind) ? bytes_of(count, handle_in(s->types, pair), &unkept) : bytes_of(count, s->type, &s->derived);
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

int64_t size_of_pairs(struct call *call) {
  if (call->recv.buffer == shared.in_place) return -1;
  if (among_neighbors(call->kind)) {
    if (call->send.buffer == shared.in_place || !neighbors_of(call->state)) return -1;
    call->matching = matching_of(call);
  }
  return larger(size_of_side(call, &call->send), size_of_side(call, &call->recv));
}

// Where one count serves for all of a rank's edges, those within its host cannot be left to MPI.
static int is_large(const struct call *call, int peer, int64_t bytes) {
  return bytes >= shared.threshold[call->index] && (call->state->remote[peer] || (among_neighbors(call->kind) && !call->send.varying));
}

static void note_side(struct call *call, struct side *s, int64_t *longest) {
  for (int pair = 0, pairs = pairs_in(call, s); pair < pairs; pair++) {
    const int peer = peer_in(call, s, pair);
    const int64_t bytes = bytes_in(call, s, pair);
    if (bytes > *longest && (peer != call->state->rank || call->state->size == 1)) *longest = bytes;
    call->large_pairs |= is_large(call, peer, bytes);
  }
}

struct load load_of_pairs(struct call *call, int small_only) {
  struct load load = {.bytes = call->bytes};
  struct side *s = among_all(call->kind) && call->send.buffer == shared.in_place ? &call->recv : &call->send;
  for (int pair = 0, pairs = pairs_in(call, s); pair < pairs; pair++) {
    const int peer = peer_in(call, s, pair);
    const int64_t bytes = crosses(call->state, peer) ? bytes_in(call, s, pair) : 0;
    if (bytes > 0 && !(small_only && is_large(call, peer, bytes))) load.crossing += bytes, load.messages++;
  }
  return load;
}

int is_split(const struct call *call) {
  const int swaps = call->form == NON_BLOCKING && among_all(call->kind) && call->send.buffer == shared.in_place;
  return sized_by_pair(call->kind) && call->form != PERSISTENT && !(swaps && shared.mixes_up_swaps);
}

enum reason examine_pairs(struct call *call) {
  int64_t longest = 0;
  if (call->bytes >= shared.min_bytes) note_side(call, &call->send, &longest), note_side(call, &call->recv, &longest);
  call->why = longest < shared.min_bytes ? TOO_SMALL : call->state->one_host ? ONE_HOST : DID_NOT_PAY;
  if (left_to_mpi(call) != NO_REASON) return call->why == DID_NOT_PAY ? left_to_mpi(call) : call->why;
  if (call->state->one_host || shared.threshold[call->index] == INT64_MAX) return call->why;
  const int barred = call->form != BLOCKING && has_types(call->kind) && shared.writes_in_requests;
  if (barred || (!call->state->agreed && call->form != PERSISTENT)) return call->large_pairs ? OTHER : call->why;
  return call->large_pairs || !is_split(call) ? NO_REASON : call->why;
}

// A side without edges goes by its count too, since MPI may demand that the two sides agree.
static void split_count(struct call *call, struct side *s, const struct side_at *at, arguments a) {
  if (!among_neighbors(call->kind) || bytes_of(s->count, s->type, &s->derived) >= shared.threshold[call->index]) a[at->count] = 0;
  else s->count = 0;
}

static void split_counts(struct call *call, struct side *s, const struct side_at *at, arguments a, int64_t *rest) {
  for (int pair = 0, pairs = pairs_in(call, s); pair < pairs; pair++) {
    const int peer = peer_in(call, s, pair), own = peer == call->state->rank && !among_neighbors(call->kind);
    const int64_t count = own || is_large(call, peer, bytes_in(call, s, pair)) ? 0 : count_at(s->counts, call->wide, pair);
    if (call->wide) rest[pair] = count;
    else ((int *)rest)[pair] = count;
    a[at->counts] = s->rest = (word)rest;
  }
}

void split(struct call *call, const struct hook *h, arguments a) {
  const size_t sends = pairs_in(call, &call->send), receives = pairs_in(call, &call->recv);
  int64_t *rest = allocate((sends + receives) * sizeof *rest);
  call->split = 1, call->inner.counts = rest;
  if (call->send.varying) split_counts(call, &call->send, &h->send, a, rest);
  else split_count(call, &call->send, &h->send, a);
  if (call->recv.varying) split_counts(call, &call->recv, &h->recv, a, rest + sends);
  else split_count(call, &call->recv, &h->recv, a);
}
