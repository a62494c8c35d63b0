// While a request is pending that only we can end, a wait is a loop of tests. What is left
// to do after that loop is MPI's alone.
#include "waiting.h"

#include <stdlib.h>
#include <string.h>

#include "core.h"
#include "process.h"
#include "status.h"
#include "synchronous.h"

int made_progress(void) {
  const int synchronous = count_of(&synchronous_sends) && !in_go(), collectives = requests_are_pending() && !nested && core_is_running();
  if (synchronous) advance_synchronous();
  if (collectives) core_progress();
  return synchronous || collectives;
}

static int test_any(const struct completion *c, int *done) { return mpi()->testany(c->count, c->requests, c->index, done, c->statuses); }

static int test_some(const struct completion *c, int *done) {
  const int error = mpi()->testsome(c->count, c->requests, c->completed, c->indices, c->statuses);
  *done = *c->completed;
  return error;
}

static int test(const struct completion *c, int *done) {
  if (c->reach == ONE) return mpi()->test(c->requests, done, c->statuses);
  return c->reach == ANY ? test_any(c, done) : test_some(c, done);
}

static int call(const struct completion *c) {
  const struct hook *h = c->hook;
  if (!h) return mpi()->wait(c->requests, c->statuses);
  word a[1 + MAX_ARGUMENTS];
  a[h->many] = c->count, a[h->status] = c->statuses, a[h->done] = (word)c->done;
  a[h->index] = (word)c->index, a[h->completed] = (word)c->completed, a[h->indices] = (word)c->indices;
  a[h->request] = c->keeps && c->reach == ONE ? handle_at(c->requests) : c->requests;
  a[0] = 0;
  return call_mpi(h, a, NULL);
}

// Not by MPI_Testall, which in MPICH 4.0 fails on persistent collectives. MPICH 5.0 gives the
// status of a persistent request only once, so those that we were given are kept.
static int wait_for_all(const struct completion *c) {
  if (c->count <= 0 || !made_progress()) return call(c);
  struct status *seen = allocate(c->count * sizeof *seen);
  int ended = 0;
  for (int done = 0; ended < c->count && made_progress(); ended += done)
    if (mpi()->get_status(handle_in(c->requests, ended), &done, &seen[ended])) break;
  const int error = call(c);
  for (int i = 0; i < ended && c->statuses != shared.status.ignore; i++) {
    const word status = status_in(c->statuses, i);
    *error_in((word)&seen[i]) = *error_in(status);
    memcpy((void *)status, &seen[i], shared.status.ints * sizeof(int));
  }
  free(seen);
  return error;
}

int ask_mpi(const struct completion *c) {
  int error = 0, done = 0;
  if (!c->waits) made_progress();
  else if (c->reach == ALL) return wait_for_all(c);
  else
    while (!error && !done && made_progress()) error = test(c, &done);
  return error || done ? error : call(c);
}
