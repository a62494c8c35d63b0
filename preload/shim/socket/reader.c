#include "reader.h"

#include <string.h>

#include "codec.h"
#include "greeting.h"
#include "memory.h"
#include "table.h"

enum { READER_PEEK_BYTES = 4 << 10, READER_SHORT_READ = 256 };

// The flags that the kernel gets from a caller whose buffers it does not fill.
static int reader_waiting(int flags) { return flags & MSG_DONTWAIT; }

static ssize_t reader_receive(struct socket_connection *c, int fd, struct socket_vectors *v, int flags) {
  const struct iovec *first = v->list;
  const ssize_t got = v->count == 1 ? LIBC(recv)(fd, first->iov_base, first->iov_len, flags)
                                    : LIBC(recvmsg)(fd, &(struct msghdr){.msg_iov = v->list, .msg_iovlen = v->count}, flags);
  if (got > 0 && !(flags & MSG_PEEK)) socket_count(&c->in.wire, got);
  return got;
}

static ssize_t reader_receive_into(struct socket_connection *c, int fd, void *bytes, size_t room, int flags) {
  struct socket_vectors v;
  socket_vectors_clear(&v);
  socket_vectors_add(&v, bytes, room);
  return reader_receive(c, fd, &v, flags);
}

// Greetings

// Takes in the awaited greetings that are next, and peeks at the data before any other. It gives the
// length of that, or 0 if no greeting is awaited any more, or else -1 and what the kernel gave in *result.
static ssize_t reader_find_data(struct socket_connection *c, int fd, uint8_t seen[READER_PEEK_BYTES], int flags, ssize_t *result) {
  while (c->in.awaited) {
    if ((*result = reader_receive_into(c, fd, seen, READER_PEEK_BYTES, reader_waiting(flags) | MSG_PEEK)) <= 0) return -1;
    const size_t before = socket_greeting_find(c, seen, *result, *result == READER_PEEK_BYTES);
    if (before) return before;
    if (*result < SOCKET_GREETING_BYTES) socket_fatal("rank %d: the start of a compressed connection is cut short", socket_rank.terms.rank);
    reader_receive_into(c, fd, seen, SOCKET_GREETING_BYTES, MSG_DONTWAIT);
    socket_greeting_accept(c, seen);
    explicit_bzero(seen, SOCKET_GREETING_BYTES);
  }
  return 0;
}

// Records

static void reader_enqueue(struct socket_reader *r, const uint8_t *bytes, size_t length) {
  socket_buffer_make_room(&r->queue, length, 1);
  memcpy(r->queue.bytes + r->queue.end, bytes, length);
  r->queue.end += length;
}

// The piece's first and last bytes travel outside the frame. So it is decoded from one byte before
// the queue's end, for which the queue always keeps a byte in front.
static void reader_decode(struct socket_connection *c, const uint8_t *frame, size_t length) {
  struct socket_buffer *q = &c->in.queue;
  socket_buffer_make_room(q, socket_piece_room(c->own_piece), 1);
  struct socket_coding coding = {.from = frame, .from_bytes = length, .to = q->bytes + q->end - 1, .to_bytes = c->own_piece + SOCKET_MOST_HEADER};
  const uint8_t before = *coding.to;
  socket_codec_call(socket_rank.terms.codec.decode, c, &coding);
  *coding.to = before;
  q->end += coding.to_bytes - 2;
  c->in.raw_left = 1;
  c->notices_from = 0;
  c->has_frames = 1;
  socket_table_set_route(c, 1);
}

// Whether the next record is sure to start with a byte of data.
static int reader_expects_data(const struct socket_connection *c) { return c->in.wire - socket_buffer_used(&c->in.input) < c->notices_from; }

static int reader_is_sound(const struct socket_connection *c, uint32_t header) {
  const size_t length = socket_header_length(header);
  if (!socket_header_is_sound(header)) return 0;
  if (socket_header_kind(header) == SOCKET_NOTICES) return length <= SOCKET_LONGEST_NOTICES && !c->in.first_byte_taken;
  return socket_header_kind(header) != SOCKET_FRAME || SOCKET_HEAD_BYTES + length <= socket_piece_room(c->own_piece);
}

static void reader_take_first_byte(struct socket_reader *r) {
  if (!r->first_byte_taken) reader_enqueue(r, r->input.bytes + r->input.start, 1);
  r->first_byte_taken = 1;
}

