// Reading from a connection. The caller holds the reader's lock.
#pragma once

#include "connection.h"
#include "cursor.h"

#pragma GCC visibility push(hidden)

// It behaves as recvmsg does, for at least one byte. Like any read that is cut short, it may have
// changed more of the buffers than it reports.
ssize_t socket_reader_read(struct socket_connection *c, int fd, struct socket_cursor to, int flags);

// Whether a read would give data, the end of the stream or an error, now that the kernel says so.
// What the kernel has may be only part of a frame, or something of ours, which this takes in.
int socket_reader_confirm(struct socket_connection *c, int fd);

// Takes in greetings and notices that are next in the stream, and leaves all data with the kernel.
void socket_reader_absorb(struct socket_connection *c, int fd);

// The number of bytes that a read is sure to give, as for FIONREAD, or -1.
int socket_reader_available(struct socket_connection *c, int fd);

#pragma GCC visibility pop
