#include "requests.h"

#include <stdlib.h>

#include "core.h"

enum { FIRST_BITS = 8, MOST_SPARES = 64 };

int requests_listed;
pthread_mutex_t listing = UNLOCKED;

static struct request *first_buckets[1 << FIRST_BITS], **buckets = first_buckets, *spares;
static int bits = FIRST_BITS, spare_count;

static struct request **bucket_of(word handle) { return &buckets[handle * 0x9e3779b97f4a7c15u >> (64 - bits)]; }

static void insert(struct request *r) {
  struct request **bucket = bucket_of(r->handle);
  r->next = *bucket, *bucket = r;
}

static void take_out(const struct request *r) {
  struct request **link = bucket_of(r->handle);
  while (*link != r) link = &(*link)->next;
  *link = r->next;
}

static void grow(void) {
  struct request **old = buckets;
  buckets = allocate(sizeof *buckets << (bits += 2));
  for (int i = 0; i < 1 << (bits - 2); i++)
    for (struct request *r = old[i], *next; r; r = next) next = r->next, insert(r);
  if (old != first_buckets) free(old);
}

// The caller holds the lock.
static struct request *new_entry(word handle, enum role role, int persistent) {
  if (change(&requests_listed, 1) > 1 << (bits - 1)) grow();
  struct request *r = spares ? spares : allocate(sizeof *r);
  if (spares) spares = r->next, spare_count--;
  r->handle = handle, r->role = role, r->persistent = persistent, r->seized = 0, r->inner = 0;
  insert(r);
  return r;
}

void list_request(struct request request) {
  lock(&listing);
  struct request *r = new_entry(request.handle, request.role, request.persistent);
  request.next = r->next, *r = request;
  unlock(&listing);
}

void list_transfer(word handle, enum role role, int persistent, const struct transfer *t) {
  hold(t->state);
  lock(&listing);
  new_entry(handle, role, persistent)->transfer = *t;
  unlock(&listing);
}

struct request *seize(word handle) {
  lock(&listing);
  struct request *r = *bucket_of(handle);
  while (r && (r->handle != handle || r->seized)) r = r->next;
  if (r) r->seized = 1;
  unlock(&listing);
  return r;
}

void put_back(struct request *r) {
  lock(&listing);
  r->seized = 0;
  unlock(&listing);
}

void relist(struct request *r, word handle) {
  lock(&listing);
  take_out(r);
  r->handle = handle;
  insert(r);
  unlock(&listing);
}

word inner_of(word handle) {
  lock(&listing);
  const struct request *r = *bucket_of(handle);
  while (r && (r->handle != handle || !r->inner)) r = r->next;
  const word inner = r ? r->inner : 0;
  unlock(&listing);
  return inner;
}

static void release(struct request *r) {
  if (r->role == COLLECTIVE) {
    if (r->collective.operation && core_is_running()) core_release(r->collective.operation);
    free(r->collective.narrowed);
  } else if (r->role != STOLEN_MESSAGE) {
    close_buffer(&r->transfer.message);
    let_go(r->transfer.state);
  }
}

void end_request(struct request *r) {
  release(r);
  lock(&listing);
  take_out(r);
  change(&requests_listed, -1);
  if (spare_count == MOST_SPARES) free(r);
  else r->next = spares, spares = r, spare_count++;
  unlock(&listing);
}
