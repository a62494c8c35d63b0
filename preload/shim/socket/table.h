// The table that finds the object for a descriptor. Any other descriptor costs a test or two.
#pragma once

#include "connection.h"

#pragma GCC visibility push(hidden)

extern struct socket_table {
  _Atomic unsigned length; // It is 0 until MPI_Init.
  struct socket_connection *_Atomic *slots;
} socket_table;

// Gives 0 if there is no memory for the table.
int socket_table_open(void);

// Gives a descriptor that has no object a new one, which the caller holds. It is null without memory.
struct socket_connection *socket_table_add(int fd, enum socket_kind kind);

// Lets a second descriptor refer to a held object. It gives 0 if the descriptor is too large for the table.
int socket_table_share(int fd, struct socket_connection *c);

// Takes a descriptor out of the table. If it was the object's last, the caller gets the table's hold on that.
struct socket_connection *socket_table_remove(int fd);

// Finds the object with the lowest descriptor from *fd on, holds it, and sets *fd to the one after. Each object is found once.
struct socket_connection *socket_table_next(int *fd);

// The connection on which notices go to a rank. The caller holds what it gets, which may be null.
struct socket_connection *socket_table_route_to(int rank);
void socket_table_set_route(struct socket_connection *c, int even_if_set);
int socket_table_open_routes(int ranks);

struct socket_connection *socket_table_hold_slowly(int fd);
void socket_object_recycle(struct socket_connection *c);

#pragma GCC visibility pop

// The object for a descriptor, or null. Without a hold, it may at any moment become another's.
static inline struct socket_connection *socket_table_peek(int fd) {
  return (unsigned)fd < socket_table.length ? socket_table.slots[fd] : NULL;
}

// The same, held.
static inline struct socket_connection *socket_table_hold(int fd) {
  return __builtin_expect(socket_table_peek(fd) != NULL, 0) ? socket_table_hold_slowly(fd) : NULL;
}

static inline void socket_object_release(struct socket_connection *c) {
  if (c && !--c->object.holders) socket_object_recycle(c);
}
