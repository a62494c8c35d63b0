#include "receives.h"

#include "claims.h"
#include "core.h"
#include "parcel.h"
#include "requests.h"
#include "slow.h"
#include "status.h"

static int fits_parcel(const struct transfer *t) { return t->message.bytes >= SHORTEST_PARCEL && trades_parcels(t->state, t->peer); }

static int post_receive(enum poster p, struct transfer *t, word last) {
  struct message *m = &t->message;
  if (!fits_parcel(t)) return post(p, &m->side, rest_of(t, last));
  if (!m->core) return post_bytes(p, m->side.buffer, m->bytes, rest_of(t, last));
  m->wire = allocate_wire(m->bytes);
  return post_landing(p, m, rest_of(t, last));
}

static struct claim *claim_for(const struct transfer *t) { return take_claim(find_claim(t->state, t->peer, t->tag)); }

static void unpack(struct transfer *t, word status, int failed) {
  struct message *m = &t->message;
  m->length = failed ? 0 : bytes_in(status);
  if (failed || m->length > m->bytes) {
    if (!m->wire) core_run(UNMARK, m);
  } else if ((m->wire ? m->length : may_be_parcel(m->length)) && !is_cancelled(status)) {
    if (m->wire) landed(m);
    core_run(UNPACK, m);
    t->delivery = (struct delivery){.made = 1, .source = source_in(status), .tag = tag_in(status), .bytes = m->length};
  }
}

int settle(struct transfer *t, word status, int failed) {
  const struct delivery *d = &t->delivery;
  if (!d->made && !t->idle && fits_parcel(t)) unpack(t, status, failed);
  if (!d->made) return 0;
  const int truncated = d->bytes > t->message.bytes;
  if (status != shared.status.ignore) set_status(status, d->source, d->tag, truncated ? t->message.bytes : d->bytes);
  return truncated;
}

int end_receive(struct transfer *t, int error, word status) {
  if (settle(t, status, error)) error = raise_on(t->state, shared.truncation);
  close_buffer(&t->message);
  return error;
}

static int new_ended_stand_in(word request) {
  const int error = new_stand_in(request);
  if (!error) end_stand_in(handle_at(request));
  return error;
}

static int list_receive(struct transfer *t, int error, int persistent, word request) {
  if (error) close_buffer(&t->message);
  else list_transfer(handle_at(request), RECEIVING, persistent, t);
  return error;
}

int stand_in_for_delivery(struct transfer *t, int error, word request) {
  return list_receive(t, error ? error : new_ended_stand_in(request), 0, request);
}

int launch_receive(struct transfer *t, word request) {
  lock(&matching);
  struct claim *c = claim_for(t);
  const int error = c ? 0 : post_receive(IRECV, t, request);
  unlock(&matching);
  if (c) return stand_in_for_delivery(t, deliver(c, t), request);
  if (fits_parcel(t)) return list_receive(t, error, 0, request);
  close_buffer(&t->message);
  return error;
}

int restart_receive(struct transfer *t, word handle, word *inner) {
  t->delivery.made = t->idle = 0;
  lock(&matching);
  struct claim *c = claim_for(t);
  int error = c ? 0 : mpi()->start(&handle);
  unlock(&matching);
  if (c && !(error = deliver(c, t))) error = new_ended_stand_in((word)inner);
  return error;
}

int receive_now(struct transfer *t, word status) {
  struct status own;
  struct waiter waiter;
  if (status == shared.status.ignore) status = (word)&own;
  lock(&matching);
  struct claim *c = claim_for(t);
  const int listed = !c && shared.threaded;
  if (listed) list_waiter(&waiter, t);
  unlock(&matching);
  int error = c ? deliver(c, t) : post_receive(RECV, t, status);
  if (listed) lock(&matching), unlist_waiter(&waiter), unlock(&matching);
  error = end_receive(t, error, status);
  reap_receives();
  return error;
}

int receive_message(const struct hook *h, arguments a) {
  struct transfer t;
  const int complete = !h->status || a[h->status] || !shared.status.ignore;
  int error = complete && sees_receives() ? describe_transfer(&t, h, &h->recv, a) : REFUSED;
  if (error > 0) return error;
  if (error || !is_watched(&t) || !open_buffer(&t.message, OPEN_TO_RECEIVE)) {
    error = call_mpi(h, a, NULL);
    reap_receives();
    return error;
  }
  if (h->form == BLOCKING) return receive_now(&t, a[h->status]);
  if (h->form == NON_BLOCKING) return launch_receive(&t, a[h->request]);
  t.idle = 1;
  return list_receive(&t, post_receive(RECV_INIT, &t, a[h->request]), 1, a[h->request]);
}
