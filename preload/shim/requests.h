// The table of the program's requests for which starting, completing or freeing has more to do.
#pragma once

#include "counters.h"
#include "lock.h"
#include "transfer.h"

enum role { COLLECTIVE, SENDING, RECEIVING, STOLEN_MESSAGE };

struct request {
  word handle;
  struct request *next;
  enum role role;
  int persistent;
  // A call has it. MPI may then give its handle to another thread at any moment.
  int seized;
  // The request that stands for a persistent one, which is inactive meanwhile.
  word inner;
  union {
    struct {
      word operation;      // The core's handle, if the call is compressed or observed.
      struct tally *tally; // Where each start of MPI's own call is counted, if anywhere.
      struct load load;
      void *narrowed;
    } collective;
    struct transfer transfer;
    struct claim *claim;
  };
};

#pragma GCC visibility push(hidden)
extern int requests_listed; // With the orphans.
extern int orphaned_receives;
extern pthread_mutex_t listing;
#pragma GCC visibility pop

void list_request(struct request request);
void list_transfer(word handle, enum role role, int persistent, const struct transfer *t);

// The entry for a handle, or null. It must be put back or ended.
struct request *seize(word handle);
void put_back(struct request *r);

// Moves an entry to another handle.
void relist(struct request *r, word handle);

// Takes an entry off the table, and lets go of all that it holds.
void end_request(struct request *r);

// The request that stands for a persistent one, even if another thread is waiting for it, or 0.
word inner_of(word handle);

// orphans.c

// MPI_Request_free. A transfer that is under way becomes an orphan, which we see to its end.
int abandon(word request);

void reap_sends(void);
void reap_all_receives(void);

static inline void reap_receives(void) {
  if (count_of(&orphaned_receives)) reap_all_receives();
}

// Leaves to MPI those that have not ended.
void stop_orphans(void);
