#include "ready.h"

#include <stdlib.h>
#include <sys/eventfd.h>

// One descriptor's place in one epoll set.
struct socket_watch {
  struct socket_connection *set, *connection;
  int fd;
  struct epoll_event event;
  int spent; // It has EPOLLONESHOT, and has been reported.
  struct socket_watch *next_of_connection, *next_in_bucket;
};

enum { READY_BUCKET_BITS = 12 };

_Atomic int socket_ready_count;

static pthread_mutex_t ready_lock = PTHREAD_MUTEX_INITIALIZER;
static struct socket_connection *ready_first, *ready_last; // Those that hold data.
static struct socket_watch *ready_buckets[1 << READY_BUCKET_BITS];

static struct socket_watch **ready_bucket(uint64_t data) { return &ready_buckets[data * 0x9e3779b97f4a7c15u >> (64 - READY_BUCKET_BITS)]; }

static void ready_unlist(struct socket_connection *c) {
  *(c->previous_holding ? &c->previous_holding->next_holding : &ready_first) = c->next_holding;
  *(c->next_holding ? &c->next_holding->previous_holding : &ready_last) = c->previous_holding;
}

static void ready_list(struct socket_connection *c) {
  c->previous_holding = ready_last;
  c->next_holding = NULL;
  ready_last = *(ready_last ? &ready_last->next_holding : &ready_first) = c;
}

static void ready_set_holding(struct socket_connection *c, int holds) {
  if (holds == c->holds_data) return;
  if (holds) ready_list(c);
  else ready_unlist(c);
  c->holds_data = holds;
  socket_ready_count += holds ? 1 : -1;
}

void socket_ready_update(struct socket_connection *c) {
  const int holds = socket_buffer_used(&c->in.queue) > 0;
  if (holds == c->holds_data) return;
  pthread_mutex_lock(&ready_lock);
  ready_set_holding(c, holds && c->object.descriptors);
  pthread_mutex_unlock(&ready_lock);
}

static int ready_wants_data(const struct socket_watch *w) { return w->event.events & (EPOLLIN | EPOLLRDNORM) && !w->spent; }

static int ready_ring_doorbell(struct socket_connection *set) {
  const int error = errno;
  if (set->doorbell < 0 && (set->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) >= 0 &&
      LIBC(epoll_ctl)(set->object.fd, EPOLL_CTL_ADD, set->doorbell, &(struct epoll_event){EPOLLIN, {.u64 = (uintptr_t)set}})) {
    LIBC(close)(set->doorbell);
    set->doorbell = -1;
  }
  if (!set->rung && set->doorbell >= 0) set->rung = !eventfd_write(set->doorbell, 1);
  errno = error;
  return set->rung;
}

void socket_ready_ring(struct socket_connection *c) {
  pthread_mutex_lock(&ready_lock);
  for (struct socket_watch *w = c->object.watches; w && c->holds_data; w = w->next_of_connection)
    if (ready_wants_data(w)) ready_ring_doorbell(w->set);
  pthread_mutex_unlock(&ready_lock);
}

// The watch by which a set waits for a connection's data, or null.
static struct socket_watch *ready_waiting(const struct socket_connection *set, const struct socket_connection *c) {
  struct socket_watch *w = c->object.watches;
  while (w && (w->set != set || !ready_wants_data(w))) w = w->next_of_connection;
  return w;
}

int socket_ready_ring_set(struct socket_connection *set) {
  pthread_mutex_lock(&ready_lock);
  const struct socket_connection *c = set->rung ? NULL : ready_first;
  while (c && !ready_waiting(set, c)) c = c->next_holding;
  const int heard = !c || ready_ring_doorbell(set);
  pthread_mutex_unlock(&ready_lock);
  return heard;
}

static void ready_remove(struct socket_watch *w) {
  struct socket_watch **link = ready_bucket(w->event.data.u64);
  while (*link != w) link = &(*link)->next_in_bucket;
  *link = w->next_in_bucket;
  for (link = &w->connection->object.watches; *link != w;) link = &(*link)->next_of_connection;
  *link = w->next_of_connection;
}

