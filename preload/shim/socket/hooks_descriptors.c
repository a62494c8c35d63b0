// The hooks on the calls that make, copy and close descriptors.
#include "libc.h"

#include <stdarg.h>

#include "job.h"
#include "mirror.h"
#include "stream.h"
#include "table.h"
#include "tcp.h"

// The kernel has given out this number, so what the table has for it was closed by a way that has no hook.
static void descriptor_renew(int fd) {
  socket_mirror_forget(fd);
  if (socket_table_peek(fd)) socket_job_forget(fd, 0);
}

static int descriptor_is_tcp(int domain, int type) {
  return (domain == AF_INET || domain == AF_INET6) && (type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)) == SOCK_STREAM;
}

// A socket is followed from its making, since it may be copied or put in an epoll set before it is connected.
SOCKET_EXPORT int socket(int domain, int type, int protocol) {
  const int fd = LIBC(socket)(domain, type, protocol), error = errno;
  descriptor_renew(fd);
  if (socket_rank.stage && descriptor_is_tcp(domain, type) && socket_job_is_own_process()) socket_object_release(socket_table_add(fd, SOCKET_UNCONNECTED));
  errno = error;
  return fd;
}

SOCKET_EXPORT int socketpair(int domain, int type, int protocol, int ends[2]) {
  const int result = LIBC(socketpair)(domain, type, protocol, ends);
  if (!result) {
    descriptor_renew(ends[0]);
    descriptor_renew(ends[1]);
  }
  return result;
}

SOCKET_EXPORT int listen(int fd, int backlog) {
  const int result = LIBC(listen)(fd, backlog);
  struct socket_connection *c = result ? NULL : socket_table_hold(fd);
  if (c && c->object.kind == SOCKET_UNCONNECTED) {
    if (socket_initializing) c->object.kind = SOCKET_LISTENER;
    else socket_job_forget_object(c);
  }
  socket_object_release(c);
  return result;
}

// The other end may send an offer, so a connection that cannot be followed is refused, as the kernel
// refuses one for which it lacks memory. Skein is not yet listening where the table is closed.
static int descriptor_accepted(int listener, int fd) {
  const struct socket_connection *l = socket_table_peek(listener);
  descriptor_renew(fd);
  if (fd < 0 || !l || l->object.kind != SOCKET_LISTENER) return fd;
  struct sockaddr_storage from = {0};
  const int error = errno;
  struct socket_connection *c = socket_table_add(fd, SOCKET_UNCONNECTED);
  if (!c) return socket_rank.stage ? LIBC(close)(fd), socket_fail(ENOMEM) : fd;
  getpeername(fd, (void *)&from, &(socklen_t){sizeof from});
  socket_endpoint_of(&c->other_end, (void *)&from);
  c->other_end.port = 0;
  c->accepted = 1;
  c->object.kind = SOCKET_CONNECTION;
  socket_job_place(c);
  socket_object_release(c);
  errno = error;
  return fd;
}

SOCKET_EXPORT int accept(int listener, struct sockaddr *from, socklen_t *length) {
  return descriptor_accepted(listener, LIBC(accept)(listener, from, length));
}

SOCKET_EXPORT int accept4(int listener, struct sockaddr *from, socklen_t *length, int flags) {
  return descriptor_accepted(listener, LIBC(accept4)(listener, from, length, flags));
}

SOCKET_EXPORT int connect(int fd, const struct sockaddr *to, socklen_t length) {
  const int result = LIBC(connect)(fd, to, length), error = errno;
  struct socket_connection *c = !result || error == EINPROGRESS || error == EINTR ? socket_table_hold(fd) : NULL;
  if (c && c->object.kind == SOCKET_UNCONNECTED && socket_endpoint_of(&c->other_end, to)) {
    c->object.kind = SOCKET_CONNECTION;
    socket_job_place(c);
  }
  socket_object_release(c);
  errno = error;
  return result;
}

SOCKET_EXPORT int shutdown(int fd, int how) {
  struct socket_connection *c = how != SHUT_RD ? socket_table_hold(fd) : NULL;
  if (c && socket_job_is_own_process()) socket_stream_finish(c, fd, how);
  socket_object_release(c);
  return LIBC(shutdown)(fd, how);
}

SOCKET_EXPORT int close(int fd) {
  socket_mirror_forget(fd);
  if (socket_table_peek(fd)) socket_job_forget(fd, 1);
  return LIBC(close)(fd);
}

static int descriptor_copied(int fd, int copy) {
  if (copy < 0 || copy == fd) return copy;
  descriptor_renew(copy);
  struct socket_connection *c = socket_table_hold(fd);
  const int followed = !c || !socket_job_is_own_process() || socket_table_share(copy, c);
  socket_object_release(c);
  return followed ? copy : (LIBC(close)(copy), socket_fail(EMFILE));
}

// Comes before a copy of fd takes the place of another descriptor.
static void descriptor_replace(int fd, int replaced) {
  if (socket_table_peek(replaced) && fd != replaced && LIBC(fcntl)(fd, F_GETFD) >= 0) socket_job_forget(replaced, 1);
}

SOCKET_EXPORT int dup(int fd) { return descriptor_copied(fd, LIBC(dup)(fd)); }

SOCKET_EXPORT int dup2(int fd, int copy) { return descriptor_replace(fd, copy), descriptor_copied(fd, LIBC(dup2)(fd, copy)); }

SOCKET_EXPORT int dup3(int fd, int copy, int flags) { return descriptor_replace(fd, copy), descriptor_copied(fd, LIBC(dup3)(fd, copy, flags)); }

SOCKET_EXPORT int fcntl(int fd, int command, ...) {
  va_list rest;
  va_start(rest, command);
  const int result = LIBC(fcntl)(fd, command, va_arg(rest, void *));
  va_end(rest);
  return command == F_DUPFD || command == F_DUPFD_CLOEXEC ? descriptor_copied(fd, result) : result;
}

SOCKET_EXPORT __typeof__(fcntl) fcntl64 __attribute__((alias("fcntl")));
