#include "writer.h"

#include <stdlib.h>
#include <string.h>

#include "backlog.h"
#include "codec.h"
#include "greeting.h"
#include "memory.h"
#include "table.h"

#ifndef MSG_ZEROCOPY
#define MSG_ZEROCOPY 0x4000000
#endif

enum {
  // Transports put their headers in short buffers before the data.
  WRITER_SHORT_BUFFER = 128,
  // Others put them in the data's own buffer, so a write's first WRITER_LEAST_HEADER bytes always count as a header.
  // That changes with every message, while the array may repeat exactly, and is cut alike however it is laid out.
  WRITER_LEAST_HEADER = 40,
  // After WRITER_LONG_STREAK short writes in a row, a raw record also covers WRITER_PROMISED bytes of later
  // writes, which then need no header. The streak is long because a long write loses its start to such a record.
  WRITER_LONG_STREAK = 1024,
  WRITER_PROMISED = 4096,
  // A row that goes raw asks the codec again as soon as the rank has waited this long for it.
  WRITER_PATIENT_NS = 250000,
};

// The codec reads a copy, since the caller's buffer may be invalid, or may change while a one-sided call reads it.
static uint8_t *writer_staging;
static pthread_mutex_t writer_staging_lock = PTHREAD_MUTEX_INITIALIZER;

int socket_writer_prepare(void) { return (writer_staging = malloc(socket_piece_room(SOCKET_LONGEST_PIECE))) != NULL; }

static ssize_t writer_send(struct socket_connection *c, int fd, struct socket_vectors *v, int flags) {
  const struct iovec *first = v->list;
  const ssize_t sent = v->count == 1 ? LIBC(send)(fd, first->iov_base, first->iov_len, flags)
                                     : LIBC(sendmsg)(fd, &(struct msghdr){.msg_iov = v->list, .msg_iovlen = v->count}, flags);
  if (sent > 0) socket_count(&c->out.wire, sent);
  return sent;
}

static void writer_queue_record(struct socket_writer *w, enum socket_record_kind kind, uint8_t first, size_t body) {
  const uint32_t header = SOCKET_HEADER(kind, body);
  w->unsent.bytes[0] = first;
  memcpy(w->unsent.bytes + 1, &header, sizeof header);
  w->unsent.start = 0;
  w->unsent.end = SOCKET_HEAD_BYTES + body;
}

// How the start of a write divides into the transport's headers and an array.
struct writer_layout {
  size_t header, array;
};

static struct writer_layout writer_find_array(struct socket_cursor from, int mid_array) {
  size_t header = 0, run;
  while ((run = socket_cursor_run(&from).iov_len) < WRITER_SHORT_BUFFER && run < from.left && header + run <= SOCKET_MOST_HEADER) {
    header += run;
    socket_cursor_advance(&from, run);
  }
  const size_t array = run >= socket_rank.terms.least_bytes ? run : from.left;
  const size_t inline_header = header < WRITER_LEAST_HEADER && !mid_array ? socket_min(WRITER_LEAST_HEADER - header, array) : 0;
  return (struct writer_layout){header + inline_header, array - inline_header};
}

static int writer_may_compress(const struct socket_connection *c, size_t bytes) {
  return bytes >= socket_rank.terms.least_bytes && !c->out.finished && !socket_rank.paused && !socket_rank.stopped;
}

// The peer may answer a frame with notices. Whatever has come from it before then is data.
static void writer_expect_notices(struct socket_connection *c, int fd) {
  uint64_t never = SOCKET_ENDLESS;
  const uint64_t read = c->in.wire;
  int unread = 0;
  LIBC(ioctl)(fd, FIONREAD, &unread);
  atomic_compare_exchange_strong(&c->notices_from, &never, read + unread);
  c->has_frames = 1;
  socket_table_set_route(c, 0);
}

static struct socket_row *writer_row(struct socket_connection *c, size_t piece) {
  const int bits = 64 - __builtin_clzll(piece | 1 << (SOCKET_FIRST_ROW_BITS - 1));
  return &c->out.rows[socket_min(bits - SOCKET_FIRST_ROW_BITS, SOCKET_ROWS - 1)];
}

