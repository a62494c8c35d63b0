// The edges of a communicator's topology, and how MPI matches those that repeat a peer.
#pragma once

#include "hook.h"

// Null if the communicator has no topology. It is in memory from malloc.
struct neighbors *read_neighbors(word comm);

// Those of a state, which keeps them.
const struct neighbors *neighbors_of(struct communicator *state);

// It belongs in the call that makes a communicator, where MPI may be asked to make another.
void learn_matching(struct communicator *state);

enum matching matching_of(const struct call *call);
