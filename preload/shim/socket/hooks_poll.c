// The hooks on poll and select. A connection is reported as readable exactly when a read would not wait.
#include "libc.h"

#include <stdlib.h>

#include "backlog.h"
#include "mirror.h"
#include "ready.h"
#include "stream.h"
#include "table.h"

// Another thread's read may leave data in a connection's queue, of which the kernel knows nothing.
// So a thread that sleeps on a connection looks again this often.
#define POLL_SLICE_NS INT64_C(10000000)

enum { POLL_READABLE = POLLIN | POLLRDNORM };

static const struct socket_connection *poll_peek(const struct pollfd *p) {
  const struct socket_connection *c = p->events & POLL_READABLE ? socket_table_peek(p->fd) : NULL;
  return c && socket_connection_is_altered(c) ? c : NULL;
}

// The longest that the kernel may wait.
static int64_t poll_longest_sleep(const struct pollfd *list, nfds_t count, int64_t left) {
  for (nfds_t i = 0; i < count && left && list; i++) {
    const struct socket_connection *c = poll_peek(&list[i]);
    if (c) left = c->holds_data ? 0 : left < POLL_SLICE_NS ? left : POLL_SLICE_NS;
  }
  return left;
}

// Turns the kernel's events into the caller's, and gives the number of descriptors that have any.
static int poll_translate(struct pollfd *list, nfds_t count) {
  const int any_holds = socket_ready_count;
  int ready = 0;
  for (struct pollfd *p = list; p < list + count; ready += p++->revents != 0) {
    const struct socket_connection *seen = any_holds || p->revents ? poll_peek(p) : NULL;
    struct socket_connection *c = seen && (seen->holds_data || p->revents & POLL_READABLE) ? socket_table_hold(p->fd) : NULL;
    if (c && c->holds_data) p->revents |= p->events & POLL_READABLE;
    else if (c && p->revents & POLL_READABLE && !socket_stream_confirm(c, p->fd)) p->revents &= ~POLL_READABLE;
    socket_object_release(c);
  }
  return ready;
}

static int poll_ask_kernel(struct pollfd *list, nfds_t count, int64_t timeout, const sigset_t *mask) {
  if (!mask && !timeout && socket_rank.stage >= SOCKET_LISTENING) return socket_mirror_poll(list, count);
  if (!mask && (timeout == 0 || timeout == INT64_MAX)) return LIBC(poll)(list, count, timeout ? -1 : 0);
  return LIBC(ppoll)(list, count, timeout == INT64_MAX ? NULL : &(struct timespec){timeout / 1000000000, timeout % 1000000000}, mask);
}

static inline int poll_await(struct pollfd *list, nfds_t count, int64_t timeout, const sigset_t *mask) {
  const int64_t deadline = socket_deadline(timeout);
  for (int64_t left = timeout < 0 ? INT64_MAX : timeout;;) {
    const int64_t sleep = left && socket_rank.stage >= SOCKET_LISTENING ? poll_longest_sleep(list, count, left) : left;
    int ready = poll_ask_kernel(list, count, sleep, mask);
    if (!timeout) socket_backlog_polled(!ready);
    if (ready < 0 || socket_rank.stage < SOCKET_LISTENING) return ready;
    if (count && (ready || socket_ready_count)) ready = poll_translate(list, count);
    if (ready || !(left = socket_time_left(deadline))) return ready;
  }
}

SOCKET_EXPORT int poll(struct pollfd *list, nfds_t count, int milliseconds) {
  return socket_rank.stage ? poll_await(list, count, milliseconds * INT64_C(1000000), NULL) : LIBC(poll)(list, count, milliseconds);
}

SOCKET_EXPORT int ppoll(struct pollfd *list, nfds_t count, const struct timespec *timeout, const sigset_t *mask) {
  if (!socket_rank.stage || (timeout && !socket_timeout_is_valid(*timeout))) return LIBC(ppoll)(list, count, timeout, mask);
  return poll_await(list, count, timeout ? socket_nanoseconds(*timeout) : -1, mask);
}

__attribute__((noreturn)) void __chk_fail(void);

