// The connections' buffers, which stay within the limit of the terms.
#pragma once

#include "connection.h"

enum { SOCKET_LONGEST_PIECE = 64 << 10, SOCKET_SHORTEST_PIECE = 4 << 10 };

// A reader that needs more bytes asks the kernel for this many beyond those.
enum { SOCKET_LOOKAHEAD = 2 << 10 };

// The most that a piece takes with the transport's headers, whether as data or as a record.
static inline size_t socket_piece_room(size_t piece) { return piece + SOCKET_MOST_HEADER + SOCKET_FRAME_COST; }

#pragma GCC visibility push(hidden)

// Reports whether the limit has room for any connection.
int socket_memory_suffices(void);

// Gives a connection all the memory that it will ever need, and sets own_piece, which stays 0 if there is none.
void socket_memory_reserve(struct socket_connection *c);
void socket_memory_release(struct socket_connection *c);

// Moves what a buffer holds to its front, if fewer than needed bytes are free behind it.
void socket_buffer_make_room(struct socket_buffer *b, size_t needed, size_t front);

#pragma GCC visibility pop
