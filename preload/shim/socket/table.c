#include "table.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "memory.h"

enum { TABLE_MOST_SLOTS = 1 << 20 };

struct socket_table socket_table;
struct socket_rank socket_rank;
_Thread_local int socket_initializing;

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static struct socket_object *table_free;
static struct socket_connection **table_routes;
static _Atomic int table_end; // No descriptor from here on has been in the table.

int socket_table_open(void) {
  struct rlimit files = {.rlim_max = TABLE_MOST_SLOTS};
  getrlimit(RLIMIT_NOFILE, &files);
  const size_t length = socket_min(files.rlim_max, TABLE_MOST_SLOTS);
  if (!(socket_table.slots = calloc(length, sizeof *socket_table.slots))) return 0; // Only the pages in use take memory.
  socket_table.length = length;
  return 1;
}

static void table_set(int fd, struct socket_connection *c) {
  c->object.descriptors++;
  socket_table.slots[fd] = c;
  if (fd >= table_end) table_end = fd + 1;
}

struct socket_connection *socket_table_add(int fd, enum socket_kind kind) {
  if ((unsigned)fd >= socket_table.length) return NULL;
  pthread_mutex_lock(&table_lock);
  struct socket_connection *c = socket_table.slots[fd] ? NULL : table_free ? (struct socket_connection *)table_free : calloc(1, sizeof *c);
  if (c) {
    table_free = table_free ? table_free->next_free : NULL;
    memset(&c->in, 0, sizeof *c - offsetof(struct socket_connection, in));
    pthread_mutex_init(&c->in.lock, NULL);
    pthread_mutex_init(&c->out.lock, NULL);
    c->notices_from = c->in.raw_left = c->out.raw_left = SOCKET_ENDLESS;
    c->peer = c->doorbell = -1;
    c->object.kind = kind;
    c->object.fd = fd;
    c->object.holders = 2;
    table_set(fd, c);
  }
  pthread_mutex_unlock(&table_lock);
  return c;
}

int socket_table_share(int fd, struct socket_connection *c) {
  if ((unsigned)fd >= socket_table.length) return 0;
  pthread_mutex_lock(&table_lock);
  if (c->object.descriptors) table_set(fd, c);
  pthread_mutex_unlock(&table_lock);
  return 1;
}

struct socket_connection *socket_table_remove(int fd) {
  pthread_mutex_lock(&table_lock);
  struct socket_connection *c = socket_table_peek(fd);
  if (c) socket_table.slots[fd] = NULL;
  if (c && --c->object.descriptors) {
    for (int other = 0; c->object.fd == fd; other++)
      if (socket_table.slots[other] == c) c->object.fd = other;
    c = NULL;
  } else if (c && c->has_frames && table_routes[c->peer] == c) {
    table_routes[c->peer] = NULL;
  }
  pthread_mutex_unlock(&table_lock);
  return c;
}

// The object may be recycled between the two looks at its slot, so a count of 0 is never raised.
struct socket_connection *socket_table_hold_slowly(int fd) {
  for (struct socket_connection *c; (c = socket_table_peek(fd));) {
    int holders = c->object.holders;
    if (!holders || !atomic_compare_exchange_weak(&c->object.holders, &holders, holders + 1)) continue;
    if (socket_table_peek(fd) == c) return c;
    socket_object_release(c);
  }
  return NULL;
}

void socket_object_recycle(struct socket_connection *c) {
  const int error = errno;
  socket_memory_release(c);
  pthread_mutex_lock(&table_lock);
  c->object.next_free = table_free;
  table_free = &c->object;
  pthread_mutex_unlock(&table_lock);
  errno = error;
}

struct socket_connection *socket_table_next(int *fd) {
  while (*fd < table_end) {
    struct socket_connection *c = socket_table_hold((*fd)++);
    if (c && c->object.fd == *fd - 1) return c;
    socket_object_release(c);
  }
  return NULL;
}

int socket_table_open_routes(int ranks) { return (table_routes = calloc(ranks, sizeof *table_routes)) != NULL; }

struct socket_connection *socket_table_route_to(int rank) {
  pthread_mutex_lock(&table_lock);
  struct socket_connection *c = table_routes[rank];
  if (c) c->object.holders++;
  pthread_mutex_unlock(&table_lock);
  return c;
}

void socket_table_set_route(struct socket_connection *c, int even_if_set) {
  pthread_mutex_lock(&table_lock);
  if (c->object.descriptors && (even_if_set || !table_routes[c->peer])) table_routes[c->peer] = c;
  pthread_mutex_unlock(&table_lock);
}
