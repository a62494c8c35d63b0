// Package reserve keeps the drop-in's core running in a program that has used nearly all the memory
// that its ulimit allows. Go's runtime ends the process if it cannot map memory or start a thread,
// and the engine cannot leave a call that other ranks have begun.
//
// So the core holds some address space from MPI_Init on, and never touches it. A program that imports
// this package is linked so that its own calls of mmap, malloc, aligned_alloc and pthread_create, those
// of Go's runtime among them, go through reserve.c. That gives back part of the reserve when one of
// them would fail, or would leave MPI too little. The calls of MPI and of the user's program are not affected.
package reserve