// Parses the record at the start of the input. It gives 0, or the number of bytes that the input lacks for that.
static size_t reader_parse_record(struct socket_connection *c) {
  struct socket_reader *r = &c->in;
  const uint8_t *record = r->input.bytes + r->input.start;
  const size_t have = socket_buffer_used(&r->input);
  uint32_t header;
  if (reader_expects_data(c)) reader_take_first_byte(r); // The caller may have been told that there is data.
  if (have < SOCKET_HEAD_BYTES) return SOCKET_HEAD_BYTES - have;
  memcpy(&header, record + 1, sizeof header);
  if (!reader_is_sound(c, header)) socket_fatal("rank %d: compressed data from rank %d is damaged: a record's header is unsound", socket_rank.terms.rank, c->peer);
  const enum socket_record_kind kind = socket_header_kind(header);
  const size_t length = socket_header_length(header), body = kind == SOCKET_FRAME || kind == SOCKET_NOTICES ? length : 0;
  if (have < SOCKET_HEAD_BYTES + body) return SOCKET_HEAD_BYTES + body - have;

  if (kind != SOCKET_NOTICES) reader_take_first_byte(r);
  if (kind == SOCKET_FRAME) reader_decode(c, record + SOCKET_HEAD_BYTES, body);
  else if (kind == SOCKET_NOTICES)
    socket_codec_call(socket_rank.terms.codec.read_notices, c, &(struct socket_coding){.from = record + SOCKET_HEAD_BYTES, .from_bytes = body});
  else r->raw_left = kind == SOCKET_RAW ? length : SOCKET_ENDLESS;
  r->input.start += SOCKET_HEAD_BYTES + body;
  r->first_byte_taken = 0;
  return 0;
}

// Moves data from the input to the queue until that has wanted bytes, which is at most a piece. It gives
// the number of bytes that the input lacks for its next record, which may be 0.
static size_t reader_parse(struct socket_connection *c, size_t wanted) {
  struct socket_reader *r = &c->in;
  for (size_t have, lacking; (have = socket_buffer_used(&r->input));) {
    const size_t queued = socket_buffer_used(&r->queue), raw = socket_min(socket_min(have, r->raw_left), r->queue.room - 1 - queued);
    if (raw) {
      reader_enqueue(r, r->input.bytes + r->input.start, raw);
      r->input.start += raw;
      r->raw_left -= raw;
    } else if (queued >= wanted) break;
    else if ((lacking = reader_parse_record(c))) return lacking;
  }
  return 0;
}

// Reads until the queue has wanted bytes or the kernel has no more. It gives 1 if the queue has any,
// and otherwise what the kernel gave. It waits, if the socket does, only while the queue is empty.
static ssize_t reader_fill(struct socket_connection *c, int fd, size_t wanted, int flags) {
  struct socket_reader *r = &c->in;
  for (size_t lacking; lacking = reader_parse(c, wanted), socket_buffer_used(&r->queue) < wanted;) {
    const int has_data = socket_buffer_used(&r->queue) > 0;
    socket_buffer_make_room(&r->input, lacking + SOCKET_LOOKAHEAD, 0);
    const size_t room = socket_min(lacking + SOCKET_LOOKAHEAD, r->input.room - r->input.end);
    const ssize_t got = reader_receive_into(c, fd, r->input.bytes + r->input.end, room, has_data ? MSG_DONTWAIT : reader_waiting(flags));
    if (got < 0 && has_data && errno != EAGAIN) c->error = errno;
    if (got <= 0) return has_data ? 1 : got;
    r->input.end += got;
  }
  return 1;
}

// Hands on data from the queue. The kernel has just written the first checked bytes of the buffers.
static ssize_t reader_deliver(struct socket_connection *c, struct socket_cursor to, int flags, size_t checked) {
  struct socket_buffer *q = &c->in.queue;
  size_t length = socket_min(socket_buffer_used(q), to.left);
  if (flags & MSG_TRUNC) {
    // TCP discards such data.
  } else if (length <= checked) {
    socket_cursor_copy_in(to, q->bytes + q->start, length);
  } else if (!(length = socket_cursor_scatter(to, q->bytes + q->start, length))) {
    return socket_fail(EFAULT);
  }
  if (!(flags & MSG_PEEK)) q->start += length;
  return length;
}

