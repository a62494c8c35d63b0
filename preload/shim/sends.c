#include "sends.h"

#include "completion.h"
#include "core.h"
#include "parcel.h"
#include "requests.h"
#include "slow.h"
#include "symbols.h"
#include "synchronous.h"

int receives_may_be_missed;

// By the bits in their length, how many more messages the selector leaves plain.
static int leases[64];

static int is_leased(int *lease) {
  const int left = count_of(lease);
  if (left) __atomic_store_n(lease, left - 1, __ATOMIC_RELAXED);
  return left;
}

// A probe takes such a message for a synchronous parcel. Its notices would pile up unread.
static int draws_notices(const struct transfer *t) { return may_be_synchronous_parcel(t->message.bytes) && trades_parcels(t->state, t->peer); }

static int is_read(const struct transfer *t) {
  return shared.observing && crosses(t->state, t->peer) && t->message.bytes >= shared.min_message_bytes;
}

void pack(struct transfer *t) {
  struct message *m = &t->message;
  if (!is_seen(t)) return;
  if (draws_notices(t)) advance_synchronous();
  if (is_read(t) && open_buffer(m, OPEN_TO_SEND)) m->peer = t->state->world_ranks[t->peer], core_run(OBSERVE, m);
  int *lease = &leases[__builtin_clzll(m->bytes | 1)];
  enum reason why = obstacle_to(t);
  if (why == NO_REASON && is_leased(lease)) why = DID_NOT_PAY;
  if (why == NO_REASON && (t->state->freed || !open_buffer(m, OPEN_TO_SEND))) why = OTHER;
  if (why != NO_REASON) {
    if (shared.counting) count_call(&shared.passed[SEND_CALL][why], message_load(t->state, t->peer, m->bytes));
    return;
  }
  reap_sends();
  m->ticket = t->mode == SYNCHRONOUS ? new_ticket() : 0;
  m->peer = t->state->world_ranks[t->peer];
  core_run(PACK, m);
  __atomic_store_n(lease, m->lease, __ATOMIC_RELAXED);
}

int start_send(struct transfer *t, word request) {
  struct message *m = &t->message;
  if (!m->wire) return post(ISEND + t->mode, &m->side, rest_of(t, request));
  if (m->ticket) return start_synchronous(t, request);
  return post_bytes(ISEND + t->mode, (word)m->wire, m->length, rest_of(t, request));
}

// A send that is done at once may get a handle that others have too, so it cannot be listed.
int launch_send(struct transfer *t, word request) {
  const int error = start_send(t, request);
  struct status unused;
  int done = error || !t->message.wire;
  if (!done) mpi()->get_status(handle_at(request), &done, &unused);
  if (done) close_buffer(&t->message);
  else list_transfer(handle_at(request), SENDING, 0, t);
  return error;
}

static int send_parcel(struct transfer *t) {
  struct message *m = &t->message;
  word request = 0;
  int error = m->ticket ? start_synchronous(t, (word)&request) : post_bytes(SEND + t->mode, (word)m->wire, m->length, rest_of(t, 0));
  if (m->ticket && !error) error = wait_for((word)&request, shared.status.ignore);
  close_buffer(m);
  return error;
}

static int make_persistent(const struct hook *h, arguments a, struct transfer *t) {
  const int kept = is_seen(t) && (obstacle_to(t) == NO_REASON || is_read(t) ? open_buffer(&t->message, OPEN_TO_SEND) : shared.counting || draws_notices(t));
  const int error = call_mpi(h, a, NULL);
  if (error) close_buffer(&t->message);
  else if (kept) list_transfer(handle_at(a[h->request]), SENDING, 1, t);
  return error;
}

int send_message(const struct hook *h, arguments a) {
  struct transfer t;
  const int refusal = shared.engaged & 1u << SEND_CALL && !nested ? describe_transfer(&t, h, &h->send, a) : REFUSED;
  if (refusal) return refusal == REFUSED ? call_mpi(h, a, NULL) : refusal;
  if (h->form == PERSISTENT) return make_persistent(h, a, &t);
  pack(&t);
  if (t.message.wire) return h->form == BLOCKING ? send_parcel(&t) : launch_send(&t, a[h->request]);
  close_buffer(&t.message);
  return call_mpi(h, a, NULL);
}

// MPICH's streams and thread communicators have their own calls, and a session may have posted
// a receive before MPI_Init. Every rank of such a communicator, or of one made from it, comes here first.
int construct_unseen(const struct hook *h, arguments a) {
  if (!h->from_group || !core_is_running()) __atomic_store_n(&receives_may_be_missed, 1, __ATOMIC_RELAXED);
  return call_mpi(h, a, NULL);
}
