// What the tests of the socket layer share. They are linked with the layer's own sources, and hold both
// ends of real TCP connections on the loopback interface. A small codec stands in for the one in Go.
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "../../../preload/shim/runtime/process.h"
#include "../../../preload/shim/socket/connection.h"

#define CHECK(condition) \
  ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: %s does not hold (errno %d)\n", __FILE__, __LINE__, #condition, errno), _exit(2)))

enum { PATIENCE_MS = 20000, LEAST_BYTES = 256 };

// Stand-ins for the rest of the shim.
struct shared shared;
static _Atomic int codec_calls, notices_read;
void rt_go_enter(struct go_entry *e) { (void)e, codec_calls++; }
void rt_go_leave(struct go_entry *e) { (void)e; }
int rt_go_is_entered(void) { return 0; }

static _Thread_local uint64_t state = 1;

static uint32_t below(uint32_t limit) {
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (state >> 33) % limit;
}

// A frame is a sum of the bytes, and then pairs of a count and a byte.
static char *encode(struct socket_coding *c) {
  size_t length = 1;
  c->to[0] = 0;
  for (size_t at = 0, run; at < c->from_bytes; at += run) {
    for (run = 1; run < 255 && at + run < c->from_bytes && c->from[at + run] == c->from[at];) run++;
    if (length + 2 + SOCKET_FRAME_COST >= c->from_bytes) return c->to_bytes = 0, NULL;
    c->to[length++] = run, c->to[length++] = c->from[at], c->to[0] += run * c->from[at];
  }
  return c->to_bytes = length, NULL;
}

static char *decode(struct socket_coding *c) {
  size_t length = 0;
  uint8_t sum = 0;
  for (size_t at = 1; at + 1 < c->from_bytes; length += c->from[at], at += 2) {
    if (length + c->from[at] > c->to_bytes) return "it is too long";
    memset(c->to + length, c->from[at + 1], c->from[at]), sum += c->from[at] * c->from[at + 1];
  }
  if (length < 4 || sum != c->from[0]) return "it fails its checksum";
  if (!below(3)) c->due = c->peer;
  return c->to_bytes = length, NULL;
}

static char *write_notices(struct socket_coding *c) { return memset(c->to, 'n', c->to_bytes = 1 + below(c->to_bytes)), NULL; }

static char *read_notices(struct socket_coding *c) {
  for (size_t i = 0; i < c->from_bytes; i++)
    if (c->from[i] != 'n') return "a notice is wrong";
  notices_read++;
  return NULL;
}

static int listener;
static struct sockaddr_in listener_address;
static struct socket_endpoint endpoint;

static int listen_on_loopback(struct sockaddr_in *address) {
  const int fd = socket(AF_INET, SOCK_STREAM, 0);
  *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  CHECK(!bind(fd, (void *)address, sizeof *address) && !listen(fd, 64) && !getsockname(fd, (void *)address, &(socklen_t){sizeof *address}));
  return fd;
}

// What MPI_Init does before the ranks agree.
static void open_listener(void) {
  socket_layer_watch();
  listener = listen_on_loopback(&listener_address);
  socket_layer_settle();
}

static enum socket_evidence adopt(void) {
  CHECK(socket_layer.list(&endpoint, 1) == 1 && endpoint.port == ntohs(listener_address.sin_port));
  endpoint.accepts = 1;
  return socket_layer.adopt(&endpoint, 1);
}

static void agree(size_t memory) {
  adopt();
  CHECK(socket_layer.listen(&(struct socket_terms){0, 1, "sixteen bytes ok", LEAST_BYTES, memory, {encode, decode, write_notices, read_notices}, 1}));
  socket_layer.offer();
}

// kernel_buffer is the size of the kernel's buffers, or 0 for the usual.
static void connect_to(int to, const struct sockaddr_in *address, int ends[2], int kernel_buffer) {
  ends[0] = socket(AF_INET, SOCK_STREAM, 0);
  for (int i = 0; i < 4 && kernel_buffer; i++) setsockopt(i % 2 ? to : ends[0], SOL_SOCKET, i / 2 ? SO_RCVBUF : SO_SNDBUF, &kernel_buffer, sizeof(int));
  if (kernel_buffer) setsockopt(ends[0], IPPROTO_TCP, TCP_MAXSEG, &(int){300}, sizeof(int));
  CHECK(!connect(ends[0], (const void *)address, sizeof *address) && (ends[1] = accept(to, NULL, NULL)) >= 0);
  for (int i = 0; i < 2; i++) setsockopt(ends[i], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

static void make_pair(int ends[2], int kernel_buffer) { connect_to(listener, &listener_address, ends, kernel_buffer); }

// Sends a byte each way, twice, which carries all the greetings.
static inline void greet(const int ends[2]) {
  for (char i = 0, got; i < 4; i++) CHECK(write(ends[i % 2], &i, 1) == 1 && read(ends[1 - i % 2], &got, 1) == 1 && got == i);
}

static inline struct socket_totals totals(void) {
  struct socket_totals t;
  return socket_layer.count(&t, NULL), t;
}

// Runs of equal bytes, of up to longest_run.
static inline void fill(uint8_t *bytes, size_t length, int longest_run) {
  for (size_t at = 0, run; at < length; at += run) memset(bytes + at, below(256), run = socket_min(1 + below(longest_run), length - at));
}
