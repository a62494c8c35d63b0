#include "pairs.h"

#include "datatypes.h"

// Whether the side has this rank's pairs with all ranks. Only the root has, if there is one.
static int has_all_pairs(const struct call *call, const struct side *s) {
  return s->varying && s->buffer != shared.in_place && (call->kind == ALLTOALLV || call->root == call->state->rank);
}

// Whether the side is this rank's pair with the root.
static int has_root_pair(const struct call *call, const struct side *s) { return !s->varying && call->root != call->state->rank; }

// The call has been examined, so a type that is in use is known.
static int64_t element_size(const struct side *s) { return s->derived ? s->derived->size : type_slot(&shared, s->type)->size; }

static int is_large(const struct call *call, int peer, int64_t bytes) {
  return bytes >= shared.threshold[call->index] && call->state->remote[peer];
}

static void note_pair(struct call *call, int peer, int64_t bytes, int64_t *longest) {
  if (peer != call->state->rank || call->state->size == 1) *longest = bytes > *longest ? bytes : *longest;
  call->large_pairs |= is_large(call, peer, bytes);
}

static void note_side(struct call *call, const struct side *s, int64_t *longest) {
  const int64_t size = element_size(s);
  if (has_root_pair(call, s)) note_pair(call, call->root, s->count * size, longest);
  if (!has_all_pairs(call, s)) return;
  for (int peer = 0; peer < call->state->size; peer++) note_pair(call, peer, count_at(s->counts, call->wide, peer) * size, longest);
}

enum reason examine_pairs(struct call *call) {
  int64_t longest = 0;
  if (call->bytes >= shared.min_bytes) note_side(call, &call->send, &longest), note_side(call, &call->recv, &longest);
  call->why = longest < shared.min_bytes ? TOO_SMALL : call->state->one_host ? ONE_HOST : DID_NOT_PAY;
  if (call->state->one_host || shared.threshold[call->index] == INT64_MAX) return call->why;
  if (call->form == PERSISTENT) return NO_REASON; // Its ranks agree, and it is never split.
  return !call->large_pairs ? call->why : call->state->agreed ? NO_REASON : OTHER;
}

static void split_side(struct call *call, struct side *s, const struct side_at *at, arguments a, int64_t *rest) {
  if (!s->varying) a[at->count] = 0;
  if (!has_all_pairs(call, s)) return;
  const int64_t size = element_size(s);
  // In place, MPI does not touch a rank's own part, whatever its count.
  const int own = shared.skips_empty && call->form == NON_BLOCKING && call->kind == ALLTOALLV && call->send.buffer == shared.in_place;
  for (int peer = 0; peer < call->state->size; peer++) {
    const int64_t count = peer == call->state->rank ? own : count_at(s->counts, call->wide, peer);
    if (is_large(call, peer, count * size)) continue;
    if (call->wide) rest[peer] = count;
    else ((int *)rest)[peer] = count;
  }
  a[at->counts] = s->rest = (word)rest;
}

void split(struct call *call, const struct hook *h, arguments a) {
  const size_t ranks = call->state->size;
  int64_t *rest = allocate(2 * ranks * sizeof *rest);
  call->split = 1, call->inner.counts = rest;
  split_side(call, &call->send, &h->send, a, rest);
  split_side(call, &call->recv, &h->recv, a, rest + ranks);
}
