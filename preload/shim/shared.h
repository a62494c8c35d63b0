// The preloaded library. It defines MPI's calls, passes on those that cannot gain from
// compression, and hands the rest to the Go core, which MPI_Init loads.
//
// Every file starts from this header.
#pragma once

#include <stddef.h>

#include "../core/protocol.h"

// These are hidden so that the hooks reach them without an indirection.
#pragma GCC visibility push(hidden)

extern struct shared shared;

// Set while this thread is in the core or in a call that we made: MPI calls the names
// that we define, too.
extern _Thread_local int nested;

#pragma GCC visibility pop

// Without memory we could only leave the other ranks waiting, so this ends the process if it is null.
void *or_abort(void *memory);

// Zeroed memory.
void *allocate(size_t bytes);
