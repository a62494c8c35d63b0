// The hooks on the calls that read and write.
#include "libc.h"

#include <limits.h>
#include <stdarg.h>

#include "job.h"
#include "stream.h"
#include "table.h"

enum direction { READING, WRITING };

// It means that the C library should make the call.
enum { NOT_OURS = -2 };

static ssize_t io_transfer(enum direction d, int fd, const struct iovec *buffers, size_t count, int flags) {
  struct socket_connection *c = socket_table_hold(fd);
  ssize_t result = NOT_OURS;
  if (c && c->object.kind == SOCKET_CONNECTION && buffers && count <= IOV_MAX && (d == WRITING || !(flags & (MSG_OOB | MSG_ERRQUEUE)))) {
    const struct socket_cursor cursor = socket_cursor_of(buffers, count);
    // Urgent data would take a byte out of a record.
    if (flags & MSG_OOB && socket_connection_is_altered(c)) result = socket_fail(EOPNOTSUPP);
    else if (cursor.left && cursor.left <= SSIZE_MAX) result = (d == READING ? socket_stream_read : socket_stream_write)(c, fd, cursor, flags);
    // The socket was closed by a way that has no hook, and its number now belongs to a file.
    if (result == -1 && errno == ENOTSOCK) {
      socket_job_forget(fd, 0);
      result = NOT_OURS;
    }
  }
  socket_object_release(c);
  return result;
}

static inline ssize_t io_try_many(enum direction d, int fd, const struct iovec *buffers, size_t count, int flags) {
  return __builtin_expect(socket_table_peek(fd) != NULL, 0) ? io_transfer(d, fd, buffers, count, flags) : NOT_OURS;
}

static inline ssize_t io_try(enum direction d, int fd, const void *bytes, size_t length, int flags) {
  return io_try_many(d, fd, &(struct iovec){(void *)bytes, length}, 1, flags);
}

SOCKET_EXPORT ssize_t read(int fd, void *bytes, size_t length) {
  const ssize_t got = io_try(READING, fd, bytes, length, 0);
  return got != NOT_OURS ? got : LIBC(read)(fd, bytes, length);
}

SOCKET_EXPORT ssize_t readv(int fd, const struct iovec *buffers, int count) {
  const ssize_t got = io_try_many(READING, fd, buffers, count, 0);
  return got != NOT_OURS ? got : LIBC(readv)(fd, buffers, count);
}

SOCKET_EXPORT ssize_t recv(int fd, void *bytes, size_t length, int flags) {
  const ssize_t got = io_try(READING, fd, bytes, length, flags);
  return got != NOT_OURS ? got : LIBC(recv)(fd, bytes, length, flags);
}

// TCP gives no address, here or in recvmsg.
SOCKET_EXPORT ssize_t recvfrom(int fd, void *bytes, size_t length, int flags, struct sockaddr *from, socklen_t *from_length) {
  const ssize_t got = io_try(READING, fd, bytes, length, flags);
  if (got >= 0 && from && from_length) *from_length = 0;
  return got != NOT_OURS ? got : LIBC(recvfrom)(fd, bytes, length, flags, from, from_length);
}

SOCKET_EXPORT ssize_t recvmsg(int fd, struct msghdr *m, int flags) {
  const ssize_t got = socket_table_peek(fd) && m ? io_transfer(READING, fd, m->msg_iov, m->msg_iovlen, flags) : NOT_OURS;
  if (got >= 0) m->msg_namelen = m->msg_controllen = m->msg_flags = 0;
  return got != NOT_OURS ? got : LIBC(recvmsg)(fd, m, flags);
}

SOCKET_EXPORT ssize_t write(int fd, const void *bytes, size_t length) {
  const ssize_t sent = io_try(WRITING, fd, bytes, length, 0);
  return sent != NOT_OURS ? sent : LIBC(write)(fd, bytes, length);
}

SOCKET_EXPORT ssize_t writev(int fd, const struct iovec *buffers, int count) {
  const ssize_t sent = io_try_many(WRITING, fd, buffers, count, 0);
  return sent != NOT_OURS ? sent : LIBC(writev)(fd, buffers, count);
}

