// What the ranks settle in MPI_Init before any of them loads Go.
#pragma once

#include "shared.h"

// Enough of an ABI for the roll call, and for what works without the core, which has the rest.
struct abi {
  word comm_world, byte, bit_or, bit_and;
  int topologies[TOPOLOGIES]; // What MPI_Topo_test gives.
};

// Returns 0 for an unknown MPI. Either way, name is the first line of what it says of itself.
int identify_mpi(struct abi *abi, char *name, size_t room);

// Collective over the world. Returns the union of all ranks' bits, of which the top one must be clear, and
// this one's rank. If some never answer, it ends the job with a message.
uint8_t roll_call(const struct abi *abi, uint8_t bits, int *rank);
