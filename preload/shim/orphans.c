// Requests that the program has freed while we still have work for them. They stay in the table, seized.
#include <stdlib.h>

#include "claims.h"
#include "receives.h"
#include "requests.h"
#include "slow.h"
#include "symbols.h"
#include "synchronous.h"

struct orphan {
  struct orphan *next;
  struct request *request;
};

struct queue {
  struct orphan *first, *last;
  int length;
};

int orphaned_receives;
static struct queue sends, receives;
static pthread_mutex_t mutex = UNLOCKED;

static void push(struct queue *q, struct orphan *o) {
  o->next = NULL;
  *(q->first ? &q->last->next : &q->first) = o;
  q->last = o, change(&q->length, 1);
}

static struct orphan *pop(struct queue *q) {
  struct orphan *o = q->first;
  q->first = o->next, change(&q->length, -1);
  return o;
}

static void count_receives(const struct request *r, int amount) {
  if (r->role == RECEIVING) change(&orphaned_receives, amount), change(&receives_watched, amount);
}

// Ends a request if MPI has. Its errors have nobody to go to.
static int has_ended(struct request *r) {
  struct status status;
  word handle = r->inner ? r->inner : r->handle;
  int done = 0;
  const int error = mpi()->test((word)&handle, &done, (word)&status);
  if (!done && !error) return 0;
  if (r->role == RECEIVING) settle(&r->transfer, (word)&status, error);
  if (r->persistent && (r->inner || handle != shared.request_null)) mpi()->request_free(&(word){r->handle});
  count_receives(r, -1);
  end_request(r);
  return 1;
}

// Sends mostly end in order, and may be very many, so the first that has not will do.
static void reap(struct queue *q) {
  if (!count_of(&q->length)) return;
  lock(&mutex);
  for (int left = q->length; left > 0 && q->first; left--) {
    struct orphan *o = pop(q);
    if (has_ended(o->request)) free(o);
    else if (push(q, o), q == &sends) break;
  }
  unlock(&mutex);
}

void reap_sends(void) { reap(&sends); }

void reap_all_receives(void) {
  if (sees_receives()) reap(&receives);
}

int abandon(word request) {
  struct request *r = seize(handle_at(request));
  if (!r || r->role == COLLECTIVE) {
    const int error = mpi()->request_free((word *)request);
    if (r) end_request(r);
    return error;
  }
  set_handle_in(request, 0, shared.request_null);
  count_receives(r, 1);
  if (has_ended(r)) return 0;
  struct orphan *o = allocate(sizeof *o);
  o->request = r;
  lock(&mutex);
  push(r->role == RECEIVING ? &receives : &sends, o);
  unlock(&mutex);
  reap_sends();
  return 0;
}

int free_request(const struct hook *h, arguments a) { return a[h->request] ? abandon(a[h->request]) : call_mpi(h, a, NULL); }

// A program may take a barrier to mean that a receive which it freed has ended.
int barrier(const struct hook *h, arguments a) {
  const int error = pass_beyond(h, a);
  reap_receives();
  return error;
}

static int has_any_on(const struct queue *q, word comm) {
  lock(&mutex);
  const struct orphan *o = q->first;
  while (o && (o->request->transfer.state->handle != comm || o->request->transfer.state->freed)) o = o->next;
  unlock(&mutex);
  return o != NULL;
}

// MPI waits for a communicator's requests to be freed, and only we can free these.
int disconnect(const struct hook *h, arguments a) {
  const word comm = a[1] ? handle_at(a[1]) : 0;
  while (has_any_on(&sends, comm) || has_any_on(&receives, comm) || has_synchronous_on(comm)) {
    advance_synchronous();
    reap(&sends), reap(&receives);
  }
  return destruct(h, a);
}

// MPI may go on using their memory.
static void leave(struct queue *q) {
  while (q->first) {
    struct orphan *o = pop(q);
    struct request *r = o->request;
    if (!has_ended(r)) {
      if (r->inner) mpi()->request_free(&r->inner);
      mpi()->request_free(&(word){r->handle});
    }
    free(o);
  }
}

void stop_orphans(void) { leave(&sends), leave(&receives); }