int socket_ready_watch(struct socket_connection *set, int operation, struct socket_connection *c, int fd, const struct epoll_event *event) {
  pthread_mutex_lock(&ready_lock);
  struct socket_watch *w = c->object.watches;
  while (w && (w->set != set || w->fd != fd)) w = w->next_of_connection;
  if (w) ready_remove(w);
  const int stays = operation != EPOLL_CTL_DEL && c->object.descriptors && set->object.descriptors;
  if (!stays) free(w);
  else if (w || (w = malloc(sizeof *w))) {
    struct socket_watch **bucket = ready_bucket(event->data.u64);
    *w = (struct socket_watch){set, c, fd, *event, 0, c->object.watches, *bucket};
    *bucket = c->object.watches = w;
    c->edge_triggered |= (event->events & EPOLLET) != 0;
    if (c->holds_data && ready_wants_data(w)) ready_ring_doorbell(set);
  }
  pthread_mutex_unlock(&ready_lock);
  return !stays || w;
}

void socket_ready_forget(struct socket_connection *c) {
  pthread_mutex_lock(&ready_lock);
  ready_set_holding(c, 0);
  for (struct socket_watch *w; (w = c->object.watches);) {
    ready_remove(w);
    free(w);
  }
  for (int i = 0; c->object.kind == SOCKET_EPOLL && i < 1 << READY_BUCKET_BITS; i++)
    for (struct socket_watch *w = ready_buckets[i], *next; w; w = next)
      if (next = w->next_in_bucket, w->set == c) {
        ready_remove(w);
        free(w);
      }
  if (c->doorbell >= 0) {
    LIBC(close)(c->doorbell);
    c->doorbell = -1;
  }
  pthread_mutex_unlock(&ready_lock);
}

static struct socket_watch *ready_find(const struct socket_connection *set, uint64_t data) {
  struct socket_watch *w = *ready_bucket(data);
  while (w && (w->set != set || w->event.data.u64 != data)) w = w->next_in_bucket;
  return w;
}

struct socket_connection *socket_ready_source(struct socket_connection *set, uint64_t data, int *fd) {
  pthread_mutex_lock(&ready_lock);
  struct socket_watch *w = ready_find(set, data);
  struct socket_connection *c = w && socket_connection_is_altered(w->connection) ? w->connection : NULL;
  if (w) w->spent = (w->event.events & EPOLLONESHOT) != 0;
  if (c) {
    c->object.holders++;
    *fd = w->fd;
  }
  pthread_mutex_unlock(&ready_lock);
  return c;
}

void socket_ready_withhold(struct socket_connection *set, uint64_t data) {
  pthread_mutex_lock(&ready_lock);
  struct socket_watch *w = ready_find(set, data);
  if (w && w->spent) {
    w->spent = 0;
    LIBC(epoll_ctl)(set->object.fd, EPOLL_CTL_MOD, w->fd, &w->event);
  }
  pthread_mutex_unlock(&ready_lock);
}

static int ready_add_event(struct socket_watch *w, struct epoll_event *events, int count, int room) {
  int i = 0;
  while (i < count && events[i].data.u64 != w->event.data.u64) i++;
  if (i == room) return count;
  if (i == count) events[count++] = (struct epoll_event){0, w->event.data};
  events[i].events |= w->event.events & (EPOLLIN | EPOLLRDNORM);
  if ((w->spent = (w->event.events & EPOLLONESHOT) != 0))
    LIBC(epoll_ctl)(w->set->object.fd, EPOLL_CTL_MOD, w->fd, &(struct epoll_event){EPOLLONESHOT, w->event.data});
  return count;
}

// A connection that is reported goes to the end of the list, so that all get their turn.
int socket_ready_add_events(struct socket_connection *set, struct epoll_event *events, int count, int room) {
  eventfd_t rings;
  int any = 0;
  pthread_mutex_lock(&ready_lock);
  struct socket_connection *c = ready_first, *next;
  for (int left = socket_ready_count; left && (count < room || !any); left--, c = next) {
    struct socket_watch *w = ready_waiting(set, c);
    next = c->next_holding;
    if (w) {
      count = ready_add_event(w, events, count, room);
      any = 1;
      ready_unlist(c);
      ready_list(c);
    }
  }
  if (!any && set->rung) {
    eventfd_read(set->doorbell, &rings);
    set->rung = 0;
  }
  pthread_mutex_unlock(&ready_lock);
  return count;
}
