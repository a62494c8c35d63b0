#include "sends.h"

#include <stdlib.h>

#include "../runtime/call.h"
#include "../runtime/core.h"
#include "../runtime/pmpi.h"
#include "../runtime/process.h"

// Reads the sending side of a call, and returns false if there is nothing to do for it. The peer and
// the buffer are checked because the shim reads them. MPI checks the rest.
static int describe(struct send *s, const struct hook *h, const arguments a) {
  s->side = (struct side){.buffer = a[h->send.buffer], .count = a[h->send.count], .type = a[h->send.type] & shared.handle_mask};
  s->peer = a[h->send.peer], s->tag = a[h->send.tag], s->mode = h->mode;
  if (s->peer < 0 || (s->state->remote && s->peer >= s->state->size)) return 0;
  s->bytes = rt_type_bytes(s->side.count, s->side.type, &s->side.derived);
  return s->bytes >= 0;
}

static int may_be_rounded(const struct send *s) {
  return shared.rounds_sends && p2p_send_obstacle(s->state, s->peer, s->bytes) == NO_REASON && rt_side_may_hold_floats(&s->side);
}

// Counts a send. If can_round is set, it may return a rounded copy, which *m then describes.
static struct copy *prepare(const struct send *s, int can_round, struct message *m) {
  struct copy *copy = can_round && may_be_rounded(s) ? rt_copy_take(s->bytes) : NULL;
  *m = (struct message){.side = s->side, .bytes = s->bytes, .copy = copy ? copy->bytes : NULL, .why = p2p_send_obstacle(s->state, s->peer, s->bytes)};
  if (m->why == NO_REASON) m->why = SOCKETS;
  m->sampled = p2p_send_is_sampled(s->state, s->peer, s->bytes);
  if (copy || m->sampled || p2p_send_needs_description(s->state, s->peer, s->bytes, &s->side)) m->peer = s->state->world_ranks[s->peer], rt_core_send(m);
  if (shared.counting) {
    const struct load load = p2p_send_load(s->state, s->peer, s->bytes, &s->side);
    if (m->why != NO_REASON) rt_tally_add_call(&shared.passed[SEND_CALL][m->why], load);
    else rt_tally_add_traffic(&shared.passed[SEND_CALL][SOCKETS], load);
  }
  if (!m->copy_count) return rt_copy_give_back(copy), NULL;
  copy->comm = s->state->handle;
  return copy;
}

// Makes the program's call, with the copy in place of what it sends.
static int send_copy(const struct hook *h, arguments a, const struct message *m) {
  if (h->send.buffer == h->recv.buffer) // MPI_Sendrecv_replace. The copy's length is capped, so the count fits.
    return rt_pmpi()->Sendrecv((word)m->copy, m->copy_count, m->copy_type, a[h->send.peer], a[h->send.tag], a[h->recv.buffer],
                               a[h->recv.count], a[h->recv.type], a[h->recv.peer], a[h->recv.tag], a[h->comm], a[h->status]);
  a[h->send.buffer] = (word)m->copy, a[h->send.count] = m->copy_count, a[h->send.type] = m->copy_type;
  return rt_call_mpi(h, a);
}

// A Sendrecv that fails in its receive may leave its send under way, so its copy is not reused.
static int send_blocking(const struct hook *h, arguments a, const struct send *s) {
  struct message m;
  struct copy *copy = prepare(s, 1, &m);
  if (!copy) return rt_call_mpi(h, a);
  const int error = send_copy(h, a, &m);
  if (!error || !h->recv.buffer) rt_copy_give_back(copy);
  return error;
}

static int send_non_blocking(const struct hook *h, arguments a, const struct send *s) {
  struct message m;
  struct request *r = may_be_rounded(s) ? calloc(1, sizeof *r) : NULL;
  struct copy *copy = prepare(s, r != NULL, &m);
  if (!copy) return free(r), rt_call_mpi(h, a);
  r->copy = copy;
  const int error = send_copy(h, a, &m);
  if (error) rt_request_free(r);
  else rt_request_list(r, rt_handle_load(a[h->request], 0));
  return error;
}

// The program may free a derived type before it starts the send. MPI_Type_dup would run its attribute callbacks.
static int keep_type(struct request *r) {
  const struct send *s = &r->send;
  struct side *side = &r->send.side;
  const int is_read = may_be_rounded(s) || p2p_send_is_sampled(s->state, s->peer, s->bytes) || p2p_send_is_long_and_crosses(s->state, s->peer, s->bytes);
  if (type_slot(&shared, side->type)->size || !is_read) return side->derived = NULL, 1;
  if (rt_pmpi()->Type_contiguous(1, side->type, &r->own_type) || rt_pmpi()->Type_commit(&r->own_type)) return 0;
  side->type = r->own_type;
  return rt_type_look_up(side->type, &side->derived) >= 0;
}

// MPI's request is on the program's own buffer, so a start that does not pass through the shim sends that, exactly.
static int init_persistent(const struct hook *h, arguments a, const struct send *s) {
  const int error = rt_call_mpi(h, a);
  struct request *r = !error && (shared.counting || may_be_rounded(s)) ? calloc(1, sizeof *r) : NULL;
  if (!r) return error;
  r->kind = PERSISTENT_SEND, r->send = *s, rt_comm_retain(s->state);
  if (keep_type(r)) rt_request_list(r, rt_handle_load(a[h->request], 0));
  else rt_request_free(r);
  return 0;
}

int p2p_send_make(const struct hook *h, arguments a) {
  struct send s;
  if (!(shared.engaged & 1u << SEND_CALL) || rt_go_is_entered()) return rt_call_mpi(h, a);
  const int error = rt_comm_look_up(a[h->comm], &s.state);
  if (error || !s.state || !describe(&s, h, a)) return error ? error : rt_call_mpi(h, a);
  if (h->form == BLOCKING) return send_blocking(h, a, &s);
  return h->form == NON_BLOCKING ? send_non_blocking(h, a, &s) : init_persistent(h, a, &s);
}

// While a copy is sent the program's request is inactive, so a wait that does not pass through the shim
// returns at once. That would break the promise of a synchronous send, which therefore goes exactly.
int p2p_send_start(struct request *r, word request) {
  const struct pmpi *mpi = rt_pmpi();
  const struct send *s = &r->send;
  struct message m;
  rt_request_detach_copy(r);
  struct copy *copy = rt_core_is_running() ? prepare(s, s->mode != SYNCHRONOUS && !s->state->freed, &m) : NULL;
  if (!copy) return mpi->Start(request);
  word sending = 0;
  __typeof__(mpi->Isend) isend = s->mode == BUFFERED ? mpi->Ibsend : s->mode == READY ? mpi->Irsend : mpi->Isend;
  const int error = isend((word)m.copy, m.copy_count, m.copy_type, s->peer, s->tag, s->state->handle, &sending);
  if (error) rt_copy_give_back(copy);
  else rt_request_begin_copy(r, copy, sending);
  return error;
}
