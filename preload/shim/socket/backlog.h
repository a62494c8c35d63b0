// Measures the time that a rank loses to its link: the time in which it has nothing to do while bytes that it wrote
// have not yet crossed. That is what compressing them could save. docs/auto.md gives the method.
#pragma once

#include "connection.h"

#pragma GCC visibility push(hidden)

// The number of connections whose latest writes may still be on their way. It is -1 until the transport has been seen to spin.
extern _Atomic int socket_backlog_count;

// All the waiting for this host's own interface. Late acknowledgements are left out, since a slow reader may cause them.
extern _Atomic int64_t socket_backlog_idle_ns;

// A connection has been given some bytes. Waiting for them is charged to row, which must last.
void socket_backlog_watch(struct socket_connection *c, struct socket_row *row, size_t bytes);

// Moves what has been charged to a row into *to.
void socket_backlog_collect(struct socket_row *row, struct socket_waiting *to);

// The codec starts work on a piece of some bytes, and ends it.
int64_t socket_backlog_begin_coding(size_t bytes);
void socket_backlog_end_coding(int64_t begun);

void socket_backlog_sample(int idle);

// The transport has polled without waiting. idle says that it found nothing to do.
static inline void socket_backlog_polled(int idle) {
  if (atomic_load_explicit(&socket_backlog_count, memory_order_relaxed)) socket_backlog_sample(idle);
}

#pragma GCC visibility pop
