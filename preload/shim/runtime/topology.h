// The edges of a communicator's topology.
#pragma once

#include "shared.h"

// Returns null if the communicator has no topology. The result is for rt_memory_free.
struct neighbors *rt_topology_read(word comm);

// Returns the edges of a state, which keeps them from the first call on.
static inline const struct neighbors *rt_topology_of(struct communicator *state) {
  return state->neighbors ? state->neighbors : (state->neighbors = rt_topology_read(state->handle));
}
