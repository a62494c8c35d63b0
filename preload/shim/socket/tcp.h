// What the kernel knows of a TCP connection.
#pragma once

#include <netinet/in.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "layer.h"
#include "libc.h"

enum { SOCKET_TCP_INFO = 11, SOCKET_TCP_ESTABLISHED = 1 };

// The fields of Linux's struct tcp_info that we use. The headers of an older system lack the later ones.
struct socket_tcp_info {
  uint8_t state, unused[15];
  uint32_t segment_bytes, not_used[25];
  uint64_t bytes_acked, bytes_received; // Since Linux 4.1.
  uint32_t segments_out, segments_in;
  uint32_t unsent, least_round_trip; // Since 4.6. The latter is in microseconds.
  uint32_t also_unused[4];
  uint64_t busy, receiver_limited; // Since 4.10, in microseconds: some bytes were unacknowledged; the other end had no room.
  uint32_t unused_too[11];
  uint32_t send_window; // Since 5.4.
};
_Static_assert(offsetof(struct socket_tcp_info, unsent) == 144 && offsetof(struct socket_tcp_info, send_window) == 228, "the kernel's layout");

// Gives the number of bytes that the kernel has filled in.
static inline size_t socket_tcp_info(int fd, struct socket_tcp_info *info) {
  socklen_t length = sizeof *info;
  memset(info, 0, sizeof *info);
  return getsockopt(fd, IPPROTO_TCP, SOCKET_TCP_INFO, info, &length) ? 0 : length;
}

#define SOCKET_TCP_KNOWS(length, field) ((length) > offsetof(struct socket_tcp_info, field))

// The memory of a connection's outgoing bytes.
struct socket_queues {
  int in_host;      // Some wait for this host's interface.
  uint32_t unacked; // Those that the other end has not acknowledged, sent or not.
};

// It is zero if the kernel cannot tell, as before Linux 4.12.
static inline struct socket_queues socket_tcp_queues(int fd) {
  // A packet that only acknowledges counts as two bytes.
  enum { MEMINFO = 55, WMEM_ALLOC = 2, WMEM_QUEUED = 5, LEAST_PACKET = 256 };
  uint32_t memory[WMEM_QUEUED + 1] = {0};
  getsockopt(fd, SOL_SOCKET, MEMINFO, memory, &(socklen_t){sizeof memory});
  return (struct socket_queues){memory[WMEM_ALLOC] >= LEAST_PACKET, memory[WMEM_QUEUED]};
}

// Gives 0 for an address that is neither IPv4 nor IPv6.
static inline int socket_endpoint_of(struct socket_endpoint *e, const struct sockaddr *address) {
  *e = (struct socket_endpoint){0};
  if (address->sa_family == AF_INET) {
    const struct sockaddr_in *v4 = (const void *)address;
    e->port = ntohs(v4->sin_port), e->address[10] = e->address[11] = 0xff, memcpy(e->address + 12, &v4->sin_addr, 4);
  } else if (address->sa_family == AF_INET6) {
    const struct sockaddr_in6 *v6 = (const void *)address;
    e->port = ntohs(v6->sin6_port), memcpy(e->address, &v6->sin6_addr, 16);
  }
  return address->sa_family == AF_INET || address->sa_family == AF_INET6;
}
