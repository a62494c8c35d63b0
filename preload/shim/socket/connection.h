// What the socket layer keeps for a descriptor, and for the whole rank.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "layer.h"
#include "libc.h"
#include "record.h"

// What a descriptor in the table refers to. Its memory is reused but never freed, so a thread may
// look at an object that another is closing.
struct socket_object {
  enum socket_kind {
    SOCKET_UNCONNECTED, // A TCP socket that may yet become one of MPI's.
    SOCKET_LISTENER,
    SOCKET_CONNECTION,
    SOCKET_EPOLL,
  } _Atomic kind;
  _Atomic int holders; // The table, and each call in progress.
  _Atomic int descriptors;
  _Atomic int fd; // One of them, or -1.
  struct socket_object *next_free;
  struct socket_watch *watches; // Its places in epoll sets, which ready.c keeps.
};

// The bytes from start to end of a buffer are in use.
struct socket_buffer {
  uint8_t *bytes;
  size_t start, end, room;
};

static inline size_t socket_buffer_used(const struct socket_buffer *b) { return b->end - b->start; }

// The ends of a connection send each other these, in this order, before any record.
enum socket_greeting { SOCKET_NO_GREETING, SOCKET_OFFER, SOCKET_ANSWER, SOCKET_START };
enum { SOCKET_GREETING_BYTES = SOCKET_SECRET_BYTES + 12 };

struct socket_reader {
  pthread_mutex_t lock;
  uint64_t raw_left;           // Bytes of data that come before the next record.
  struct socket_buffer input;  // Bytes from the kernel that have not been parsed.
  struct socket_buffer queue;  // Data that the caller has yet to read.
  size_t last_read;            // The bytes that the last read gave.
  int first_byte_taken;        // The record at the start of the input has given its first byte.
  _Atomic enum socket_greeting awaited;
  uint8_t recent[SOCKET_SECRET_BYTES - 1]; // The last data before an awaited greeting.
  _Atomic uint64_t wire;
};

// C's end of a row of the selector's table: what Go has decided for one kind of write, and what that has cost since.
struct socket_row {
  int skips; // How many more pieces go raw without asking the codec.
  _Atomic int64_t skipped, idle_ns, covered_ns; // As in struct socket_waiting.
};

// A connection has a row for each number of bits in a piece's length, from SOCKET_FIRST_ROW_BITS on.
enum { SOCKET_FIRST_ROW_BITS = 8, SOCKET_ROWS = 12 };

struct socket_writer {
  pthread_mutex_t lock;
  uint64_t raw_left;           // Bytes of data that go before the next record.
  struct socket_buffer unsent; // Bytes of ours that go before any more data.
  _Atomic enum socket_greeting owed;
  _Atomic int notices_due;
  _Atomic int unanswered; // Frames sent since the connection was last read.
  int finished;           // No more greetings, frames or notices may be sent.
  int mid_array;          // The last write was short, so the next starts with no header of the transport's.
  int byte_ahead;         // The caller's next byte has been sent, and counts as taken once its record's header has too.
  size_t short_writes;    // How many writes in a row have been too short to compress.
  uint8_t greeting[SOCKET_GREETING_BYTES];
  struct socket_row rows[SOCKET_ROWS];
  _Atomic uint64_t plain, wire, framed, frames, writes;
};

// Every object has room for a connection, since a socket becomes one after it is made.
struct socket_connection {
  struct socket_object object;
  struct socket_reader in;
  struct socket_writer out;

  int accepted; // This end did not call connect.
  struct socket_endpoint other_end;
  _Atomic int counted; // It leads to another host.
  int peer;
  uint32_t nonce; // It keeps this connection's greetings apart from those of others.

  uint8_t *memory;
  _Atomic size_t own_piece; // The longest piece that this end has room for, or 0.
  size_t piece;     // The longest that both have.

  _Atomic uint64_t notices_from; // No record before this place in the incoming stream is one of notices.
  _Atomic int has_frames; // One has passed in either direction.
  _Atomic int error;      // A system call of our own has taken this error from the socket.
  _Atomic int holds_data; // A read would succeed, although the kernel may have nothing.
  _Atomic int mid_record; // The reader has only the start of a header or a frame.
  _Atomic int edge_triggered;
  struct socket_connection *previous_holding, *next_holding;

  int doorbell, rung; // Of an epoll set. See ready.c.
};

#pragma GCC visibility push(hidden)

extern struct socket_rank {
  enum socket_stage {
    SOCKET_IDLE,
    SOCKET_WATCHING, // It follows all new TCP sockets, not knowing yet which are the job's.
    SOCKET_COUNTING,
    SOCKET_LISTENING,
    SOCKET_OFFERING,
  } _Atomic stage;
  _Atomic int stopped, paused;
  pid_t process;
  struct socket_terms terms;
  const struct socket_endpoint *endpoints;
  int endpoint_count;
  struct socket_row engine_row; // For the writes of the engine, which has encoded them already.
} socket_rank;

// This thread is in MPI_Init.
extern _Thread_local int socket_initializing;

#pragma GCC visibility pop

// Whether either end may put anything of their own into the stream.
static inline int socket_connection_is_altered(const struct socket_connection *c) { return c->own_piece || c->in.awaited; }

// Adds to a count that one thread writes, under a lock, while others read it.
static inline void socket_count(_Atomic uint64_t *count, uint64_t amount) {
  atomic_store_explicit(count, *count + amount, memory_order_relaxed);
}
