// The calls in which only the two ends of a pair know its size: Alltoallv, Gatherv, Scatterv,
// Alltoallw, and those among neighbors, where each edge is a pair. Both ends apply one rule, so
// they need no agreement: a large pair goes through the core, and the rest through MPI's own
// call. A rank without large pairs makes only that call.
#pragma once

#include "counters.h"
#include "hook.h"

// Whether only the two ends of each message know its length.
static inline int sized_by_pair(enum kind kind) { return kind == ALLTOALLV || kind == GATHERV || kind >= SCATTERV; }

// Why the settings keep every call of this kind and form from the core, or NO_REASON.
static inline enum reason left_to_mpi(const struct call *call) { return shared.left_to_mpi[call->index][call->form != BLOCKING]; }

// The size of a call from ALLTOALLW on, or -1 if MPI would refuse it.
int64_t size_of_pairs(struct call *call);

// Sets large_pairs, and gives the reason if the core need not see the call.
enum reason examine_pairs(struct call *call);

// Whether MPI keeps the small pairs of a call that the core is to see. All ranks get the same.
int is_split(const struct call *call);

// What a valid call sends to other hosts, or with small_only, what of that a split leaves to MPI.
struct load load_of_pairs(struct call *call, int small_only);

// Turns a into the arguments of MPI's own call, in which the large pairs are empty. So is
// this rank's own part, which the core copies while the others travel. The arrays are in
// call->inner.counts.
void split(struct call *call, const struct hook *h, arguments a);
