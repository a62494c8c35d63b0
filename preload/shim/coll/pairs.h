// The calls that are sized by pair, in which only the two ends of a message know its length: Alltoallv,
// Gatherv, Scatterv, Alltoallw, and those among neighbors, where each edge is a pair. Both ends apply
// one rule, so they need no agreement: a large pair goes through the core, and the rest through MPI's
// own call. That is a split call. A rank without large pairs makes only MPI's.
#pragma once

#include "../runtime/counters.h"
#include "../runtime/hook.h"

static inline int coll_is_sized_by_pair(enum kind kind) { return kind == ALLTOALLV || kind == GATHERV || kind >= SCATTERV; }

// Why the settings keep every call of this kind and form from the core, or NO_REASON.
static inline enum reason coll_call_left_to_mpi(const struct call *call) { return shared.left_to_mpi[call->index][call->form != BLOCKING]; }

// Returns the size of an Alltoallw or of a call among neighbors, or -1 if MPI would refuse it.
int64_t coll_pairs_size(struct call *call);

// Sets large_pairs. It returns why the core need not see the call, or NO_REASON.
enum reason coll_pairs_examine(struct call *call);

// Whether MPI keeps the small pairs of a call that the core is to see. All ranks get the same answer.
int coll_pairs_are_split(const struct call *call);

// What a valid call sends to other hosts. With small_only, it is the part of that which a split leaves to MPI.
struct load coll_pairs_load(struct call *call, int small_only);

// Turns a into the arguments of MPI's own call, in which the large pairs are empty. So is this rank's
// own part, which the core copies while the others travel. It returns the new arrays, for rt_memory_free.
void *coll_pairs_split(struct call *call, const struct hook *h, arguments a);
