// The hooks on epoll. A connection is reported as readable exactly when a read would not wait.
#include "libc.h"

#include <limits.h>

#include "backlog.h"
#include "job.h"
#include "ready.h"
#include "stream.h"
#include "table.h"

static struct socket_connection *epoll_hold_set(int fd) {
  struct socket_connection *set = socket_table_hold(fd);
  return set && set->object.kind != SOCKET_EPOLL ? socket_object_release(set), NULL : set;
}

static int epoll_follow(int set_fd, int operation, struct socket_connection *c, int fd, const struct epoll_event *event) {
  struct socket_connection *set = socket_table_add(set_fd, SOCKET_EPOLL);
  if (!set) set = epoll_hold_set(set_fd);
  const int followed = set ? socket_ready_watch(set, operation, c, fd, event) : operation == EPOLL_CTL_DEL || !socket_rank.stage;
  socket_object_release(set);
  return followed;
}

SOCKET_EXPORT int epoll_ctl(int set_fd, int operation, int fd, struct epoll_event *event) {
  int result = LIBC(epoll_ctl)(set_fd, operation, fd, event);
  struct socket_connection *c = result ? NULL : socket_table_hold(fd);
  if (c && c->object.kind != SOCKET_EPOLL && c->object.kind != SOCKET_LISTENER && !epoll_follow(set_fd, operation, c, fd, event)) {
    LIBC(epoll_ctl)(set_fd, EPOLL_CTL_DEL, fd, event);
    result = socket_fail(ENOMEM);
  }
  socket_object_release(c);
  return result;
}

// UCX fails if a read finds nothing after such an event, in the middle of a put.
static void epoll_confirm(struct socket_connection *set, struct epoll_event *event) {
  int fd;
  struct socket_connection *c = socket_ready_source(set, event->data.u64, &fd);
  if (c && event->events & (EPOLLIN | EPOLLRDNORM) && !socket_stream_confirm(c, fd) && !(event->events &= ~(EPOLLIN | EPOLLRDNORM)))
    socket_ready_withhold(set, event->data.u64);
  socket_object_release(c);
}

// Turns the kernel's events into the caller's. rung says that the doorbell should have been among them.
static int epoll_translate(struct socket_connection *set, struct epoll_event *events, int count, int room, int rung) {
  int kept = 0;
  for (int i = 0; i < count; i++) {
    if (socket_ready_is_doorbell(set, events[i].data.u64)) rung = 1;
    else if (epoll_confirm(set, &events[i]), events[i].events) events[kept++] = events[i];
  }
  return rung ? socket_ready_add_events(set, events, kept, room) : kept;
}

static int epoll_conclude(int fd, struct epoll_event *events, int count, int room, int rung) {
  struct socket_connection *set = socket_rank.stage >= SOCKET_LISTENING ? epoll_hold_set(fd) : NULL;
  if (set) count = epoll_translate(set, events, count, room, rung);
  socket_object_release(set);
  return count;
}

static int epoll_ask_kernel(int fd, struct epoll_event *events, int room, int64_t timeout, const sigset_t *mask, int precise) {
  if (precise && timeout != INT64_MAX) return LIBC(epoll_pwait2)(fd, events, room, &(struct timespec){timeout / 1000000000, timeout % 1000000000}, mask);
  const int milliseconds = timeout == INT64_MAX ? -1 : (timeout + 999999) / 1000000;
  return mask ? LIBC(epoll_pwait)(fd, events, room, milliseconds, mask) : LIBC(epoll_wait)(fd, events, room, milliseconds);
}

// The table is consulted after the wait too, since the set may have changed meanwhile.
static int epoll_await(int fd, struct epoll_event *events, int room, int64_t timeout, const sigset_t *mask, int precise) {
  const int64_t deadline = socket_deadline(timeout);
  for (int64_t left = timeout < 0 ? INT64_MAX : timeout;;) {
    struct socket_connection *set = socket_ready_count ? epoll_hold_set(fd) : NULL;
    const int unheard = set && !socket_ready_ring_set(set);
    socket_object_release(set);
    int count = epoll_ask_kernel(fd, events, room, unheard ? 0 : left, mask, precise);
    if (!timeout && socket_rank.stage) socket_backlog_polled(!count);
    if (count < 0 || !(count || unheard)) return count;
    count = epoll_conclude(fd, events, count, room, unheard);
    if (count || !(left = socket_time_left(deadline))) return count;
  }
}

SOCKET_EXPORT int epoll_wait(int fd, struct epoll_event *events, int room, int milliseconds) {
  if (!milliseconds && !socket_ready_count) { // Transports spin on this, and mostly find nothing.
    const int count = LIBC(epoll_wait)(fd, events, room, 0);
    if (socket_rank.stage) socket_backlog_polled(!count);
    return count > 0 ? epoll_conclude(fd, events, count, room, 0) : count;
  }
  return epoll_await(fd, events, room, milliseconds * INT64_C(1000000), NULL, 0);
}

SOCKET_EXPORT int epoll_pwait(int fd, struct epoll_event *events, int room, int milliseconds, const sigset_t *mask) {
  return epoll_await(fd, events, room, milliseconds * INT64_C(1000000), mask, 0);
}

// A C library before 2.35 lacks it, as does a kernel before 5.11, so its callers expect ENOSYS.
SOCKET_EXPORT int epoll_pwait2(int fd, struct epoll_event *events, int room, const struct timespec *timeout, const sigset_t *mask) {
  if (!LIBC(epoll_pwait2)) return socket_fail(ENOSYS);
  if (timeout && !socket_timeout_is_valid(*timeout)) return socket_fail(EINVAL);
  return epoll_await(fd, events, room, timeout ? socket_nanoseconds(*timeout) : -1, mask, 1);
}
