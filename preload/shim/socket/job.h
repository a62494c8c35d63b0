// Which sockets are the job's own: following each from its making to its closing.
#pragma once

#include "connection.h"

#pragma GCC visibility push(hidden)

// Applies what is known of the job to a connection that has just been made, or to one that was made
// before the last change of stage. It gives 0 if the connection's reader is stuck in a blocking call.
int socket_job_place(struct socket_connection *c);

// Takes a descriptor out of the table, before it is closed. With open, it still refers to its socket.
void socket_job_forget(int fd, int open);

// Takes all of an object's descriptors out of the table.
void socket_job_forget_object(struct socket_connection *c);

// The endpoint with an address, and with a port unless that is 0, or null.
const struct socket_endpoint *socket_job_endpoint(const struct socket_endpoint *wanted);

// Adds up the connections to other hosts, open and closed. See struct socket_layer.
void socket_job_count(struct socket_totals *totals, int64_t *sent_to);

#pragma GCC visibility pop

// A child of vfork shares our memory, and closes descriptors that its parent goes on using.
static inline int socket_job_is_own_process(void) { return getpid() == socket_rank.process; }
