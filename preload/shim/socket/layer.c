// The layer's life in a rank, from MPI_Init to MPI_Finalize.
#include "layer.h"

#include <ifaddrs.h>
#include <linux/sockios.h>
#include <net/if.h>

#include "backlog.h"
#include "job.h"
#include "memory.h"
#include "mirror.h"
#include "stream.h"
#include "table.h"
#include "tcp.h"
#include "writer.h"

// A forked child has none of Go's threads, and no business with MPI's connections. It must be able to close them.
static void layer_leave(void) {
  socket_table.length = 0;
  socket_rank.stage = SOCKET_IDLE;
}

void socket_layer_watch(void) {
  if (socket_rank.process || !socket_table_open()) return;
  socket_rank.process = getpid();
  socket_rank.stage = SOCKET_WATCHING;
  socket_initializing = 1;
  pthread_atfork(NULL, NULL, layer_leave);
}

void socket_layer_settle(void) { socket_initializing = 0; }

void socket_layer_conclude(void) {
  if (socket_rank.stage != SOCKET_WATCHING) return;
  socket_rank.stage = SOCKET_IDLE;
  struct socket_connection *c;
  for (int fd = 0; (c = socket_table_next(&fd)); socket_object_release(c)) socket_job_forget_object(c);
  layer_leave();
}

void socket_layer_pause(int paused) { socket_rank.paused = paused; }

static int layer_is_wildcard(const struct socket_endpoint *e) {
  static const uint8_t v6[16], v4[16] = {[10] = 0xff, 0xff};
  return !memcmp(e->address, v6, sizeof v6) || !memcmp(e->address, v4, sizeof v4);
}

// A listener on the wildcard address has an endpoint on each interface.
static int layer_list_listener(int fd, const struct ifaddrs *interfaces, struct socket_endpoint *endpoints, int room) {
  struct sockaddr_storage name;
  struct socket_endpoint bound;
  int count = 0;
  if (!room || getsockname(fd, (void *)&name, &(socklen_t){sizeof name}) || !socket_endpoint_of(&bound, (void *)&name)) return 0;
  if (!layer_is_wildcard(&bound)) {
    *endpoints = bound;
    return 1;
  }
  for (const struct ifaddrs *i = interfaces; i && count < room; i = i->ifa_next) {
    if (!i->ifa_addr || !(i->ifa_flags & IFF_UP) || (name.ss_family == AF_INET && i->ifa_addr->sa_family != AF_INET)) continue;
    if (socket_endpoint_of(&endpoints[count], i->ifa_addr)) endpoints[count++].port = bound.port;
  }
  return count;
}

static int layer_list(struct socket_endpoint *endpoints, int room) {
  struct ifaddrs *interfaces = NULL;
  struct socket_connection *c;
  int count = 0;
  getifaddrs(&interfaces);
  for (int fd = 0; (c = socket_table_next(&fd)); socket_object_release(c))
    if (c->object.kind == SOCKET_LISTENER) count += layer_list_listener(fd - 1, interfaces, endpoints + count, room - count);
  freeifaddrs(interfaces);
  return count;
}

// Compares the bytes that the hooks have seen with the kernel's counts, which include a SYN. Both ends are locked.
static enum socket_evidence layer_compare_counts(const struct socket_connection *c, int fd) {
  for (int tries = 0; tries < 100; tries++) {
    struct socket_tcp_info before, after;
    int unread, unacked;
    const size_t known = socket_tcp_info(fd, &before);
    if (!SOCKET_TCP_KNOWS(known, unsent)) return SOCKET_BYPASSED;
    if (before.state != SOCKET_TCP_ESTABLISHED || LIBC(ioctl)(fd, FIONREAD, &unread) || LIBC(ioctl)(fd, SIOCOUTQ, &unacked)) break;
    socket_tcp_info(fd, &after);
    if (after.bytes_received != before.bytes_received || after.bytes_acked != before.bytes_acked) continue;
    if (after.bytes_received - unread != c->in.wire || after.bytes_acked + unacked - c->out.wire > 1) return SOCKET_BYPASSED;
    return c->in.wire && c->counted ? SOCKET_HOOKED : SOCKET_UNUSED;
  }
  return SOCKET_UNUSED;
}

static enum socket_evidence layer_examine(struct socket_connection *c, int fd) {
  if (!socket_stream_lock(&c->in.lock)) return SOCKET_UNUSED;
  enum socket_evidence found = SOCKET_UNUSED;
  if (socket_stream_lock(&c->out.lock)) {
    found = layer_compare_counts(c, fd);
    pthread_mutex_unlock(&c->out.lock);
  }
  pthread_mutex_unlock(&c->in.lock);
  return found;
}

// Gives 0 if a connection could not be brought to the stage.
static int layer_enter(enum socket_stage stage) {
  struct socket_connection *c;
  int all = 1;
  socket_rank.stage = stage;
  for (int fd = 0; (c = socket_table_next(&fd)); socket_object_release(c)) {
    if (c->object.kind != SOCKET_CONNECTION || (stage == SOCKET_OFFERING && c->accepted)) continue;
    all &= socket_job_place(c);
    if (socket_writer_owes(c)) socket_stream_flush(c);
  }
  return all;
}

static enum socket_evidence layer_adopt(const struct socket_endpoint *endpoints, int count) {
  struct socket_connection *c;
  int hooked = 0, bypassed = 0;
  if (socket_rank.stage != SOCKET_WATCHING) return SOCKET_UNUSED;
  socket_rank.endpoints = endpoints;
  socket_rank.endpoint_count = count;
  layer_enter(SOCKET_COUNTING);
  for (int fd = 0; (c = socket_table_next(&fd)); socket_object_release(c)) {
    const enum socket_evidence found = c->object.kind == SOCKET_CONNECTION ? layer_examine(c, fd - 1) : SOCKET_UNUSED;
    hooked |= found == SOCKET_HOOKED;
    bypassed |= found == SOCKET_BYPASSED;
  }
  return bypassed ? SOCKET_BYPASSED : hooked ? SOCKET_HOOKED : SOCKET_UNUSED;
}

static int layer_listen(const struct socket_terms *terms) {
  socket_rank.terms = *terms;
  return socket_memory_suffices() && socket_table_open_routes(terms->ranks) && socket_writer_prepare() && layer_enter(SOCKET_LISTENING);
}

static void layer_offer(void) { layer_enter(SOCKET_OFFERING); }

static void layer_engine_waiting(struct socket_waiting *w) { socket_backlog_collect(&socket_rank.engine_row, w); }

static void layer_stop(void) {
  socket_rank.stopped = 1;
  socket_mirror_stop();
}

const struct socket_layer socket_layer = {layer_list, layer_adopt, layer_listen, layer_offer, socket_job_count, layer_engine_waiting, layer_stop};
