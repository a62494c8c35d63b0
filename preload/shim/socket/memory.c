#include "memory.h"

#include <string.h>
#include <sys/mman.h>

static _Atomic size_t reserved;

static size_t memory_input_room(size_t piece) { return socket_piece_room(piece) + SOCKET_LOOKAHEAD; }

// A peek may need the end of one piece and all of the next.
static size_t memory_queue_room(size_t piece) { return 2 * socket_piece_room(piece); }

static size_t memory_for(size_t piece) {
  const size_t page = getpagesize();
  return (memory_input_room(piece) + memory_queue_room(piece) + socket_piece_room(piece) + page - 1) / page * page;
}

// The first half of the limit goes to connections with the longest pieces. Each further quarter
// serves pieces a quarter as long, so that a rank with very many peers still compresses for most.
static size_t memory_next_piece(void) {
  const size_t limit = socket_rank.terms.memory;
  size_t piece = SOCKET_LONGEST_PIECE;
  for (size_t quarters = 2; piece > SOCKET_SHORTEST_PIECE && reserved + memory_for(piece) > limit / 4 * quarters; quarters++) piece /= 4;
  return piece;
}

int socket_memory_suffices(void) { return memory_for(SOCKET_SHORTEST_PIECE) <= socket_rank.terms.memory; }

void socket_memory_reserve(struct socket_connection *c) {
  const size_t piece = memory_next_piece(), bytes = memory_for(piece);
  const int error = errno, fits = (reserved += bytes) <= socket_rank.terms.memory;
  uint8_t *memory = fits ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) : MAP_FAILED;
  if (errno = error, memory == MAP_FAILED) {
    reserved -= bytes;
    return;
  }
  c->memory = memory;
  c->own_piece = piece;
  c->in.input = (struct socket_buffer){.bytes = memory, .room = memory_input_room(piece)};
  c->in.queue = (struct socket_buffer){.bytes = memory += c->in.input.room, .start = 1, .end = 1, .room = memory_queue_room(piece)};
  c->out.unsent = (struct socket_buffer){.bytes = memory + c->in.queue.room, .room = socket_piece_room(piece)};
}

void socket_memory_release(struct socket_connection *c) {
  if (!c->memory) return;
  munmap(c->memory, memory_for(c->own_piece));
  reserved -= memory_for(c->own_piece);
  c->memory = NULL;
}

void socket_buffer_make_room(struct socket_buffer *b, size_t needed, size_t front) {
  const size_t used = socket_buffer_used(b);
  if (used && b->room - b->end >= needed) return;
  memmove(b->bytes + front, b->bytes + b->start, used);
  b->start = front;
  b->end = front + used;
}