// Reads straight into the caller's buffers, with the next header set aside, which is all that raw
// data needs. If anything else comes, that is moved to the input, and *spilled is how far it reached.
static ssize_t reader_read_directly(struct socket_connection *c, int fd, struct socket_cursor to, int flags, size_t *spilled) {
  struct socket_reader *r = &c->in;
  struct socket_vectors v;
  struct socket_cursor rest = to;
  uint32_t header;
  socket_vectors_clear(&v);
  const size_t raw = socket_vectors_take(&v, &rest, r->raw_left);
  if (raw == r->raw_left && socket_vectors_take(&v, &rest, 1)) {
    socket_vectors_add(&v, &header, sizeof header);
    socket_vectors_take(&v, &rest, r->input.room - SOCKET_HEAD_BYTES);
  }
  const ssize_t got = reader_receive(c, fd, &v, flags & ~MSG_WAITALL);
  if (got <= 0 || flags & MSG_PEEK) return got;
  if ((size_t)got <= raw) {
    r->raw_left -= got;
    return got;
  }

  const size_t of_header = socket_min(got - raw - 1, sizeof header), of_body = got - raw - 1 - of_header;
  if (of_header == sizeof header && socket_header_kind(header) == SOCKET_RAW && socket_header_is_sound(header) && socket_header_length(header) >= of_body) {
    r->raw_left = socket_header_length(header) - of_body;
    return got - sizeof header;
  }
  socket_cursor_advance(&to, raw);
  socket_cursor_copy_out(to, r->input.bytes, 1);
  memcpy(r->input.bytes + 1, &header, of_header);
  socket_cursor_advance(&to, 1);
  socket_cursor_copy_out(to, r->input.bytes + SOCKET_HEAD_BYTES, of_body);
  r->input.start = 0;
  r->input.end = got - raw;
  r->raw_left = 0;
  *spilled = 1 + of_body;
  return raw;
}

static int reader_is_empty(const struct socket_reader *r) { return !socket_buffer_used(&r->queue) && !socket_buffer_used(&r->input); }

// It is apart so that other reads do not pay for its buffer. It gives READER_GREETED if it took in the last greeting and no data.
enum { READER_GREETED = -2 };

__attribute__((noinline)) static ssize_t reader_read_before_greeting(struct socket_connection *c, int fd, struct socket_cursor to, int flags) {
  uint8_t seen[READER_PEEK_BYTES];
  ssize_t got = 0;
  size_t unused;
  const ssize_t before = reader_find_data(c, fd, seen, flags, &got);
  if (before <= 0) return before ? got : READER_GREETED;
  to.left = socket_min(to.left, before);
  if ((got = reader_read_directly(c, fd, to, flags, &unused)) > 0 && !(flags & MSG_PEEK)) socket_greeting_pass(c, seen, got);
  return got;
}

// One read that may be short. *more says that the kernel may well have more of the same write.
static ssize_t reader_step(struct socket_connection *c, int fd, struct socket_cursor to, int flags, int *more) {
  struct socket_reader *r = &c->in;
  ssize_t got = 0;
  size_t spilled = 0;
  if (r->awaited && (got = reader_read_before_greeting(c, fd, to, flags)) != READER_GREETED) return got;
  got = 0;
  // In a run of short writes the next one is most likely within this record, and the kernel is quicker without a list of buffers.
  if (reader_is_empty(r) && r->last_read < READER_SHORT_READ && r->raw_left >= READER_SHORT_READ && r->raw_left < to.left && !(flags & MSG_PEEK)) {
    to.left = r->raw_left;
    got = reader_read_directly(c, fd, to, flags, &spilled);
    *more = !r->raw_left;
    return got;
  }
  if (reader_is_empty(r) && (r->raw_left >= to.left || !(flags & (MSG_PEEK | MSG_TRUNC)))) {
    if (got = reader_read_directly(c, fd, to, flags, &spilled), !spilled) return got;
    socket_cursor_advance(&to, got);
  }
  const size_t wanted = socket_min(to.left, c->own_piece);
  reader_parse(c, wanted);
  const ssize_t filled = reader_fill(c, fd, flags & MSG_PEEK ? wanted : 1, got ? flags | MSG_DONTWAIT : flags);
  const ssize_t delivered = filled > 0 ? reader_deliver(c, to, flags, spilled) : filled;
  if (delivered < 0 && got && errno != EAGAIN && errno != EFAULT) c->error = errno;
  if (delivered <= 0) return got ? got : delivered;
  *more = !reader_is_empty(r) ? socket_buffer_used(&r->queue) || !reader_parse(c, 1) : r->raw_left > 0;
  return got + delivered;
}

