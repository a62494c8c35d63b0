#include "claims.h"

#include "core.h"
#include "parcel.h"
#include "status.h"
#include "synchronous.h"

pthread_mutex_t matching = UNLOCKED;
int receives_watched;

static struct waiter *waiters;

static int matches(int sender, int sent_tag, int source, int tag) {
  return (source == shared.any_source || source == sender) && (tag == shared.any_tag || tag == sent_tag);
}

struct claim **find_claim(struct communicator *state, int source, int tag) {
  struct claim **link = &state->claims;
  while (*link && !matches((*link)->source, (*link)->tag, source, tag)) link = &(*link)->next;
  return link;
}

struct claim *take_claim(struct claim **link) {
  struct claim *c = *link;
  if (c) *link = c->next, change(&receives_watched, -1);
  return c;
}

void list_waiter(struct waiter *w, const struct transfer *t) { *w = (struct waiter){waiters, t, pthread_self()}, waiters = w; }

void unlist_waiter(const struct waiter *w) {
  struct waiter **link = &waiters;
  while (*link != w) link = &(*link)->next;
  *link = w->next;
}

// This thread's own is in an error handler, and takes no more.
static int is_awaited(const struct communicator *state, int source, int tag) {
  const struct waiter *w = waiters;
  while (w && (w->transfer->state != state || !matches(source, tag, w->transfer->peer, w->transfer->tag) || w->thread == pthread_self())) w = w->next;
  return w != NULL;
}

// *c is null if there is no more to claim.
static int claim_next(struct communicator *state, int source, struct claim **c) {
  struct status status;
  word handle = 0;
  int found = 1, tag = shared.any_tag, error = 0;
  if (waiters) {
    error = mpi()->iprobe(source, tag, state->handle, &found, (word)&status);
    found = !error && found && !is_awaited(state, source, tag = tag_in((word)&status));
  }
  if (found) error = mpi()->improbe(source, tag, state->handle, &found, &handle, (word)&status);
  *c = error || !found ? NULL : new_claim(state, handle, (word)&status);
  return error;
}

struct claim *new_claim(struct communicator *state, word handle, word status) {
  struct claim *c = allocate(sizeof *c);
  *c = (struct claim){.state = hold(state), .source = source_in(status), .tag = tag_in(status), .handle = handle};
  c->message.bytes = c->message.length = bytes_in(status);
  return c;
}

void end_claim(struct claim *c) {
  free_wire(&c->message);
  let_go(c->state);
  free(c);
}

int claim_through(struct communicator *state, int source, int tag) {
  struct claim **end = &state->claims;
  while (*end) end = &(*end)->next;
  for (;; end = &(*end)->next) {
    const int error = claim_next(state, source, end);
    if (*end) change(&receives_watched, 1);
    if (!*end || (*end)->tag == tag) return error;
  }
}

int steal(struct claim *c) {
  struct message *m = &c->message;
  if (m->wire) return 0;
  const int sender = c->state->world_ranks[c->source], synchronous = may_be_synchronous_parcel(m->length);
  if (synchronous) tell_sender(sender, STEALING, 0);
  m->wire = allocate_wire(m->length);
  const int error = post_bytes(MRECV, (word)m->wire, m->length, (struct rest){(word)&c->handle, shared.status.ignore, 0, 0});
  if (!error && may_be_parcel(m->length)) core_run(INSPECT, m);
  if (synchronous) tell_sender(sender, STOLEN, m->ticket);
  return error;
}

int deliver(struct claim *c, struct transfer *t) {
  const int error = steal(c);
  if (!error) {
    struct message m = t->message;
    m.wire = c->message.wire, m.length = c->message.length;
    core_run(UNPACK, &m);
    t->delivery = (struct delivery){.made = 1, .source = c->source, .tag = c->tag, .bytes = m.length};
  }
  if (c->message.ticket) tell_sender(c->state->world_ranks[c->source], RECEIVED, c->message.ticket);
  end_claim(c);
  return error;
}
