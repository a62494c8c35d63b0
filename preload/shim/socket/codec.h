// Calling the codec, which is in Go.
#pragma once

#include "connection.h"

#pragma GCC visibility push(hidden)

// Calls a function of the terms' codec for a connection, and ends the job if that finds a fault.
void socket_codec_call(char *(*function)(struct socket_coding *), struct socket_connection *c, struct socket_coding *coding);

// Whether what MPI is writing now may be the engine's frames, which are compressed already.
int socket_codec_is_above(void);

// The ranks that calls on this thread have found to be owed notices. It gives each once, and then -1.
int socket_codec_next_due(void);

extern _Thread_local int socket_codec_due_count;

#pragma GCC visibility pop
