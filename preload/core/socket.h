// What the socket layer, in shim/socket, and the core share.
#ifndef SKEIN_SOCKET_H
#define SKEIN_SOCKET_H

#include <stddef.h>
#include <stdint.h>

enum {
  SOCKET_SECRET_BYTES = 16,
  SOCKET_MOST_HEADER = 320, // The transport's headers in front of a piece take no more than this.
  SOCKET_FRAME_COST = 6,    // A record adds this many bytes to its frame.
};

// An address at which MPI listens. IPv4 addresses are mapped into IPv6.
struct socket_endpoint {
  uint8_t address[16];
  uint16_t port;
  int32_t rank;
  int32_t accepts; // The rank's reads pass through Skein, so it may be offered frames.
};

// What the traffic so far shows of this rank's transport.
enum socket_evidence {
  SOCKET_UNUSED,   // No TCP connection to another host has carried anything.
  SOCKET_BYPASSED, // The kernel has moved bytes that the hooks did not see.
  SOCKET_HOOKED,
};

// What the link has cost one kind of write since the core was last told.
struct socket_waiting {
  int known;          // The transport spins while it waits, so the layer can tell.
  int64_t skipped;    // The bytes that went raw without a call of the codec.
  int64_t idle_ns;    // The rank had nothing to do, and such bytes were on their way.
  int64_t covered_ns; // The rank ran the codec, and they were.
};

// One call of the codec.
struct socket_coding {
  int peer; // Its rank in the world.
  uint32_t connection; // No other connection to that peer has this number.
  const uint8_t *from;
  size_t from_bytes;
  uint8_t *to;
  size_t to_bytes; // The room, and afterwards the bytes that were written.

  // To encode: the first header_bytes are not array data, and the array goes on for following_bytes.
  size_t header_bytes, following_bytes;
  struct socket_waiting waiting;
  int skips; // After encoding: how many more pieces of this size should go raw.

  int due; // Afterwards: a rank whose notices about history cannot wait for a frame, or -1.
};

// Each function gives null, or says what is wrong with the bytes that it was given.
struct socket_codec {
  char *(*encode)(struct socket_coding *); // It may write nothing. What it writes must be sent.
  char *(*decode)(struct socket_coding *);
  char *(*write_notices)(struct socket_coding *);
  char *(*read_notices)(struct socket_coding *);
};

// What the ranks have agreed on.
struct socket_terms {
  int rank, ranks;
  uint8_t secret[SOCKET_SECRET_BYTES];
  size_t least_bytes; // Shorter writes go raw.
  size_t memory;      // The most that all connections' buffers may take.
  struct socket_codec codec;
  int sharers; // The ranks that take turns on a core.
};

// What this rank has sent to other hosts.
struct socket_totals {
  int64_t connections, compressing;
  int64_t plain, wire;          // What MPI wrote, and what the kernel got.
  int64_t framed, frames;       // The part of plain that was compressed, and what it became.
  int64_t segments;             // Of TCP, acknowledgements included.
  int64_t spared_segments;      // Those that the saved bytes would have filled.
  int64_t writes;               // Those of MPI's that were taken to their end.
  int64_t round_trips;          // In microseconds: its connection's shortest round trip, once for each write.
  int64_t busy;                 // In microseconds: bytes were on their way, and the other end had room for more.
  int64_t idle_ns;              // The rank had nothing to do, and its bytes waited for this host's interface.
  int64_t memory;               // The buffers of the open connections.
};

// The core calls these in MPI_Init, in this order, and may leave off after any.
struct socket_layer {
  // Lists this rank's endpoints, as many as fit, and gives their number.
  int (*list)(struct socket_endpoint *endpoints, int room);
  // Takes the endpoints on other hosts, sorted by address and port, which must last. It forgets all other connections.
  enum socket_evidence (*adopt)(const struct socket_endpoint *endpoints, int count);
  // Makes this rank answer offers, and gives 0 if it lacks the memory.
  int (*listen)(const struct socket_terms *terms);
  // Makes offers. Every endpoint that accepts must have been through listen.
  void (*offer)(void);

  // Any thread may call this at any time. Unless sent_to is null, it adds there the bytes that each adopted endpoint was sent.
  void (*count)(struct socket_totals *totals, int64_t *sent_to);
  // Takes the waiting for what the engine has sent.
  void (*engine_waiting)(struct socket_waiting *waiting);
  // Ends the sending of frames and notices. Frames can still be read.
  void (*stop)(void);
};

#endif
