// The C library's own versions of the functions that the socket layer defines.
#pragma once

#undef _FORTIFY_SOURCE // Its inline wrappers have the names of our hooks.

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define SOCKET_EXPORT __attribute__((visibility("default")))

#define SOCKET_LIBC_FUNCTIONS(X)                                                                     \
  X(ssize_t, read, int, void *, size_t)                                                              \
  X(ssize_t, readv, int, const struct iovec *, int)                                                  \
  X(ssize_t, recv, int, void *, size_t, int)                                                         \
  X(ssize_t, recvfrom, int, void *, size_t, int, struct sockaddr *, socklen_t *)                     \
  X(ssize_t, recvmsg, int, struct msghdr *, int)                                                     \
  X(int, recvmmsg, int, struct mmsghdr *, unsigned, int, struct timespec *)                          \
  X(ssize_t, write, int, const void *, size_t)                                                       \
  X(ssize_t, writev, int, const struct iovec *, int)                                                 \
  X(ssize_t, send, int, const void *, size_t, int)                                                   \
  X(ssize_t, sendto, int, const void *, size_t, int, const struct sockaddr *, socklen_t)             \
  X(ssize_t, sendmsg, int, const struct msghdr *, int)                                               \
  X(int, sendmmsg, int, struct mmsghdr *, unsigned, int)                                             \
  X(ssize_t, sendfile, int, int, off_t *, size_t)                                                    \
  X(ssize_t, splice, int, off64_t *, int, off64_t *, size_t, unsigned)                               \
  X(int, ioctl, int, unsigned long, ...)                                                             \
  X(int, fcntl, int, int, ...)                                                                       \
  X(int, socket, int, int, int)                                                                      \
  X(int, socketpair, int, int, int, int *)                                                           \
  X(int, listen, int, int)                                                                           \
  X(int, accept, int, struct sockaddr *, socklen_t *)                                                \
  X(int, accept4, int, struct sockaddr *, socklen_t *, int)                                          \
  X(int, connect, int, const struct sockaddr *, socklen_t)                                           \
  X(int, shutdown, int, int)                                                                         \
  X(int, close, int)                                                                                 \
  X(int, dup, int)                                                                                   \
  X(int, dup2, int, int)                                                                             \
  X(int, dup3, int, int, int)                                                                        \
  X(int, poll, struct pollfd *, nfds_t, int)                                                         \
  X(int, ppoll, struct pollfd *, nfds_t, const struct timespec *, const sigset_t *)                  \
  X(int, select, int, fd_set *, fd_set *, fd_set *, struct timeval *)                                \
  X(int, pselect, int, fd_set *, fd_set *, fd_set *, const struct timespec *, const sigset_t *)      \
  X(int, epoll_ctl, int, int, int, struct epoll_event *)                                             \
  X(int, epoll_wait, int, struct epoll_event *, int, int)                                            \
  X(int, epoll_pwait, int, struct epoll_event *, int, int, const sigset_t *)                         \
  X(int, epoll_pwait2, int, struct epoll_event *, int, const struct timespec *, const sigset_t *)

#pragma GCC visibility push(hidden)

extern struct socket_libc {
#define SOCKET_FIELD(result, name, ...) result (*name)(__VA_ARGS__);
  SOCKET_LIBC_FUNCTIONS(SOCKET_FIELD)
#undef SOCKET_FIELD
} socket_libc;

void socket_libc_find(void);

// Ends the process with a message. MPI cannot be called from inside its transport, so the launcher ends the job.
__attribute__((noreturn, format(printf, 1, 2))) void socket_fatal(const char *format, ...);

#pragma GCC visibility pop

// The next definition of a function after ours. Another library's constructor may need it before ours has run.
#define LIBC(name) (__builtin_expect(!socket_libc.name, 0) ? socket_libc_find() : (void)0, socket_libc.name)

static inline int socket_fail(int error) { return errno = error, -1; }

static inline size_t socket_min(size_t a, size_t b) { return a < b ? a : b; }

// Deadlines are nanoseconds on the monotonic clock. A negative timeout, like INT64_MAX, is for ever.

static inline int socket_timeout_is_valid(struct timespec t) { return t.tv_sec >= 0 && t.tv_nsec >= 0 && t.tv_nsec < 1000000000; }

static inline int64_t socket_nanoseconds(struct timespec t) {
  return t.tv_sec > INT32_MAX ? -1 : t.tv_sec * 1000000000 + t.tv_nsec;
}

static inline int64_t socket_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return socket_nanoseconds(now);
}

static inline int64_t socket_deadline(int64_t timeout) { return timeout < 0 ? INT64_MAX : timeout ? socket_now() + timeout : 0; }

static inline int64_t socket_time_left(int64_t deadline) {
  if (deadline == 0 || deadline == INT64_MAX) return deadline;
  const int64_t left = deadline - socket_now();
  return left > 0 ? left : 0;
}
