// The calls that complete requests. While any of ours is pending, they move it on, so a
// wait becomes a loop of tests. What is left to do after that loop is MPI's alone.
#include "core.h"
#include "slow.h"
#include "symbols.h"

static int made_progress(void) {
  if (!requests_are_pending() || nested || !core_is_running()) return 0;
  core_progress();
  return 1;
}

int test_requests(const struct hook *h, arguments a) {
  made_progress();
  return call_mpi(h, a, NULL);
}

int wait_one(const struct hook *h, arguments a) {
  const word request = a[1], status = a[2];
  int error = 0, done = 0;
  while (!error && !done && made_progress()) error = mpi()->test(request, &done, status);
  return error || done ? error : call_mpi(h, a, NULL);
}

// Not by MPI_Testall, which in MPICH 4.0 fails on persistent collectives.
int wait_all(const struct hook *h, arguments a) {
  const word count = a[1], requests = a[2];
  struct status unused;
  for (int i = 0, done = 0; requests && i < (int)count && made_progress(); i += done)
    if (mpi()->get_status(handle_in(requests, i), &done, &unused)) break;
  return call_mpi(h, a, NULL);
}

int wait_any(const struct hook *h, arguments a) {
  const word count = a[1], requests = a[2], index = a[3], status = a[4];
  int error = 0, done = 0;
  while (!error && !done && made_progress()) error = mpi()->testany(count, requests, index, &done, status);
  return error || done ? error : call_mpi(h, a, NULL);
}

int wait_some(const struct hook *h, arguments a) {
  const word count = a[1], requests = a[2], completed = a[3], indices = a[4], statuses = a[5];
  while (made_progress()) {
    const int error = mpi()->testsome(count, requests, completed, indices, statuses);
    if (error || *(const int *)completed) return error;
  }
  return call_mpi(h, a, NULL);
}
