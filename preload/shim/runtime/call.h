// Making the call that a hook stands for.
#pragma once

#include "hook.h"

// The slow path of the MPI_ names. It calls a profiler that comes after the shim, or else the hook itself.
int rt_call_profiler(const struct hook *h, arguments a);

// Calls MPI's own function, and may change a. A new persistent request has no entry in the table
// afterwards, unless it needs one for arrays that were narrowed.
int rt_call_mpi(const struct hook *h, arguments a);

// The same, for a call that is to be listed in any case: it sets *narrowed to the arrays that the request needs, or null.
int rt_call_mpi_unlisted(const struct hook *h, arguments a, void **narrowed);

// Whether the program has called any hook.
int rt_call_was_made(void);
