// A position in the buffers of a read or a write. They are the caller's, and may be invalid.
#pragma once

#include <stdint.h>

#include "libc.h"

// The most buffers that one system call of ours is given. Longer lists take several calls.
enum { SOCKET_VECTORS = 64 };

struct socket_cursor {
  const struct iovec *at;
  size_t skip; // Bytes of at that lie behind.
  size_t left; // Bytes ahead, in all the buffers.
};

static inline struct socket_cursor socket_cursor_of(const struct iovec *buffers, size_t count) {
  struct socket_cursor c = {buffers, 0, 0};
  for (size_t i = 0; i < count; i++) c.left += buffers[i].iov_len;
  return c;
}

// The rest of the buffer that holds the next byte, of which there must be one.
static inline struct iovec socket_cursor_run(struct socket_cursor *c) {
  while (c->skip >= c->at->iov_len) c->skip -= c->at++->iov_len;
  return (struct iovec){(void *)((uintptr_t)c->at->iov_base + c->skip), socket_min(c->at->iov_len - c->skip, c->left)};
}

static inline void socket_cursor_advance(struct socket_cursor *c, size_t bytes) { c->skip += bytes, c->left -= bytes; }

// A list of buffers for one system call.
struct socket_vectors {
  size_t count, bytes;
  struct iovec list[SOCKET_VECTORS + 2]; // Two more may hold a record's header and its first byte.
};

static inline void socket_vectors_clear(struct socket_vectors *v) { v->count = v->bytes = 0; }

static inline void socket_vectors_add(struct socket_vectors *v, const void *start, size_t bytes) {
  v->list[v->count++] = (struct iovec){(void *)start, bytes}, v->bytes += bytes;
}

// Moves up to most bytes from the cursor to the list, and gives their number.
static inline size_t socket_vectors_take(struct socket_vectors *v, struct socket_cursor *c, size_t most) {
  size_t taken = 0;
  while (c->left && taken < most && v->count < SOCKET_VECTORS) {
    const struct iovec run = socket_cursor_run(c);
    const size_t bytes = socket_min(run.iov_len, most - taken);
    socket_vectors_add(v, run.iov_base, bytes), socket_cursor_advance(c, bytes), taken += bytes;
  }
  return taken;
}

#pragma GCC visibility push(hidden)

// These copy between the caller's buffers and ours, and give the bytes copied. Like the kernel, they
// stop at memory that is invalid or protected, and raise no signal.
size_t socket_cursor_gather(struct socket_cursor from, void *to, size_t bytes);
size_t socket_cursor_scatter(struct socket_cursor to, const void *from, size_t bytes);

// The same for buffers that the kernel has just written, which need no such care.
void socket_cursor_copy_out(struct socket_cursor from, void *to, size_t bytes);
void socket_cursor_copy_in(struct socket_cursor to, const void *from, size_t bytes);

#pragma GCC visibility pop