SOCKET_EXPORT int __poll_chk(struct pollfd *list, nfds_t count, int milliseconds, size_t room) {
  return room / sizeof *list < count ? __chk_fail(), -1 : poll(list, count, milliseconds);
}

SOCKET_EXPORT int __ppoll_chk(struct pollfd *list, nfds_t count, const struct timespec *timeout, const sigset_t *mask, size_t room) {
  return room / sizeof *list < count ? __chk_fail(), -1 : ppoll(list, count, timeout, mask);
}

// select becomes poll if it waits to read a connection. Its sets may be longer than an fd_set.

enum { SELECT_SETS = 3, SELECT_WORD_BITS = 8 * sizeof(long) };

static const short select_asked[SELECT_SETS] = {POLLIN, POLLOUT, POLLPRI};
static const short select_answered[SELECT_SETS] = {POLLIN | POLLHUP | POLLERR, POLLOUT | POLLERR, POLLPRI};

static unsigned long *select_word(fd_set *set, int fd) { return (unsigned long *)set + fd / SELECT_WORD_BITS; }
static unsigned long select_bit(int fd) { return 1UL << fd % SELECT_WORD_BITS; }

static int select_reads_connection(int end, fd_set *reading) {
  for (int fd = 0; reading && socket_rank.stage && fd < end; fd++) {
    const struct socket_connection *c = socket_table_peek(fd);
    if (c && c->object.kind == SOCKET_CONNECTION && *select_word(reading, fd) & select_bit(fd)) return 1;
  }
  return 0;
}

static int select_answer(const struct pollfd *list, int count, fd_set *sets[SELECT_SETS]) {
  int ready = 0;
  for (const struct pollfd *p = list; p < list + count; p++)
    if (p->revents & POLLNVAL) return socket_fail(EBADF);
  for (const struct pollfd *p = list; p < list + count; p++)
    for (int s = 0; s < SELECT_SETS; s++) {
      if (p->events & select_asked[s] && p->revents & select_answered[s]) ready++;
      else if (sets[s]) *select_word(sets[s], p->fd) &= ~select_bit(p->fd);
    }
  return ready;
}

static int select_by_poll(int end, fd_set *sets[SELECT_SETS], int64_t timeout, const sigset_t *mask) {
  struct pollfd *list = malloc(end * sizeof *list);
  int count = 0;
  if (!list) return socket_fail(ENOMEM);
  for (int fd = 0; fd < end; fd++) {
    list[count] = (struct pollfd){.fd = fd};
    for (int s = 0; s < SELECT_SETS; s++) list[count].events |= sets[s] && *select_word(sets[s], fd) & select_bit(fd) ? select_asked[s] : 0;
    count += list[count].events != 0;
  }
  const int ready = poll_await(list, count, timeout, mask) < 0 ? -1 : select_answer(list, count, sets), error = errno;
  free(list);
  errno = error;
  return ready;
}

SOCKET_EXPORT int select(int end, fd_set *reading, fd_set *writing, fd_set *urgent, struct timeval *timeout) {
  if (!select_reads_connection(end, reading) || (timeout && (timeout->tv_sec < 0 || timeout->tv_usec < 0))) return LIBC(select)(end, reading, writing, urgent, timeout);
  const int64_t wait = timeout ? socket_nanoseconds((struct timespec){timeout->tv_sec, timeout->tv_usec * 1000}) : -1, deadline = socket_deadline(wait);
  const int ready = select_by_poll(end, (fd_set *[]){reading, writing, urgent}, wait, NULL);
  const int64_t left = socket_time_left(deadline);
  if (wait > 0) *timeout = (struct timeval){left / 1000000000, left % 1000000000 / 1000};
  return ready;
}

SOCKET_EXPORT int pselect(int end, fd_set *reading, fd_set *writing, fd_set *urgent, const struct timespec *timeout, const sigset_t *mask) {
  if (!select_reads_connection(end, reading) || (timeout && !socket_timeout_is_valid(*timeout))) return LIBC(pselect)(end, reading, writing, urgent, timeout, mask);
  return select_by_poll(end, (fd_set *[]){reading, writing, urgent}, timeout ? socket_nanoseconds(*timeout) : -1, mask);
}