// Tries to queue a frame for the next piece, and gives the bytes that it holds. If it gives 0, it sets
// *raw to the bytes that should go raw instead.
static size_t writer_compress(struct socket_connection *c, int fd, struct socket_cursor from, size_t *raw) {
  struct socket_writer *w = &c->out;
  if (socket_codec_is_above()) {
    socket_backlog_watch(c, &socket_rank.engine_row, from.left);
    return 0;
  }
  const struct writer_layout l = writer_find_array(from, w->mid_array);
  if (l.array < WRITER_SHORT_BUFFER) return 0;
  // The cut depends only on what is left of the array, so a message is cut alike however its writes are divided.
  const size_t pieces = (l.array + c->piece - 1) / c->piece, piece = socket_min(((l.array + pieces - 1) / pieces + 63) & ~(size_t)63, l.array);
  struct socket_row *row = writer_row(c, l.header + piece);
  if (row->skips > 0 && row->idle_ns < WRITER_PATIENT_NS) {
    row->skips -= pieces;
    row->skipped += from.left;
    socket_backlog_watch(c, row, piece);
    return 0;
  }

  struct socket_coding coding = {
      .from = writer_staging, .from_bytes = l.header + piece, .header_bytes = l.header, .following_bytes = l.array - piece,
      .to = w->unsent.bytes + SOCKET_HEAD_BYTES, .to_bytes = w->unsent.room - SOCKET_HEAD_BYTES};
  socket_backlog_collect(row, &coding.waiting);
  pthread_mutex_lock(&writer_staging_lock);
  const int valid = socket_cursor_gather(from, writer_staging, coding.from_bytes) == coding.from_bytes;
  const uint8_t first = writer_staging[0];
  if (valid) socket_codec_call(socket_rank.terms.codec.encode, c, &coding);
  pthread_mutex_unlock(&writer_staging_lock);
  row->skips = coding.skips;
  socket_backlog_watch(c, row, piece);
  if (!valid || !coding.to_bytes) {
    *raw = coding.from_bytes;
    return 0;
  }

  if (!c->has_frames) writer_expect_notices(c, fd);
  writer_queue_record(w, SOCKET_FRAME, first, coding.to_bytes);
  w->raw_left = 1;
  w->unanswered++;
  socket_count(&w->framed, coding.from_bytes);
  socket_count(&w->frames, coding.to_bytes + SOCKET_FRAME_COST);
  return coding.from_bytes;
}

static int writer_may_retry(void) { return errno == EAGAIN || errno == EINTR || errno == ENOBUFS || errno == ENOMEM; }

// The result of one step of a write: the caller's bytes that it took, or -1, and whether the kernel took all that it was given.
struct writer_step {
  ssize_t taken;
  int whole;
};

// Sends the unsent bytes, and the data that is left of the current record.
static struct writer_step writer_continue_record(struct socket_connection *c, int fd, struct socket_cursor from, int flags) {
  struct socket_writer *w = &c->out;
  struct socket_vectors v;
  const size_t unsent = socket_buffer_used(&w->unsent);
  socket_vectors_clear(&v);
  if (unsent) socket_vectors_add(&v, w->unsent.bytes + w->unsent.start, unsent);
  if (unsent && flags & MSG_ZEROCOPY) flags &= ~MSG_ZEROCOPY; // The caller counts completions, and expects none for our bytes.
  else socket_vectors_take(&v, &from, w->raw_left);
  const ssize_t sent = writer_send(c, fd, &v, flags);
  if (sent < 0) return (struct writer_step){-1, 0};
  const size_t ours = socket_min(sent, unsent);
  w->unsent.start += ours;
  w->raw_left -= sent - ours;
  return (struct writer_step){sent - ours, (size_t)sent == v.bytes};
}

// Starts a record of up to most raw bytes, with no copy and in one system call. The kernel reads the
// buffers of a zero-copy write after it has returned, so that write ends the records, with a header that never changes.
static struct writer_step writer_start_raw(struct socket_connection *c, int fd, struct socket_cursor from, size_t most, int flags) {
  static const uint32_t unframed = SOCKET_HEADER(SOCKET_UNFRAMED, 0);
  struct socket_writer *w = &c->out;
  struct socket_vectors v;
  const size_t body = socket_min(most - 1, SOCKET_LONGEST_BODY), offered = from.left;
  const uint32_t raw = SOCKET_HEADER(SOCKET_RAW, body), *header = flags & MSG_ZEROCOPY ? &unframed : &raw;
  socket_vectors_clear(&v);
  socket_vectors_take(&v, &from, 1);
  socket_vectors_add(&v, header, sizeof *header);
  socket_vectors_take(&v, &from, body);
  const ssize_t sent = writer_send(c, fd, &v, flags);
  if (sent <= 0) return (struct writer_step){sent, 0};
  const size_t of_header = socket_min(sent - 1, sizeof *header), of_body = sent - 1 - of_header;
  if (of_header < sizeof *header) {
    memcpy(w->unsent.bytes, header, sizeof *header);
    w->unsent.start = of_header;
    w->unsent.end = sizeof *header;
  }
  w->raw_left = header == &raw ? body - of_body : SOCKET_ENDLESS;
  // The peer needs the whole header to hand the byte on, and a caller whose write is complete might never write again.
  w->byte_ahead = offered == 1 && of_header < sizeof *header && header == &raw;
  return (struct writer_step){w->byte_ahead ? 0 : 1 + of_body, (size_t)sent == v.bytes};
}

