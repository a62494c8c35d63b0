// The _c forms under an MPI that lacks them. Programs such as mpi4py look for those
// names at run time, find the shim's, and call them.
#pragma once

#include "hook.h"

// Turns a into the arguments of the form with int counts. It returns the memory of their arrays, for
// rt_memory_free, or null if they have none.
void *rt_narrow_arguments(const struct hook *h, arguments a);
