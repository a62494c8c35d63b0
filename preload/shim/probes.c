// The probes, and the receives of what a matched probe found.
#include <sched.h>

#include "claims.h"
#include "parcel.h"
#include "process.h"
#include "receives.h"
#include "requests.h"
#include "slow.h"
#include "status.h"

// What a probe looks for, and what it finds.
struct search {
  struct communicator *state;
  int source, tag, waits, found;
  word status;
};

static int must_be_stolen(const struct communicator *state, int source, int64_t length) {
  return may_be_parcel(length) && trades_parcels(state, source);
}

static int report(struct claim *c, struct search *s) {
  const int error = must_be_stolen(c->state, c->source, c->message.length) ? steal(c) : 0;
  set_status(s->status, c->source, c->tag, c->message.bytes);
  s->found = 1;
  return error;
}

static int look(struct search *s) {
  struct claim *c = *find_claim(s->state, s->source, s->tag);
  if (c) return report(c, s);
  const word comm = s->state->handle;
  s->found = 1;
  int error = s->waits ? mpi()->probe(s->source, s->tag, comm, s->status) : mpi()->iprobe(s->source, s->tag, comm, &s->found, s->status);
  if (error || !s->found || !must_be_stolen(s->state, source_in(s->status), bytes_in(s->status))) return error;
  s->found = 0;
  error = claim_through(s->state, source_in(s->status), tag_in(s->status));
  return !error && (c = *find_claim(s->state, s->source, s->tag)) ? report(c, s) : error;
}

// A message's key in the table of requests, whose handles may have the same values.
static word key_of(word message) { return message | (word)1 << 63; }

// The program needs a real handle for what was stolen, so it gets that of an empty message from this rank.
static int stand_in_for(struct claim *c, word message) {
  word request = 0;
  int error = post_bytes(ISEND, 0, 0, (struct rest){shared.world_rank, STAND_IN_TAG, shared.quiet_comm, (word)&request});
  if (!error) error = mpi()->mprobe(shared.world_rank, STAND_IN_TAG, shared.quiet_comm, (word *)message, shared.status.ignore);
  if (!error) error = mpi()->request_free(&request);
  if (!error) list_request((struct request){.handle = key_of(handle_at(message)), .role = STOLEN_MESSAGE, .claim = c});
  return error;
}

static int match(struct search *s, word message) {
  struct claim *c = take_claim(find_claim(s->state, s->source, s->tag));
  if (!c) {
    const word comm = s->state->handle;
    s->found = 1;
    const int error = s->waits ? mpi()->mprobe(s->source, s->tag, comm, (word *)message, s->status)
                               : mpi()->improbe(s->source, s->tag, comm, &s->found, (word *)message, s->status);
    if (error || !s->found || !must_be_stolen(s->state, source_in(s->status), bytes_in(s->status))) return error;
    c = new_claim(s->state, handle_at(message), s->status);
  }
  const int error = report(c, s);
  if (c->message.wire) return error ? error : stand_in_for(c, message);
  set_handle_in(message, 0, c->handle);
  end_claim(c);
  return 0;
}

// Among threads, one that waited in MPI could miss a message that another claims.
int probe(const struct hook *h, arguments a) {
  struct status own;
  struct search s = {.source = a[h->recv.peer], .tag = a[h->recv.tag], .waits = !h->done && !shared.threaded, .status = a[h->status]};
  const word comm = a[h->comm] & shared.handle_mask;
  if (s.status == shared.status.ignore) s.status = (word)&own;
  const int complete = s.status && (!h->done || a[h->done]) && (!h->message || a[h->message]);
  if (!complete || !sees_receives() || !comm || comm == shared.comm_null) return call_mpi(h, a, NULL);
  int error = (s.state = remembered(comm)) ? 0 : look_up(comm, &s.state);
  if (error || !trades_parcels(s.state, s.source)) return error ? error : call_mpi(h, a, NULL);
  for (;; sched_yield()) {
    lock(&matching);
    error = h->message ? match(&s, a[h->message]) : look(&s);
    unlock(&matching);
    if (h->done) *(int *)a[h->done] = s.found;
    if (h->done || s.found || error) return error;
  }
}

int receive_matched(const struct hook *h, arguments a) {
  struct transfer t = {0};
  const word message = a[h->message];
  const int complete = message && (h->request ? a[h->request] : a[h->status] || !shared.status.ignore);
  struct request *r = complete && sees_receives() ? seize(key_of(handle_at(message))) : NULL;
  if (!r) return call_mpi(h, a, NULL);
  t.state = hold(r->claim->state);
  int error = 0;
  if (!describe_buffer(&t.message, &h->recv, a) || !open_buffer(&t.message, OPEN_TO_RECEIVE)) {
    put_back(r);
    if ((error = call_mpi(h, a, NULL))) raise_on(t.state, error);
  } else {
    post_bytes(MRECV, 0, 0, (struct rest){message, shared.status.ignore, 0, 0});
    error = deliver(r->claim, &t);
    end_request(r);
    error = h->request ? stand_in_for_delivery(&t, error, a[h->request]) : end_receive(&t, error, a[h->status]);
  }
  let_go(t.state);
  return error;
}
