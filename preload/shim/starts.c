// Starting and cancelling persistent requests.
#include "core.h"
#include "receives.h"
#include "requests.h"
#include "sends.h"
#include "slow.h"
#include "symbols.h"

// For a compressed call, what MPI starts is a mere receive.
static int restart_collective(const struct request *r, word *handle) {
  const word operation = core_is_running() ? r->collective.operation : 0;
  if (operation && shared.observing) core_restart(operation);
  const int error = mpi()->start(handle);
  if (!error && r->collective.tally) count_call(r->collective.tally, r->collective.load);
  if (!error && operation && !shared.observing) core_restart(operation);
  return error;
}

static int restart_send(struct request *r, word *handle) {
  pack(&r->transfer);
  return r->transfer.message.wire ? start_send(&r->transfer, (word)&r->inner) : mpi()->start(handle);
}

// MPI refuses to start a request that is not persistent.
static int start(word *request) {
  struct request *r = seize(handle_at((word)request));
  int error;
  if (!r || !r->persistent) error = mpi()->start(request);
  else if (r->role == COLLECTIVE) error = restart_collective(r, request);
  else if (r->role == SENDING) error = restart_send(r, request);
  else error = restart_receive(&r->transfer, r->handle, &r->inner);
  // Open MPI gives a new request for a buffered send whose last message is still on its way.
  if (r && r->handle != handle_at((word)request)) relist(r, handle_at((word)request));
  if (r) put_back(r);
  return error;
}

int start_requests(const struct hook *h, arguments a) {
  const int count = h->many ? (int)a[h->many] : 1;
  if (!a[h->request] || count < 0) return call_mpi(h, a, NULL);
  int error = 0;
  for (int i = 0; i < count && !error; i++) error = start((word *)(a[h->request] + i * handle_bytes()));
  return error;
}

int cancel_request(const struct hook *h, arguments a) {
  word inner = a[h->request] ? inner_of(handle_at(a[h->request])) : 0;
  if (inner) a[h->request] = (word)&inner;
  return call_mpi(h, a, NULL);
}