SOCKET_EXPORT ssize_t send(int fd, const void *bytes, size_t length, int flags) {
  const ssize_t sent = io_try(WRITING, fd, bytes, length, flags);
  return sent != NOT_OURS ? sent : LIBC(send)(fd, bytes, length, flags);
}

SOCKET_EXPORT ssize_t sendto(int fd, const void *bytes, size_t length, int flags, const struct sockaddr *to, socklen_t to_length) {
  const ssize_t sent = io_try(WRITING, fd, bytes, length, flags);
  return sent != NOT_OURS ? sent : LIBC(sendto)(fd, bytes, length, flags, to, to_length);
}

SOCKET_EXPORT ssize_t sendmsg(int fd, const struct msghdr *m, int flags) {
  const ssize_t sent = socket_table_peek(fd) && m ? io_transfer(WRITING, fd, m->msg_iov, m->msg_iovlen, flags) : NOT_OURS;
  return sent != NOT_OURS ? sent : LIBC(sendmsg)(fd, m, flags);
}

// Code that was compiled with _FORTIFY_SOURCE calls these.

__attribute__((noreturn)) void __chk_fail(void);

SOCKET_EXPORT ssize_t __read_chk(int fd, void *bytes, size_t length, size_t room) {
  return length > room ? __chk_fail(), -1 : read(fd, bytes, length);
}

SOCKET_EXPORT ssize_t __recv_chk(int fd, void *bytes, size_t length, size_t room, int flags) {
  return length > room ? __chk_fail(), -1 : recv(fd, bytes, length, flags);
}

SOCKET_EXPORT ssize_t __recvfrom_chk(int fd, void *bytes, size_t length, size_t room, int flags, struct sockaddr *from, socklen_t *from_length) {
  return length > room ? __chk_fail(), -1 : recvfrom(fd, bytes, length, flags, from, from_length);
}

// No transport uses the calls below on a connection. They would go round the records, so they fail as they may on any socket.

static int io_is_altered(int fd) {
  struct socket_connection *c = socket_table_hold(fd);
  const int altered = c && socket_connection_is_altered(c);
  socket_object_release(c);
  return altered;
}

SOCKET_EXPORT int recvmmsg(int fd, struct mmsghdr *messages, unsigned count, int flags, struct timespec *timeout) {
  return io_is_altered(fd) ? socket_fail(ENOSYS) : LIBC(recvmmsg)(fd, messages, count, flags, timeout);
}

SOCKET_EXPORT int sendmmsg(int fd, struct mmsghdr *messages, unsigned count, int flags) {
  return io_is_altered(fd) ? socket_fail(ENOSYS) : LIBC(sendmmsg)(fd, messages, count, flags);
}

SOCKET_EXPORT ssize_t sendfile(int to, int from, off_t *offset, size_t length) {
  return io_is_altered(to) || io_is_altered(from) ? socket_fail(EINVAL) : LIBC(sendfile)(to, from, offset, length);
}

SOCKET_EXPORT __typeof__(sendfile) sendfile64 __attribute__((alias("sendfile")));

SOCKET_EXPORT ssize_t splice(int from, off64_t *from_offset, int to, off64_t *to_offset, size_t length, unsigned flags) {
  return io_is_altered(to) || io_is_altered(from) ? socket_fail(EINVAL) : LIBC(splice)(from, from_offset, to, to_offset, length, flags);
}

SOCKET_EXPORT int ioctl(int fd, unsigned long request, ...) {
  va_list rest;
  va_start(rest, request);
  void *argument = va_arg(rest, void *);
  va_end(rest);
  const int result = LIBC(ioctl)(fd, request, argument);
  struct socket_connection *c = !result && request == FIONREAD ? socket_table_hold(fd) : NULL;
  const int available = c && socket_connection_is_altered(c) ? socket_stream_available(c, fd) : -1;
  if (available >= 0) *(int *)argument = available;
  socket_object_release(c);
  return result;
}
