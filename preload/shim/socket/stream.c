#include "stream.h"

#include <linux/sockios.h>

#include "codec.h"
#include "reader.h"
#include "ready.h"
#include "table.h"
#include "writer.h"

// A connection that is being closed waits this long for its peer to read anything more.
#define STREAM_LINGER_NS INT64_C(2000000000)

// A rank that only sends never reads the acks that its history needs, so it looks for them after this many frames.
enum { STREAM_FRAMES_BETWEEN_LOOKS = 2 };

int socket_stream_lock(pthread_mutex_t *lock) {
  struct timespec deadline;
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec++;
  return !pthread_mutex_timedlock(lock, &deadline);
}

void socket_stream_flush(struct socket_connection *c) {
  if (pthread_mutex_trylock(&c->out.lock)) return;
  if (c->object.descriptors) socket_writer_flush(c, c->object.fd);
  pthread_mutex_unlock(&c->out.lock);
}

static void stream_send_due(struct socket_connection *c) {
  if (socket_writer_owes(c)) socket_stream_flush(c);
  for (int rank; socket_codec_due_count && (rank = socket_codec_next_due()) >= 0;) {
    struct socket_connection *route = socket_table_route_to(rank);
    if (route) {
      route->out.notices_due = 1;
      socket_stream_flush(route);
    }
    socket_object_release(route);
  }
}

static void stream_end_reading(struct socket_connection *c) {
  socket_ready_update(c);
  atomic_store_explicit(&c->mid_record, socket_buffer_used(&c->in.input) > 0, memory_order_relaxed);
  atomic_store_explicit(&c->out.unanswered, 0, memory_order_relaxed);
  pthread_mutex_unlock(&c->in.lock);
  stream_send_due(c);
}

ssize_t socket_stream_read(struct socket_connection *c, int fd, struct socket_cursor to, int flags) {
  pthread_mutex_lock(&c->in.lock);
  const ssize_t got = socket_reader_read(c, fd, to, flags);
  stream_end_reading(c);
  if (c->holds_data) socket_ready_ring(c);
  return got;
}

static void stream_absorb(struct socket_connection *c, int fd) {
  const int error = errno;
  if (pthread_mutex_trylock(&c->in.lock)) return;
  socket_reader_absorb(c, fd);
  c->out.unanswered = 0;
  pthread_mutex_unlock(&c->in.lock);
  errno = error;
}

ssize_t socket_stream_write(struct socket_connection *c, int fd, struct socket_cursor from, int flags) {
  const int awaits_answer = c->in.awaited == SOCKET_ANSWER && !c->out.owed && from.left >= socket_rank.terms.least_bytes;
  if (c->out.unanswered >= STREAM_FRAMES_BETWEEN_LOOKS || awaits_answer) stream_absorb(c, fd);
  pthread_mutex_lock(&c->out.lock);
  const ssize_t sent = socket_writer_write(c, fd, from, flags);
  pthread_mutex_unlock(&c->out.lock);
  stream_send_due(c);
  return sent;
}

// If another thread is reading, it might have taken the data in any case.
int socket_stream_confirm(struct socket_connection *c, int fd) {
  if (c->holds_data || (!c->has_frames && !c->in.awaited && !c->mid_record) || pthread_mutex_trylock(&c->in.lock)) return 1;
  const int error = errno, readable = socket_reader_confirm(c, fd);
  stream_end_reading(c);
  errno = error;
  return readable;
}

int socket_stream_available(struct socket_connection *c, int fd) {
  if (pthread_mutex_trylock(&c->in.lock)) return 0;
  const int bytes = socket_reader_available(c, fd);
  stream_end_reading(c);
  if (c->holds_data) socket_ready_ring(c);
  return bytes;
}

// The bytes that closing now could lose, although the caller was told that they were written. A
// greeting or a notice that reaches a closed socket resets it, and the kernel then drops what it has not sent.
static size_t stream_bytes_at_risk(struct socket_connection *c, int fd, int how) {
  int in_kernel = 0;
  if (how != SHUT_WR && !socket_rank.stopped && (c->has_frames || c->in.awaited > SOCKET_OFFER)) LIBC(ioctl)(fd, SIOCOUTQNSD, &in_kernel);
  return in_kernel + (c->out.raw_left == 1 ? socket_buffer_used(&c->out.unsent) : 0);
}

void socket_stream_finish(struct socket_connection *c, int fd, int how) {
  const int error = errno;
  if (!socket_connection_is_altered(c) || !socket_stream_lock(&c->out.lock)) return;
  c->out.finished = 1;
  int64_t deadline = 0;
  for (size_t at_risk, before = SIZE_MAX;; before = at_risk) {
    socket_writer_flush(c, fd);
    if (how != SHUT_WR) stream_absorb(c, fd);
    if ((at_risk = stream_bytes_at_risk(c, fd, how)) != before) deadline = socket_deadline(STREAM_LINGER_NS);
    // With no events asked for, poll sleeps unless the connection has failed.
    if (!at_risk || !socket_time_left(deadline) || LIBC(poll)(&(struct pollfd){.fd = fd}, 1, 1) > 0) break;
  }
  pthread_mutex_unlock(&c->out.lock);
  errno = error;
}
