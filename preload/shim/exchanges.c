// MPI_Sendrecv and its relatives, as a send and a receive.
#include "claims.h"
#include "core.h"
#include "parcel.h"
#include "receives.h"
#include "requests.h"
#include "sends.h"
#include "slow.h"
#include "symbols.h"

static int is_ours(const struct transfer *in) {
  return is_watched(in) && (in->message.bytes >= SHORTEST_PARCEL || count_of(&receives_watched));
}

static int exchange_now(struct transfer *out, struct transfer *in, word status) {
  word request = 0;
  int error = start_send(out, (word)&request);
  if (error) close_buffer(&in->message);
  else {
    error = receive_now(in, status);
    const int failure = mpi()->wait((word)&request, shared.status.ignore);
    error = error ? error : failure;
  }
  close_buffer(&out->message);
  return error;
}

// The program's one request is that of the receive. The send has a copy, so it may end later.
static int launch_exchange(struct transfer *out, struct transfer *in, word request) {
  word sending = 0;
  int error = launch_send(out, (word)&sending);
  if (!error) error = abandon((word)&sending);
  if (!error) return launch_receive(in, request);
  close_buffer(&in->message);
  return error;
}

int exchange_messages(const struct hook *h, arguments a) {
  struct transfer out, in;
  const int complete = !h->status || a[h->status] || !shared.status.ignore;
  int refusal = complete && !in_go() ? describe_transfer(&out, h, &h->send, a) : REFUSED;
  if (!refusal) refusal = describe_transfer(&in, h, &h->recv, a);
  if (refusal) return refusal == REFUSED ? call_mpi(h, a, NULL) : refusal;
  pack(&out);
  const int copied = h->form != BLOCKING || h->send.buffer == h->recv.buffer;
  if ((!out.message.wire && !is_ours(&in)) || !open_buffer(&in.message, OPEN_TO_RECEIVE) ||
      (copied && !open_buffer(&out.message, OPEN_TO_SEND))) {
    close_buffer(&out.message), close_buffer(&in.message);
    return call_mpi(h, a, NULL);
  }
  if (copied && !out.message.wire && out.peer != shared.proc_null) {
    out.message.wire = allocate_wire(out.message.length = out.message.bytes);
    core_run(COPY, &out.message);
  }
  return h->form == BLOCKING ? exchange_now(&out, &in, a[h->status]) : launch_exchange(&out, &in, a[h->request]);
}
