// The table of the program's requests for which the shim has more to do than MPI: those that own memory
// until they complete, and the persistent ones whose starts are rounded, counted or run by the core.
// With default settings it is empty, unless a _c form had to be narrowed.
//
// A program may complete or free a request without passing through the shim, which leaves a stale entry.
// MPI gives a handle out again only when its operation has ended, so an entry is dropped whenever its
// handle is listed anew, names a new persistent request, or is seen to complete.
#pragma once

#include "copies.h"
#include "counters.h"
#include "hook.h"
#include "lock.h"

enum request_kind { TRANSIENT, PERSISTENT_SEND, PERSISTENT_COLLECTIVE };

// One send of the program's.
struct send {
  struct side side;
  int64_t bytes;
  struct communicator *state;
  int peer, tag;
  enum send_mode mode;
};

struct request {
  word handle;
  struct request *next;
  uint64_t serial; // It tells this entry from a later one with the same handle.
  enum request_kind kind;

  void *arrays[2];   // Counts and offsets that MPI reads while the request is active.
  struct copy *copy; // The rounded copy that is being sent, or null.

  // A persistent send stays inactive while its copy is sent, under a request of the shim's own.
  struct send send;
  word own_type;     // If not 0, send.side's type, which outlasts the program's.
  word copy_request; // That request, if there is a copy.
  int in_call;       // A call of MPI's has copy_request. It stays set if an error handler jumps out of that.

  // A persistent collective.
  word operation;      // The core's handle for it, if the core runs or observes it.
  struct tally *tally; // Where each start of MPI's own call is counted, or null.
  struct load load;
};

// The number of persistent entries, and of those entries that the calls which complete requests must see.
extern HIDDEN int rt_requests_persistent, rt_requests_active;

static inline int rt_requests_are_none(void) { return !rt_count_read(&rt_requests_persistent) && !rt_count_read(&rt_requests_active); }

// Lists a request, whose entry is for rt_memory_free, in place of any stale one.
void rt_request_list(struct request *r, word handle);

// Returns the entry of a persistent request, or null. It lasts while the program has the request.
struct request *rt_request_find_persistent(word handle);

// Returns the serial number of a transient entry, or 0. Another thread may drop such an entry at any
// time, since sends that are done at once may share a handle.
uint64_t rt_request_find_transient(word handle);

// Takes a handle's entry off the table and returns it, or null.
struct request *rt_request_unlist(word handle);

// Frees an entry that is not listed, or null, with all that it owns.
void rt_request_free(struct request *r);

// Drops a transient entry whose request has completed, unless a later one has taken its place.
void rt_request_complete(word handle, uint64_t serial);

// These three begin and end the sending of a persistent send's copy. The last is for a send that may still be under way.
void rt_request_begin_copy(struct request *r, struct copy *copy, word copy_request);
void rt_request_end_copy(struct request *r);
void rt_request_detach_copy(struct request *r);
