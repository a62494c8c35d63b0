// Memory that the shim cannot do without. Where a rank may decide alone to leave a call to MPI, the
// shim uses malloc and does so. Where all ranks must take one route, it uses these functions.
#pragma once

#include "shared.h"

// Returns zeroed memory, from a static reserve if malloc fails. If that is used up too, it ends the
// process with a message, since the other ranks would otherwise wait for ever.
void *rt_memory_require(size_t bytes);

// Takes memory from rt_memory_require or from malloc, or null.
void rt_memory_free(void *memory);
