// Counting, for the report, what the plans that know the hosts keep off the links. MPI does not say what its own
// algorithm would have sent, but a trial runs both routes, so the sockets measure the difference then.
#pragma once

#include "../runtime/shared.h"

// What this rank has written to other hosts so far, with the packets' headers and as if nothing were compressed.
struct excess coll_spared_read(void);

// It follows a timed call that began at the reading before, and that was not vetoed.
void coll_spared_measure(struct route *route, struct call *call, struct excess before);

// A barrier round a timed call. Plain MPI would not have sent its messages, so they count against what is spared.
int coll_spared_barrier(word comm);

// It follows a call that a plan has made.
void coll_spared_count(const struct route *route);
