// The socket layer compresses the bytes on MPI's own TCP connections, beneath MPI. docs/sockets.md
// describes it. The rest of the shim sees only this header. The files, from the top down:
//
//   layer, hooks_*   the layer's life in a rank, and the functions of the C library that it defines
//   job              which sockets are the job's own
//   stream           reading, writing and closing a connection, with its locks
//   reader, writer   the records of record.h, and ready, which keeps poll and epoll true
//   greeting, codec  the handshake on a connection, and calling the codec in Go
//   backlog, mirror  the time that the rank loses to its link, and a quicker poll
//   table, memory    the objects behind descriptors, and their buffers
//   cursor, libc     the caller's buffers, and the C library's own functions
//
// Locks are taken in this order: a connection's reader, its writer, the staging buffer, and then any
// one of the others. With the writer's lock held, the reader's may only be tried.
#pragma once

#include "../../core/socket.h"

#pragma GCC visibility push(hidden)

extern const struct socket_layer socket_layer;

// The calling thread is about to initialize MPI, so the listeners that it opens are MPI's.
void socket_layer_watch(void);
// MPI has opened its listeners.
void socket_layer_settle(void);
// The core has started, or never will. Unless it has called adopt, all connections are forgotten.
void socket_layer_conclude(void);

// While it is paused, this rank's writes go raw.
void socket_layer_pause(int paused);

#pragma GCC visibility pop
