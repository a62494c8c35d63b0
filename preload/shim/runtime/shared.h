// The shim is the preloaded library. It defines MPI's functions, passes on the calls that Skein leaves
// alone, and hands the rest to the Go core, which MPI_Init loads. Its folders, from the top layer down:
//
//   hooks    hook_   the exported functions, and the calls that start, complete and free things
//   coll     coll_   collectives: reading their arguments, and routing them to MPI or to the core
//   p2p      p2p_    sends: counting them, and rounding them under a bound
//   socket   socket_ the socket layer: hooks on the C library, which compress MPI's TCP connections
//   runtime  rt_     MPI's own functions, the core, and the state that the layers above keep
//
// A file calls only into its own folder and those below it, and never in a circle.
//
// An error handler of the program's may longjmp or throw out of any call of MPI's on the program's
// behalf. So no lock is held across such a call, and no flag says that a thread is inside one.
#pragma once

#include <stddef.h>

#include "../../core/protocol.h"

#define INLINE static inline __attribute__((always_inline))
#define NOINLINE static __attribute__((noinline))

// Variables are declared hidden, so that the hooks reach them without an indirection.
#define HIDDEN __attribute__((visibility("hidden")))

extern HIDDEN struct shared shared;

// The top bits of a word times this number are a good hash of it.
#define HASH_MULTIPLIER 0x9e3779b97f4a7c15u
