// The calls that complete requests. Each notes which of its requests are listed, lets MPI make the call,
// and then drops the entries of those whose handles MPI has set to null.
#include <stdlib.h>
#include <string.h>

#include "../runtime/core.h"
#include "slow.h"
#include "waiting.h"

enum { FEW = 64 };

// One listed request of a call.
struct listed {
  int index;
  word handle;
  uint64_t serial;            // If it is transient.
  struct request *persistent; // If it is a persistent send, whose copy's request MPI gets in its place.
};

struct batch {
  word requests; // The program's array.
  word given;    // The array that MPI gets. It is a copy if any handle is replaced.
  int length, keeps;
  struct listed *listed;
  int count;
  struct listed few[FEW];
  word few_handles[FEW];
};

// Returns the entry of a persistent send whose copy is being sent, or null. If the program's own request is
// active, calls have gone round the shim since the copy was started, and that request is the one that is meant.
static struct request *sending_copy(word handle) {
  struct request *r = rt_request_find_persistent(handle);
  if (!r || !r->copy) return NULL;
  struct status status;
  int done = 0;
  if (!r->in_call && !rt_pmpi()->Request_get_status(handle, &done, (word)&status) && done && rt_status_source((word)&status) < 0) return r;
  rt_request_detach_copy(r);
  return NULL;
}

// These two return false if there is no memory. The request is then treated as if the call had gone round the shim.

static int make_room(struct batch *b) {
  if (b->count < FEW || b->listed != b->few) return 1;
  struct listed *all = malloc(b->length * sizeof *all);
  if (all) b->listed = memcpy(all, b->few, sizeof b->few);
  return all != NULL;
}

static int copy_handles(struct batch *b) {
  if (b->given != b->requests) return 1;
  void *copy = b->length <= FEW ? b->few_handles : malloc(b->length * rt_handle_bytes());
  if (copy) b->given = (word)memcpy(copy, (void *)b->requests, b->length * rt_handle_bytes());
  return copy != NULL;
}

static void note_listed(struct batch *b) {
  for (int i = 0; i < b->length && rt_count_read(&rt_requests_active); i++) {
    struct listed l = {.index = i, .handle = rt_handle_load(b->requests, i)};
    if (!(l.persistent = sending_copy(l.handle)) && (b->keeps || !(l.serial = rt_request_find_transient(l.handle)))) continue;
    if (!make_room(b) || (l.persistent && !copy_handles(b))) continue;
    if (l.persistent) rt_handle_store(b->given, i, l.persistent->copy_request), l.persistent->in_call = 1;
    b->listed[b->count++] = l;
  }
}

// The program's request is inactive, so waiting for it does nothing, unless the entry is stale and its
// handle names a request that has completed.
static void settle_persistent(const struct batch *b, const struct listed *l) {
  const int ended = rt_handle_load(b->given, l->index) == rt_abi.request_null;
  rt_handle_store(b->given, l->index, l->handle);
  l->persistent->in_call = 0;
  if (!ended) return;
  rt_request_end_copy(l->persistent);
  rt_pmpi()->Wait(rt_handle_address(b->given, l->index), rt_abi.status_ignore);
}

// It runs when the call returns, and when an error handler throws out of it.
static void settle(struct batch *b) {
  for (const struct listed *l = b->listed; l < b->listed + b->count; l++) {
    if (l->persistent) settle_persistent(b, l);
    else if (rt_handle_load(b->given, l->index) == rt_abi.request_null) rt_request_complete(l->handle, l->serial);
  }
  if (b->listed != b->few) free(b->listed);
  if (b->given == b->requests) return;
  if (!b->keeps) memcpy((void *)b->requests, (void *)b->given, b->length * rt_handle_bytes());
  if (b->given != (word)b->few_handles) free((void *)b->given);
}

// Whether the call has all the addresses that it needs. MPI refuses it otherwise.
static int is_whole(const struct hook *h, const arguments a) {
  const uint8_t needed[] = {h->request, h->done, h->index, h->completed, h->indices, rt_abi.status_ignore ? h->status : 0};
  for (size_t i = 0; i < sizeof needed; i++)
    if (needed[i] && !a[needed[i]]) return 0;
  return !h->many || (int)a[h->many] > 0;
}

// Replaces the handle that a call takes by value with that of the copy's send, if it has one.
static void redirect_by_value(const struct hook *h, arguments a) {
  const struct request *r = sending_copy(a[h->request] & shared.handle_mask);
  if (r) a[h->request] = r->copy_request;
}

int hook_requests_complete(const struct hook *h, arguments a) {
  if (!is_whole(h, a) || rt_go_is_entered()) return rt_call_mpi(h, a);
  if (h->keeps && h->reach == ONE) return redirect_by_value(h, a), hook_wait_with_progress(h, a);
  __attribute__((cleanup(settle))) struct batch b;
  b.requests = b.given = a[h->request], b.length = h->many ? (int)a[h->many] : 1, b.keeps = h->keeps, b.listed = b.few, b.count = 0;
  note_listed(&b);
  a[h->request] = b.given;
  return hook_wait_with_progress(h, a);
}

// MPIX_Request_is_complete returns a truth value, where other calls return an error.
int hook_request_is_complete(const struct hook *h, arguments a) {
  redirect_by_value(h, a);
  const int done = rt_call_mpi(h, a);
  if (!done) rt_core_progress();
  return done;
}
