// Point-to-point receives, any of which may get a parcel.
//
// One that is long enough for a parcel is given to MPI as bytes, since a parcel may end in the
// middle of an element. If its type has gaps, the bytes land in memory of ours. When it has
// ended, and before the program hears so, it is settled.
#pragma once

#include "process.h"
#include "transfer.h"

// Unlike sends, receives are seen inside MPI's calls too: a callback of the program's may make one.
static inline int sees_receives(void) { return shared.parcels && !in_go(); }

// Whether a receive is more than MPI's business.
static inline int is_watched(const struct transfer *t) { return sees_receives() && trades_parcels(t->state, t->peer); }

// These take any receive whose buffer is open, and let go of it when it has ended.
int receive_now(struct transfer *t, word status);
int launch_receive(struct transfer *t, word request);

// Starts a persistent receive. *inner is set if another request stands for it this time.
int restart_receive(struct transfer *t, word handle, word *inner);

// Puts the original in the buffer and the status, if need be. It may be called again.
// It reports whether the original was too long.
int settle(struct transfer *t, word status, int failed);

// These end a receive that has been delivered, or has failed, in its blocking and its non-blocking form.
int end_receive(struct transfer *t, int error, word status);
int stand_in_for_delivery(struct transfer *t, int error, word request);
