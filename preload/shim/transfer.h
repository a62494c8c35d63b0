// A transfer is one send or one receive of the program's.
#pragma once

#include "communicators.h"
#include "datatypes.h"
#include "hook.h"
#include "post.h"

// What a receive got, where MPI's status says otherwise.
struct delivery {
  int made, source, tag;
  int64_t bytes; // More than the receive has room for, if it was truncated.
};

struct transfer {
  struct message message;
  struct communicator *state;
  word comm;
  int peer, tag;
  enum mode mode;
  int idle; // A persistent receive that is not under way.
  struct delivery delivery;
};

// Reads a buffer's arguments, and reports whether MPI would take them.
INLINE int describe_buffer(struct message *m, const struct side_at *at, const arguments a) {
  struct side *s = &m->side;
  s->buffer = a[at->buffer], s->count = a[at->count], s->type = a[at->type] & shared.handle_mask, s->derived = NULL;
  m->core = 0, m->wire = NULL, m->ticket = 0;
  m->bytes = bytes_of(s->count, s->type, &s->derived);
  m->width = s->derived ? 0 : type_slot(&shared, s->type)->width;
  return m->bytes == 0 || (m->bytes > 0 && (s->buffer || s->derived));
}

// Reads one side of a call. It gives 0 if MPI would take it, and REFUSED if MPI would not. Any
// other error has been through the error handler.
enum { REFUSED = -1 };

INLINE int describe_transfer(struct transfer *t, const struct hook *h, const struct side_at *at, const arguments a) {
  t->comm = a[h->comm] & shared.handle_mask, t->peer = a[at->peer], t->tag = a[at->tag], t->mode = h->mode;
  t->delivery.made = t->idle = 0;
  if (!t->comm || t->comm == shared.comm_null || (h->request && !a[h->request])) return REFUSED;
  const int error = (t->state = remembered(t->comm)) ? 0 : look_up(t->comm, &t->state), receives = at == &h->recv;
  if (error) return error;
  const int known = t->peer >= 0 && (t->peer < t->state->size || !t->state->remote);
  if (!known && t->peer != shared.proc_null && !(receives && t->peer == shared.any_source)) return REFUSED;
  if ((t->tag < 0 || t->tag > shared.largest_tag) && !(receives && t->tag == shared.any_tag)) return REFUSED;
  return describe_buffer(&t->message, at, a) ? 0 : REFUSED;
}

// Whether parcels may pass between this rank and a peer, which may be any source.
static inline int trades_parcels(const struct communicator *state, int peer) {
  if (!shared.parcels || !state->remote || state->one_host) return 0;
  return peer == shared.any_source || (peer >= 0 && peer < state->size && state->remote[peer]);
}

static inline struct rest rest_of(const struct transfer *t, word last) { return (struct rest){t->peer, t->tag, t->comm, last}; }

// Lets the core reach a buffer, even once its type is freed. It reports false if MPI would refuse the type.
int open_buffer(struct message *m, enum errand open);

// Lets go of that, and of the wire.
void close_buffer(struct message *m);
