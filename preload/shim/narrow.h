// The _c forms under an MPI that lacks them. Programs such as mpi4py look for those
// names at run time, find ours, and call them.
#pragma once

#include "hook.h"

// Turns a into the arguments of the form with int counts. It returns the memory of their
// arrays, if they have any.
void *narrow(const struct hook *h, arguments a);
