// Package skein passes typed messages between the ranks of a parallel program,
// and compresses its collectives, exactly or within an error bound that always holds.
//
// One binary runs its ranks as goroutines, or as processes under mpirun or srun,
// where it finds Open MPI or MPICH at run time. Start with [Run].
//
// # Conventions
//
// A buffer is a slice of any type without pointers, of any length, and the destination comes first. Calls allocate
// nothing in a steady loop, unless they return a new slice or encode a value. The exception is an [Irecv] whose
// message differs from its arguments in source, tag or length: it allocates a few words, in batches, so that every
// copy of its [Request] can report the [Status].
//
// A collective call must be made by every rank of the communicator, in the same
// order and with the same length, type, root, operation and options. Goroutine
// ranks always turn a disagreement, or one rank's bad argument, into an error on
// all ranks. Under MPI that costs a message, and is done in checking mode: set
// SKEIN_CHECK=1 or pass [WithCheck].
//
// A rank that gets an error should return it. That ends the job and names the rank.
package skein
