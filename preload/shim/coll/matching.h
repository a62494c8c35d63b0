// How MPI's neighborhood collectives match edges that repeat a peer.
#pragma once

#include "../runtime/shared.h"

// Tries MPI's own calls, if the topology repeats a peer and they have not been tried. That makes a
// communicator, so it belongs in the call that made the program's.
void coll_matching_learn(struct communicator *state);

enum matching coll_matching_of(const struct call *call);
