// Once the ends of a connection have greeted each other, each direction is a series of records.
// A record is one byte, a header of four, and a body. The header gives the kind and the body's length.
//
//   raw        the first byte and the body are data, as they were written
//   frame      the body is a compressed piece, and one raw byte follows it
//   notices    the body is about history, and the first byte means nothing
//   unframed   the first byte is data, and so is all that follows the header, for ever
//
// The first byte of a piece comes before the header so that a reader who has been told of new bytes
// always has one to hand on. The last byte comes after the frame, and from the caller's own buffer,
// so that a write is not complete before its frame has left.
#pragma once

#include <stdint.h>

enum socket_record_kind { SOCKET_RAW, SOCKET_FRAME, SOCKET_NOTICES, SOCKET_UNFRAMED };

enum {
  SOCKET_HEADER_BYTES = 4,
  SOCKET_HEAD_BYTES = 1 + SOCKET_HEADER_BYTES,
  SOCKET_LONGEST_BODY = (1 << 22) - 1,
  SOCKET_LONGEST_NOTICES = 512,
};

// The number of raw bytes that are left in a direction without records.
#define SOCKET_ENDLESS UINT64_MAX

// A header has two bits of kind, 22 of length, and eight that check those.
#define SOCKET_HEADER(kind, length) \
  (((kind) | (uint32_t)(length) << 2) | (((kind) | (uint32_t)(length) << 2) * 0x9e3779b1u ^ 0xa5000000u) >> 24 << 24)

static inline enum socket_record_kind socket_header_kind(uint32_t header) { return header & 3; }
static inline uint32_t socket_header_length(uint32_t header) { return header >> 2 & SOCKET_LONGEST_BODY; }

static inline int socket_header_is_sound(uint32_t header) {
  return header == SOCKET_HEADER(socket_header_kind(header), socket_header_length(header));
}
