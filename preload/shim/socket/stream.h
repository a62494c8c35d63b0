// The operations on a held connection. Each takes the locks that it needs, and afterwards keeps the
// connection's readiness true and sends the greetings and notices that have become due.
#pragma once

#include "connection.h"
#include "cursor.h"

#pragma GCC visibility push(hidden)

ssize_t socket_stream_read(struct socket_connection *c, int fd, struct socket_cursor to, int flags);
ssize_t socket_stream_write(struct socket_connection *c, int fd, struct socket_cursor from, int flags);

// Whether a connection that the kernel calls readable really is.
int socket_stream_confirm(struct socket_connection *c, int fd);

// The result of FIONREAD, or -1.
int socket_stream_available(struct socket_connection *c, int fd);

// Sends what the connection owes, unless another thread is writing to it.
void socket_stream_flush(struct socket_connection *c);

// Comes before shutdown or close, with how as for the former.
void socket_stream_finish(struct socket_connection *c, int fd, int how);

// Takes a lock that a thread may be holding in a blocking call. It gives up after a second, and then gives 0.
int socket_stream_lock(pthread_mutex_t *lock);

#pragma GCC visibility pop
