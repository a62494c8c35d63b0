// Alltoallv, Gatherv and Scatterv, in which only the two ends of a pair know its size. Both
// apply one rule, so they need no agreement: a large pair goes through the core, and the
// rest through MPI's own call. A rank without large pairs makes only that call.
#pragma once

#include "hook.h"

// Whether only the two ends of each message know its length.
static inline int sized_by_pair(enum kind kind) { return kind == ALLTOALLV || kind == GATHERV || kind == SCATTERV; }

// Sets large_pairs, and gives the reason if the core need not see the call.
enum reason examine_pairs(struct call *call);

// Turns a into the arguments of MPI's own call, in which the large pairs are empty. So is
// this rank's own part, which the core copies while the others travel. The arrays are in
// call->inner.counts.
void split(struct call *call, const struct hook *h, arguments a);
