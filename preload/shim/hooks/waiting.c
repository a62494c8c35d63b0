// While the core has a collective pending, a wait is a loop of tests. Once it has none, MPI's own wait takes over.
#include "waiting.h"

#include "../runtime/abi.h"
#include "../runtime/call.h"
#include "../runtime/core.h"
#include "../runtime/memory.h"
#include "../runtime/pmpi.h"

static int test(const struct hook *h, const arguments a, int *done) {
  const struct pmpi *mpi = rt_pmpi();
  if (h->reach == ONE) return mpi->Test(a[h->request], done, a[h->status]);
  if (h->reach == ANY) return mpi->Testany(a[h->many], a[h->request], (int *)a[h->index], done, a[h->status]);
  const int error = mpi->Testsome(a[h->many], a[h->request], (int *)a[h->completed], (int *)a[h->indices], a[h->status]);
  *done = *(int *)a[h->completed];
  return error;
}

// Tests one request of a Waitall. MPI_Testsome reports an error as MPI_Waitall does, in the status.
// It leaves the status of an inactive request alone, which MPI_Test then makes empty.
static int test_one_of_all(word request, word status, int *done) {
  int index;
  const int error = rt_pmpi()->Testsome(1, request, done, &index, status);
  return !error && *done == rt_abi.undefined ? rt_pmpi()->Test(request, done, status) : error;
}

static void free_flags(char **flags) { rt_memory_free(*flags); }

// Each round tests the first request that has not ended, and one of the others in turn, since MPICH moves a
// file's request on only while that one is tested. MPI_Testall would do that too, but it would make the wait
// quadratic, and in MPICH 4.0 it fails on persistent collectives.
static int wait_for_all(int count, word requests, word statuses) {
  char few[256] = {0};
  __attribute__((cleanup(free_flags))) char *many = count > (int)sizeof few ? rt_memory_require(count) : NULL;
  char *ended = many ? many : few;
  int error = 0, last = 0;
  for (int first = 0, other = 0, is_others_turn = 0; first < count && !error;) {
    int done = 0;
    last = is_others_turn ? (other = other > first && other + 1 < count ? other + 1 : first + (first + 1 < count)) : first;
    if (!ended[last]) error = test_one_of_all(rt_handle_address(requests, last), rt_status_address(statuses, last), &done);
    ended[last] |= done != 0;
    while (first < count && ended[first]) first++;
    if (is_others_turn) rt_core_progress();
    is_others_turn = !is_others_turn && !done;
  }
  for (int i = 0; error && i < count && statuses != (word)rt_abi.status_ignore; i++)
    if (i != last) *rt_status_error(rt_status_address(statuses, i)) = ended[i] ? 0 : rt_abi.err_pending;
  return error;
}

int hook_wait_with_progress(const struct hook *h, arguments a) {
  if (!rt_core_progress() || h->form != BLOCKING) return rt_call_mpi(h, a);
  if (h->reach == ALL) return wait_for_all(a[h->many], a[h->request], a[h->status]);
  int error, done = 0;
  do error = test(h, a, &done);
  while (!error && !done && rt_core_progress());
  return error || done ? error : rt_call_mpi(h, a);
}
