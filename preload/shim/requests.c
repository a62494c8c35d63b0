#include "requests.h"

#include <pthread.h>
#include <stdlib.h>

#include "core.h"
#include "counters.h"
#include "slow.h"

enum { BUCKET_BITS = 12 };

int requests_listed;
static struct request *buckets[1 << BUCKET_BITS];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void lock(void) {
  if (shared.threaded) pthread_mutex_lock(&mutex);
}

static void unlock(void) {
  if (shared.threaded) pthread_mutex_unlock(&mutex);
}

// The link that leads to a request's entry, or else the null one at the end of its bucket.
static struct request **link_to(word handle) {
  struct request **link = &buckets[handle * 0x9e3779b97f4a7c15u >> (64 - BUCKET_BITS)];
  while (*link && (*link)->handle != handle) link = &(*link)->next;
  return link;
}

void list_request(struct request request) {
  struct request *entry = allocate(sizeof *entry);
  *entry = request;
  lock();
  *link_to(request.handle) = entry;
  unlock();
  __atomic_add_fetch(&requests_listed, 1, __ATOMIC_RELAXED);
}

// MPI has started the request, which for a compressed call is a mere receive.
static void started(word handle) {
  lock();
  const struct request *r = *link_to(handle);
  unlock();
  if (r && r->tally) count_call(r->tally, r->bytes);
  if (r && r->persistent && core_is_running()) core_restart(r->persistent);
}

int start_one(const struct hook *h, arguments a) {
  const int error = call_mpi(h, a, NULL);
  if (!error && !nested && requests_are_listed()) started(handle_at(a[1]));
  return error;
}

// A library's MPI_Startall may call PMPI_Start, which is then nested.
int start_all(const struct hook *h, arguments a) {
  const int error = call_mpi(h, a, NULL), count = a[1];
  for (int i = 0; !error && !nested && requests_are_listed() && i < count; i++) started(handle_in(a[2], i));
  return error;
}

// The entry goes first, since another thread may get the handle as soon as MPI has it back.
int free_request(const struct hook *h, arguments a) {
  struct request *r = NULL;
  if (requests_are_listed() && a[1]) {
    lock();
    struct request **link = link_to(handle_at(a[1]));
    if ((r = *link)) *link = r->next;
    unlock();
  }
  const int error = call_mpi(h, a, NULL);
  if (!r) return error;
  __atomic_sub_fetch(&requests_listed, 1, __ATOMIC_RELAXED);
  if (r->persistent && core_is_running()) core_release(r->persistent);
  free(r->narrowed);
  free(r);
  return error;
}
