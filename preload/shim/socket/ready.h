// Keeping a connection readable while its data waits in our queue and not in the kernel.
//
// For epoll, each set gets a doorbell: an eventfd that is readable while a connection in the set
// holds data. So threads that sleep on the set wake, and so do those that poll the set's own descriptor.
#pragma once

#include "connection.h"

#pragma GCC visibility push(hidden)

// The number of connections that hold data.
extern _Atomic int socket_ready_count;

// Sets holds_data from the queue. The reader is locked.
void socket_ready_update(struct socket_connection *c);

// Rings the doorbells of the sets that wait for a connection's data.
void socket_ready_ring(struct socket_connection *c);

// Rings a set's doorbell if a connection in it holds data. It gives 0 if that was needed and failed.
int socket_ready_ring_set(struct socket_connection *set);

// Follows an epoll_ctl that has succeeded. It gives 0 if there is no memory.
int socket_ready_watch(struct socket_connection *set, int operation, struct socket_connection *c, int fd, const struct epoll_event *event);

// Forgets a connection or a set that has left the table.
void socket_ready_forget(struct socket_connection *c);

// The connection that an event of a set is for, which the caller then holds, or null.
struct socket_connection *socket_ready_source(struct socket_connection *set, uint64_t data, int *fd);

// Says that such an event was not handed on, so that a watch with EPOLLONESHOT is armed again.
void socket_ready_withhold(struct socket_connection *set, uint64_t data);

static inline int socket_ready_is_doorbell(const struct socket_connection *set, uint64_t data) { return data == (uintptr_t)set; }

// Adds events for a set's connections that hold data to count others, up to room in all, and gives the new count.
int socket_ready_add_events(struct socket_connection *set, struct epoll_event *events, int count, int room);

#pragma GCC visibility pop