ssize_t socket_reader_read(struct socket_connection *c, int fd, struct socket_cursor to, int flags) {
  const size_t wanted = to.left;
  const int error = errno;
  ssize_t got;
  for (int more = 0; (got = reader_step(c, fd, to, flags, &more)) > 0; more = 0) {
    socket_cursor_advance(&to, got);
    c->in.last_read = got;
    // Under edge-triggered epoll, a short read tells the caller that there is no more.
    if (!to.left || flags & MSG_PEEK || !(more || flags & MSG_WAITALL || c->edge_triggered)) break;
    if (!(flags & MSG_WAITALL)) flags |= MSG_DONTWAIT;
  }
  if (socket_buffer_used(&c->in.input)) reader_parse(c, 1); // Now there is data in the queue, or none to be had.
  if (to.left == wanted) return got == 0 && c->error ? socket_fail(atomic_exchange(&c->error, 0)) : got;
  if (got < 0 && errno != EAGAIN && errno != EINTR && errno != EFAULT) c->error = errno;
  errno = error;
  return wanted - to.left;
}

// Gives the number of data bytes before the awaited greeting, or 0 if none is awaited any more, or else what the kernel gave, less one.
__attribute__((noinline)) static ssize_t reader_look_before_greeting(struct socket_connection *c, int fd) {
  uint8_t seen[READER_PEEK_BYTES];
  ssize_t got = 0;
  const ssize_t before = reader_find_data(c, fd, seen, MSG_DONTWAIT, &got);
  return before < 0 ? got - 1 : before;
}

// Whether a result of -1 from the kernel means that a read would not wait. If so, that read gets the error.
static int reader_has_failed(struct socket_connection *c) {
  if (errno != EAGAIN) c->error = errno;
  return errno != EAGAIN;
}

int socket_reader_confirm(struct socket_connection *c, int fd) {
  struct socket_reader *r = &c->in;
  uint8_t next;
  if (r->awaited) {
    const ssize_t before = reader_look_before_greeting(c, fd);
    if (before) return before >= -1 || reader_has_failed(c);
    if (reader_receive_into(c, fd, &next, 1, MSG_DONTWAIT | MSG_PEEK) < 0) return reader_has_failed(c);
  }
  if (reader_is_empty(r) && (r->raw_left || reader_expects_data(c))) return 1;
  return reader_fill(c, fd, 1, MSG_DONTWAIT) >= 0 || reader_has_failed(c);
}

void socket_reader_absorb(struct socket_connection *c, int fd) {
  struct socket_reader *r = &c->in;
  if (r->awaited && reader_look_before_greeting(c, fd) < -1) reader_has_failed(c);
  while (c->has_frames && !r->awaited && !r->raw_left && !socket_buffer_used(&r->input)) {
    uint32_t header;
    const ssize_t got = reader_receive_into(c, fd, r->input.bytes, SOCKET_HEAD_BYTES + SOCKET_LONGEST_NOTICES, MSG_DONTWAIT | MSG_PEEK);
    if (got < 0) reader_has_failed(c);
    if (got < SOCKET_HEAD_BYTES) return;
    memcpy(&header, r->input.bytes + 1, sizeof header);
    const ssize_t length = SOCKET_HEAD_BYTES + socket_header_length(header);
    if (socket_header_kind(header) != SOCKET_NOTICES || got < length || reader_receive_into(c, fd, r->input.bytes, length, MSG_DONTWAIT) != length) return;
    r->input.start = 0;
    r->input.end = length;
    reader_parse_record(c);
  }
}

int socket_reader_available(struct socket_connection *c, int fd) {
  struct socket_reader *r = &c->in;
  int in_kernel;
  const ssize_t before = r->awaited ? reader_look_before_greeting(c, fd) : 0;
  if (before < -1) reader_has_failed(c);
  if (before) return before > 0 ? before : 0;
  if (r->raw_left <= SOCKET_LONGEST_BODY && reader_fill(c, fd, c->own_piece, MSG_DONTWAIT) < 0) reader_has_failed(c);
  if (!reader_is_empty(r)) return socket_buffer_used(&r->queue);
  return LIBC(ioctl)(fd, FIONREAD, &in_kernel) ? -1 : (int)socket_min(in_kernel, r->raw_left);
}
