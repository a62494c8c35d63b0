#include "greeting.h"

#include <linux/sockios.h>
#include <string.h>

#include "memory.h"
#include "tcp.h"

// What follows the magic bytes.
struct greeting_fields {
  uint32_t rank, piece, nonce;
};

// The magic differs from the secret, which MPI has carried, and from that of every other greeting.
// So a stale copy in memory that MPI sends, such as padding, is not taken for one.
static void greeting_magic(uint8_t magic[SOCKET_SECRET_BYTES], enum socket_greeting which, uint32_t nonce) {
  for (int i = 0; i < SOCKET_SECRET_BYTES; i++)
    magic[i] = socket_rank.terms.secret[i] ^ which ^ (which == SOCKET_OFFER ? 0 : nonce >> i % 4 * 8 << 2);
}

// The reader cannot hold back what may be the start of a greeting, since MPI may be waiting for those
// very bytes. So a greeting is sent only where TCP will not divide it: at the front of a segment that the window has room for.
static int greeting_can_leave(int fd) {
  struct socket_tcp_info info;
  const size_t known = socket_tcp_info(fd, &info);
  int queued = 0;
  if (!SOCKET_TCP_KNOWS(known, unsent) || info.state != SOCKET_TCP_ESTABLISHED || info.unsent) return 0;
  return !SOCKET_TCP_KNOWS(known, send_window) || (!LIBC(ioctl)(fd, SIOCOUTQ, &queued) && info.send_window >= (uint32_t)queued + SOCKET_GREETING_BYTES);
}

void socket_greeting_expect(struct socket_connection *c) {
  if (!socket_connection_is_altered(c)) c->in.awaited = SOCKET_OFFER;
}

void socket_greeting_begin(struct socket_connection *c) {
  static _Atomic uint32_t offers;
  if (c->own_piece || (socket_memory_reserve(c), !c->own_piece)) return;
  c->nonce = (++offers * socket_rank.terms.ranks + socket_rank.terms.rank) * 0x9e3779b1u;
  c->in.awaited = SOCKET_ANSWER;
  c->out.owed = SOCKET_OFFER;
}

void socket_greeting_queue(struct socket_connection *c, int fd) {
  struct socket_writer *w = &c->out;
  const enum socket_greeting which = w->owed;
  if (which == SOCKET_OFFER && (socket_rank.stopped || w->wire + SOCKET_GREETING_BYTES > socket_greeting_window())) w->finished = 1;
  if (w->finished && which == SOCKET_OFFER) c->in.awaited = SOCKET_NO_GREETING;
  if (w->finished) w->owed = SOCKET_NO_GREETING;
  if (!w->owed || socket_buffer_used(&w->unsent) || !greeting_can_leave(fd)) return;
  w->owed = SOCKET_NO_GREETING;
  if (which != SOCKET_OFFER && c->piece) w->raw_left = 0;
  if (!c->own_piece) w->unsent = (struct socket_buffer){.bytes = w->greeting, .room = sizeof w->greeting};
  const struct greeting_fields fields = {socket_rank.terms.rank, c->own_piece, c->nonce};
  greeting_magic(w->unsent.bytes, which, c->nonce);
  memcpy(w->unsent.bytes + SOCKET_SECRET_BYTES, &fields, sizeof fields);
  w->unsent.start = 0;
  w->unsent.end = SOCKET_GREETING_BYTES;
}

size_t socket_greeting_find(struct socket_connection *c, const uint8_t *bytes, size_t length, int cut) {
  uint8_t magic[SOCKET_SECRET_BYTES], joint[2 * sizeof c->in.recent];
  const size_t head = socket_min(length, sizeof c->in.recent);
  greeting_magic(magic, c->in.awaited, c->nonce);
  memcpy(mempcpy(joint, c->in.recent, sizeof c->in.recent), bytes, head);
  if (memmem(joint, sizeof c->in.recent + head, magic, sizeof magic))
    socket_fatal("rank %d: a proxy has divided the start of a compressed connection; set SKEIN_SOCKET_MEMORY=0 on this network", socket_rank.terms.rank);
  const uint8_t *found = memmem(bytes, length, magic, sizeof magic);
  explicit_bzero(magic, sizeof magic);
  return found ? (size_t)(found - bytes) : cut ? length - sizeof c->in.recent : length;
}

void socket_greeting_pass(struct socket_connection *c, const uint8_t *bytes, size_t length) {
  struct socket_reader *r = &c->in;
  const size_t fresh = socket_min(length, sizeof r->recent), kept = sizeof r->recent - fresh;
  memmove(r->recent, r->recent + fresh, kept);
  memcpy(r->recent + kept, bytes + length - fresh, fresh);
  if (r->awaited == SOCKET_OFFER && r->wire >= socket_greeting_window()) r->awaited = SOCKET_NO_GREETING;
}

void socket_greeting_accept(struct socket_connection *c, const uint8_t greeting[SOCKET_GREETING_BYTES]) {
  struct socket_reader *r = &c->in;
  struct greeting_fields theirs;
  const enum socket_greeting which = r->awaited;
  memcpy(&theirs, greeting + SOCKET_SECRET_BYTES, sizeof theirs);
  if (theirs.rank >= (uint32_t)socket_rank.terms.ranks || (theirs.piece && theirs.piece < SOCKET_SHORTEST_PIECE))
    socket_fatal("rank %d: the start of a compressed connection is damaged", socket_rank.terms.rank);
  memset(r->recent, 0, sizeof r->recent);
  if (which == SOCKET_OFFER) {
    c->nonce = theirs.nonce;
    c->counted = 1;
    socket_memory_reserve(c);
  }
  if (which != SOCKET_START) {
    c->peer = theirs.rank;
    c->piece = socket_min(c->own_piece, theirs.piece);
  }
  if (which != SOCKET_OFFER && c->piece) r->raw_left = 0;
  r->awaited = which == SOCKET_OFFER && c->piece ? SOCKET_START : SOCKET_NO_GREETING;
  if (which == SOCKET_OFFER) c->out.owed = SOCKET_ANSWER;
  if (which == SOCKET_ANSWER && c->piece) c->out.owed = SOCKET_START;
}
