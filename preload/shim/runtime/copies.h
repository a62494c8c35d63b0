// Memory for the rounded copies that MPI sends in place of the program's buffers. It is capped in all,
// and reused, so that a long message pays no page faults.
#pragma once

#include "shared.h"

enum { COPIES_MAX_BYTES = 64 << 20 };

struct copy {
  struct copy *next;
  size_t capacity;
  word request, comm; // Of its send, once that is detached.
  _Alignas(16) char bytes[];
};

// Returns null if the copy would pass the cap, or if there is no memory.
struct copy *rt_copy_take(int64_t bytes);

// Takes back a copy that MPI no longer reads, or null.
void rt_copy_give_back(struct copy *c);

// Takes over a copy's send, which nobody else will complete or free. The copy is reused once the send has ended.
void rt_copy_detach(struct copy *c, word request);

// Waits for the detached sends on a communicator.
void rt_copies_wait_on(word comm);

// Leaves the detached sends to MPI_Finalize.
void rt_copies_stop(void);
