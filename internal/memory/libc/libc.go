// Package libc gives memory that MPI may see.
//
// An MPI that uses RDMA remembers which pages it has registered with the network
// card, and learns that pages are gone by hooking libc's munmap and madvise. Go's
// runtime makes those system calls itself, so the card would go on using pages
// that the process no longer has. Memory from this package goes back through libc.
//
// A build without cgo, or not for Linux, cannot load MPI, and does without libc.
package libc

// alignment is the length of a cache line, and of the widest vector.
const alignment = 64
