// The init handshake: what the ranks agree on in MPI_Init, before any of them loads Go.
#pragma once

#include "shared.h"

// It is collective over MPI_COMM_WORLD, and follows rt_abi_identify. It returns the union of all ranks'
// bits, of which the top one must be clear. If some rank never answers, it ends the job
// with a message.
uint8_t rt_handshake_run(uint8_t bits, int rank);
