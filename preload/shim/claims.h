// Messages that we have taken out of MPI's matching, and match ourselves.
//
// Only a parcel knows the length of its original, so a probe that finds one must receive it: it
// steals it. Messages from one sender must not overtake, so those before it are claimed too, by
// MPI_Improbe. Every receive and probe then looks among the claims before it asks MPI.
#pragma once

#include "lock.h"
#include "transfer.h"

struct claim {
  struct claim *next;
  struct communicator *state;
  int source, tag;
  word handle;            // MPI's message, until it is stolen.
  struct message message; // Its wire is what came, and its bytes are the original's.
};

// A blocking receive among threads, which MPI may not have yet. What it matches is not claimed.
struct waiter {
  struct waiter *next;
  const struct transfer *transfer;
  pthread_t thread;
};

#pragma GCC visibility push(hidden)

// It is held from looking among the claims until MPI has the receive or a waiter is listed, so that none is made between.
extern pthread_mutex_t matching;

// Not zero if even short receives must be seen.
extern int receives_watched;

#pragma GCC visibility pop

// The link to the oldest claim that matches, or else the null one at the end.
struct claim **find_claim(struct communicator *state, int source, int tag);

// Takes the claim off its list, if there is one.
struct claim *take_claim(struct claim **link);

// A claim, on no list, of what a matched probe found.
struct claim *new_claim(struct communicator *state, word handle, word status);
void end_claim(struct claim *c);

// The caller holds the lock for these.
void list_waiter(struct waiter *w, const struct transfer *t);
void unlist_waiter(const struct waiter *w);

// Claims a source's messages up to the first with a tag, or the first that a waiter is about to take.
int claim_through(struct communicator *state, int source, int tag);

// Receives a claim's message, unless that has been done. It waits for the sender to be in MPI.
int steal(struct claim *c);

// Gives a claim's message to a receive whose buffer is open, and ends the claim.
int deliver(struct claim *c, struct transfer *t);