static struct writer_step writer_finish_header(struct socket_connection *c, int fd, int flags) {
  struct socket_writer *w = &c->out;
  if (socket_buffer_used(&w->unsent)) {
    const struct writer_step step = writer_continue_record(c, fd, (struct socket_cursor){0}, flags);
    if (!step.whole) return step;
  }
  w->byte_ahead = 0;
  return (struct writer_step){1, 1};
}

static struct writer_step writer_step(struct socket_connection *c, int fd, struct socket_cursor from, int flags) {
  if (c->out.byte_ahead) return writer_finish_header(c, fd, flags);
  if (c->out.raw_left || socket_buffer_used(&c->out.unsent)) return writer_continue_record(c, fd, from, flags);
  size_t raw = from.left + (from.left < socket_rank.terms.least_bytes && c->out.short_writes++ > WRITER_LONG_STREAK ? WRITER_PROMISED : 0);
  const size_t framed = writer_may_compress(c, from.left) ? writer_compress(c, fd, from, &raw) : 0;
  if (!framed) return writer_start_raw(c, fd, from, raw, flags);
  // The frame must be sent whatever happens, so it counts as taken unless the connection has failed.
  socket_cursor_advance(&from, framed - 1);
  const struct writer_step last = writer_continue_record(c, fd, from, flags);
  return last.taken < 0 && !writer_may_retry() ? last : (struct writer_step){framed - 1 + (last.taken > 0), last.whole};
}

ssize_t socket_writer_write(struct socket_connection *c, int fd, struct socket_cursor from, int flags) {
  struct socket_writer *w = &c->out;
  const size_t wanted = from.left;
  if (wanted >= socket_rank.terms.least_bytes) w->short_writes = 0;
  if (flags & MSG_ZEROCOPY && w->owed != SOCKET_ANSWER) w->finished = 1;
  if (w->owed) socket_writer_flush(c, fd);
  while (from.left) {
    const struct writer_step step = writer_step(c, fd, from, flags);
    if (step.taken < 0) break;
    if (step.taken) {
      socket_cursor_advance(&from, step.taken);
      w->mid_array = from.left != 0;
    }
    // Until it has taken a byte it goes on, so that an error is the kernel's own.
    if (from.left < wanted && (!step.whole || flags & MSG_ZEROCOPY)) break;
  }
  socket_count(&w->plain, wanted - from.left);
  socket_count(&w->writes, !from.left);
  return from.left < wanted ? (ssize_t)(wanted - from.left) : -1;
}

static void writer_queue_notices(struct socket_connection *c) {
  struct socket_writer *w = &c->out;
  if (w->finished || socket_rank.stopped || !c->has_frames) w->notices_due = 0;
  if (w->notices_due) w->short_writes = 0; // Notices can leave only between records.
  if (!w->notices_due || w->raw_left || socket_buffer_used(&w->unsent)) return;
  struct socket_coding coding = {.to = w->unsent.bytes + SOCKET_HEAD_BYTES, .to_bytes = SOCKET_LONGEST_NOTICES};
  w->notices_due = 0;
  socket_codec_call(socket_rank.terms.codec.write_notices, c, &coding);
  if (coding.to_bytes) writer_queue_record(w, SOCKET_NOTICES, 0, coding.to_bytes);
}

void socket_writer_flush(struct socket_connection *c, int fd) {
  struct socket_writer *w = &c->out;
  const int error = errno;
  if (w->owed) socket_greeting_queue(c, fd);
  writer_queue_notices(c);
  if (socket_buffer_used(&w->unsent)) {
    const int failed = writer_continue_record(c, fd, (struct socket_cursor){0}, MSG_DONTWAIT | MSG_NOSIGNAL).taken < 0;
    if (failed && !writer_may_retry() && errno != EPIPE) c->error = errno;
    if (socket_buffer_used(&w->unsent) && (!failed || writer_may_retry())) w->notices_due = 1; // That makes the next read try again.
  }
  errno = error;
}
