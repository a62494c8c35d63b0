// The handshake that puts records into a stream which MPI may have been using for some time.
//
// The end that called connect sends an offer, if it has reached the endpoint of a rank that accepts.
// The other end sends an answer, and records follow that. The first end then sends a start, and
// records follow that too. An end without memory declines in its answer, and nothing more changes.
//
// A greeting lies in the stream between two of MPI's bytes. It begins with 16 bytes that are derived
// from the job's random secret, and the reader searches for those.
#pragma once

#include "connection.h"

// An offer comes within this many bytes of the start of a stream, which covers the traffic of MPI_Init and the timing of the link.
static inline uint64_t socket_greeting_window(void) { return (16 << 20) + 1024 * (uint64_t)socket_rank.terms.ranks; }

#pragma GCC visibility push(hidden)

// Makes a connection await an offer, or owe one and await the answer. The reader is locked.
void socket_greeting_expect(struct socket_connection *c);
void socket_greeting_begin(struct socket_connection *c);

// Puts the greeting that is owed into the unsent bytes, if it can leave in one segment now. The writer is locked.
void socket_greeting_queue(struct socket_connection *c, int fd);

// Searches bytes that have been peeked at for the awaited greeting, and gives the number of bytes before it.
// cut says that the kernel has more, so that the last bytes may be the start of a greeting.
size_t socket_greeting_find(struct socket_connection *c, const uint8_t *bytes, size_t length, int cut);

// Takes note of the data that was read before a greeting.
void socket_greeting_pass(struct socket_connection *c, const uint8_t *bytes, size_t length);

// Acts on the awaited greeting. The reader is locked, here and in the two functions above.
void socket_greeting_accept(struct socket_connection *c, const uint8_t greeting[SOCKET_GREETING_BYTES]);

#pragma GCC visibility pop
