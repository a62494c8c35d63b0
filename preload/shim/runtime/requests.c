#include "requests.h"

#include <stdlib.h>

#include "communicators.h"
#include "core.h"
#include "memory.h"
#include "pmpi.h"

enum { FIRST_BITS = 8 };

int rt_requests_persistent, rt_requests_active;

// A hash table with chains, which has at most one entry for a handle.
static struct request *first_buckets[1 << FIRST_BITS], **buckets = first_buckets;
static int bits = FIRST_BITS, entries;
static uint64_t last_serial;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

// Returns the link to a handle's entry, or else the null one at the end of its chain.
static struct request **link_to(word handle) {
  struct request **link = &buckets[handle * HASH_MULTIPLIER >> (64 - bits)];
  while (*link && (*link)->handle != handle) link = &(*link)->next;
  return link;
}

// Without memory, the chains only get longer.
static void grow(void) {
  struct request **old = buckets, **larger = calloc((size_t)4 << bits, sizeof *buckets);
  if (!larger) return;
  buckets = larger, bits += 2;
  for (int i = 0; i < 1 << (bits - 2); i++)
    for (struct request *r = old[i], *next; r; r = next) next = r->next, r->next = NULL, *link_to(r->handle) = r;
  if (old != first_buckets) free(old);
}

static void count(const struct request *r, int amount) {
  entries += amount;
  rt_count_add(r->kind == TRANSIENT ? &rt_requests_active : &rt_requests_persistent, amount);
}

static struct request *take_out(struct request **link) {
  struct request *r = *link;
  if (r) *link = r->next, count(r, -1);
  return r;
}

void rt_request_list(struct request *r, word handle) {
  rt_lock(&mutex);
  if (entries >= 1 << bits) grow();
  struct request **link = link_to(handle), *stale = take_out(link);
  r->handle = handle, r->serial = ++last_serial, r->next = *link, *link = r;
  count(r, 1);
  rt_unlock(&mutex);
  rt_request_free(stale);
}

struct request *rt_request_find_persistent(word handle) {
  if (!rt_count_read(&rt_requests_persistent)) return NULL;
  rt_lock(&mutex);
  struct request *r = *link_to(handle);
  if (r && r->kind == TRANSIENT) r = NULL;
  rt_unlock(&mutex);
  return r;
}

uint64_t rt_request_find_transient(word handle) {
  rt_lock(&mutex);
  const struct request *r = *link_to(handle);
  const uint64_t serial = r && r->kind == TRANSIENT ? r->serial : 0;
  rt_unlock(&mutex);
  return serial;
}

struct request *rt_request_unlist(word handle) {
  rt_lock(&mutex);
  struct request *r = take_out(link_to(handle));
  rt_unlock(&mutex);
  return r;
}

void rt_request_complete(word handle, uint64_t serial) {
  rt_lock(&mutex);
  struct request **link = link_to(handle), *r = *link && (*link)->serial == serial ? take_out(link) : NULL;
  rt_unlock(&mutex);
  rt_request_free(r);
}

void rt_request_begin_copy(struct request *r, struct copy *copy, word copy_request) {
  r->copy = copy, __atomic_store_n(&r->copy_request, copy_request, __ATOMIC_RELAXED);
  rt_count_add(&rt_requests_active, 1);
}

static void clear_copy(struct request *r) {
  r->copy = NULL, r->in_call = 0, __atomic_store_n(&r->copy_request, 0, __ATOMIC_RELAXED);
  rt_count_add(&rt_requests_active, -1);
}

void rt_request_end_copy(struct request *r) { rt_copy_give_back(r->copy), clear_copy(r); }

// After a jump out of MPI, nobody knows whether the request still exists, so its copy is never reused.
void rt_request_detach_copy(struct request *r) {
  if (!r->copy) return;
  if (!r->in_call) rt_copy_detach(r->copy, r->copy_request);
  clear_copy(r);
}

void rt_request_free(struct request *r) {
  if (!r) return;
  if (r->kind == PERSISTENT_SEND) rt_request_detach_copy(r), rt_comm_release(r->send.state);
  if (r->own_type) rt_pmpi()->Type_free(&r->own_type);
  if (r->operation && rt_core_is_running()) rt_core_release(r->operation);
  rt_copy_give_back(r->copy);
  rt_memory_free(r->arrays[0]), rt_memory_free(r->arrays[1]), rt_memory_free(r);
}
