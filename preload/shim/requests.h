// The table of persistent requests for which MPI_Start or MPI_Request_free has more to do.
#pragma once

#include "shared.h"

struct request {
  word handle;
  word persistent;     // The core's handle, if the call is compressed.
  struct tally *tally; // Otherwise where each start is counted, if anywhere.
  int64_t bytes;
  void *narrowed; // Freed with the request.
  struct request *next;
};

#pragma GCC visibility push(hidden)
extern int requests_listed;
#pragma GCC visibility pop

static inline int requests_are_listed(void) { return __atomic_load_n(&requests_listed, __ATOMIC_RELAXED); }

void list_request(struct request request);
