#include "copies.h"

#include <stdlib.h>

#include "abi.h"
#include "lock.h"
#include "pmpi.h"

// Capacities come in classes, eight to each power of two, so that copies of similar lengths serve for each other.
enum { STEP_BITS = 3, SMALLEST = 256, CLASSES = 32 << STEP_BITS };

static struct copy *idle[CLASSES];
static size_t allocated; // The capacities of all copies, idle or not.
static struct {
  struct copy *first, *last;
  int length;
} detached; // Oldest first.
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static int step_bits(size_t bytes) { return 63 - __builtin_clzll(bytes) - STEP_BITS; }

static size_t capacity_for(size_t bytes) { return bytes < SMALLEST ? SMALLEST : (((bytes - 1) >> step_bits(bytes)) + 1) << step_bits(bytes); }

static struct copy **class_of(size_t capacity) { return &idle[(step_bits(capacity) << STEP_BITS) + (capacity >> step_bits(capacity))]; }

void rt_copy_give_back(struct copy *c) {
  if (!c) return;
  struct copy **class = class_of(c->capacity);
  rt_lock(&mutex);
  c->next = *class, *class = c;
  rt_unlock(&mutex);
}

void rt_copy_detach(struct copy *c, word request) {
  c->request = request, c->next = NULL;
  rt_lock(&mutex);
  *(detached.first ? &detached.last->next : &detached.first) = c;
  detached.last = c, rt_count_add(&detached.length, 1);
  rt_unlock(&mutex);
}

static struct copy *pop_detached(void) {
  if (!rt_count_read(&detached.length)) return NULL;
  rt_lock(&mutex);
  struct copy *c = detached.first;
  if (c) detached.first = c->next, rt_count_add(&detached.length, -1);
  rt_unlock(&mutex);
  return c;
}

// Gives back a copy that was popped if its send has ended, and otherwise queues it again.
static int test_detached(struct copy *c) {
  int done = 0;
  rt_pmpi()->Test((word)&c->request, &done, rt_abi.status_ignore);
  if (done) rt_copy_give_back(c);
  else rt_copy_detach(c, c->request);
  return done;
}

// Frees idle copies, the largest first, until a new one fits under the cap. The caller holds the lock.
static int make_room(size_t capacity) {
  for (struct copy **class = idle + CLASSES - 1; allocated + capacity > COPIES_MAX_BYTES;) {
    struct copy *c = *class;
    if (c) *class = c->next, allocated -= c->capacity, free(c);
    else if (class == idle) return 0;
    else class--;
  }
  return 1;
}

struct copy *rt_copy_take(int64_t bytes) {
  if (bytes > COPIES_MAX_BYTES) return NULL;
  // Sends mostly end in order, and may be very many, so the tests stop at the first that has not ended.
  for (struct copy *c; (c = pop_detached()) && test_detached(c);) continue;
  const size_t capacity = capacity_for(bytes);
  struct copy **class = class_of(capacity);
  rt_lock(&mutex);
  struct copy *c = *class;
  if (c) *class = c->next;
  else if (make_room(capacity) && (c = malloc(sizeof *c + capacity))) c->capacity = capacity, allocated += capacity;
  rt_unlock(&mutex);
  return c;
}

void rt_copies_wait_on(word comm) {
  struct copy *c;
  for (int left = rt_count_read(&detached.length); left > 0 && (c = pop_detached()); left--) {
    if (c->comm == comm) rt_pmpi()->Wait((word)&c->request, rt_abi.status_ignore), rt_copy_give_back(c);
    else rt_copy_detach(c, c->request);
  }
}

// The copies are not freed, since MPI may still read them.
void rt_copies_stop(void) {
  for (struct copy *c; (c = pop_detached());) rt_pmpi()->Request_free(&c->request);
}
