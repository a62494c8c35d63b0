// Writing to a connection. The caller holds the writer's lock.
#pragma once

#include "connection.h"
#include "cursor.h"

#pragma GCC visibility push(hidden)

// It behaves as sendmsg does, for at least one byte.
ssize_t socket_writer_write(struct socket_connection *c, int fd, struct socket_cursor from, int flags);

// Sends the greeting or the notices that are owed, and unsent bytes, as far as it can without waiting.
void socket_writer_flush(struct socket_connection *c, int fd);

// Takes the memory that all writers share. It gives 0 if there is none.
int socket_writer_prepare(void);

#pragma GCC visibility pop

static inline int socket_writer_owes(const struct socket_connection *c) { return c->out.owed || c->out.notices_due; }
