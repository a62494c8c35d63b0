// streams FIRST_SEED SEEDS: seeded reads and writes of any size in both directions of a connection, as
// a transport's event loop makes them. The streams must be equal, a connection that is reported as
// readable must be so, and neither end may stall although a finished write is followed by no further call.
#include "harness.h"

enum { STREAM_BYTES = 1 << 20, LONGEST_CALL = 200 << 10, MOST_BUFFERS = 80 };
enum waiting { POLL, SELECT, EPOLL, EPOLL_EDGES, EPOLL_ONCE, EPOLL_NESTED, WAYS };

// One direction, from ends[d] to ends[1 - d].
static struct direction {
  uint8_t expected[STREAM_BYTES + LONGEST_CALL];
  size_t written, read, burst; // burst is what is left to write before the writer falls silent.
} directions[2];

static int ends[2], set;
static enum waiting way;
static uint8_t buffer[LONGEST_CALL];

static size_t any_length(void) { return 1 + below((uint32_t[]){2, 16, 600, 5000, 70000, LONGEST_CALL}[below(6)]); }

static int cut(struct iovec *list, size_t length) {
  const int count = below(4) ? 1 + below(3) : 1 + below(MOST_BUFFERS);
  for (size_t i = 0, at = 0; i < (size_t)count; at += list[i++].iov_len)
    list[i] = (struct iovec){buffer + at, i == (size_t)count - 1 ? length - at : socket_min(below(below(4) ? 40 : 3000), length - at)};
  return count;
}

// After a short write the next one has other bytes, which a socket allows.
static int write_some(int d) {
  struct direction *s = &directions[d];
  struct iovec list[MOST_BUFFERS];
  const size_t length = socket_min(any_length(), s->burst);
  const int count = cut(list, length);
  fill(buffer, length, below(4) ? 40 : 1);
  const ssize_t sent = count == 1 ? send(ends[d], buffer, length, 0) : below(2) ? writev(ends[d], list, count)
                                                                               : sendmsg(ends[d], &(struct msghdr){.msg_iov = list, .msg_iovlen = count}, 0);
  CHECK(sent > 0 ? (size_t)sent <= length : sent < 0 && errno == EAGAIN);
  if (sent > 0) memcpy(s->expected + s->written, buffer, sent), s->written += sent, s->burst -= sent;
  return sent > 0;
}

// It gives 0 if the read was short, which under EPOLLET means that there is no more.
static int read_some(int d, int must_succeed) {
  struct direction *s = &directions[d];
  struct iovec list[MOST_BUFFERS];
  const size_t length = any_length();
  const int count = cut(list, length), flags = below(8) ? 0 : below(2) ? MSG_PEEK : MSG_TRUNC;
  int available = 0;
  if (!below(8)) CHECK(!ioctl(ends[1 - d], FIONREAD, &available) && (size_t)available <= s->written - s->read);
  const ssize_t got = count == 1 ? recv(ends[1 - d], buffer, length, flags) : recvmsg(ends[1 - d], &(struct msghdr){.msg_iov = list, .msg_iovlen = count}, flags);
  CHECK(got > 0 || (got < 0 && errno == EAGAIN && !must_succeed && !available));
  if (got < 0) return 0;
  CHECK((size_t)got <= s->written - s->read && (flags == MSG_TRUNC || !memcmp(buffer, s->expected + s->read, got)));
  if (flags != MSG_PEEK) s->read += got;
  return flags == MSG_PEEK || (size_t)got == length;
}

static int wanted(int end) { return POLLIN | (directions[end].burst ? POLLOUT : 0); }

static void watch(int end, int operation) {
  const int mode = way == EPOLL_EDGES ? EPOLLET : way == EPOLL_ONCE ? EPOLLONESHOT : 0;
  if (way >= EPOLL) CHECK(!epoll_ctl(set, operation, ends[end], &(struct epoll_event){wanted(end) | mode, {.u64 = end}}));
}

static void await(int events[2]) {
  struct pollfd list[2] = {{ends[0], wanted(0), 0}, {ends[1], wanted(1), 0}};
  struct epoll_event got[2];
  fd_set reading, writing;
  if (way == POLL) {
    CHECK(poll(list, 2, PATIENCE_MS) > 0);
    events[0] = list[0].revents, events[1] = list[1].revents;
  } else if (way == SELECT) {
    FD_ZERO(&reading);
    FD_ZERO(&writing);
    for (int end = 0; end < 2; end++) {
      FD_SET(ends[end], &reading);
      if (directions[end].burst) FD_SET(ends[end], &writing);
    }
    CHECK(select(FD_SETSIZE, &reading, &writing, NULL, &(struct timeval){PATIENCE_MS / 1000, 0}) > 0);
    for (int end = 0; end < 2; end++) events[end] = (FD_ISSET(ends[end], &reading) ? POLLIN : 0) | (FD_ISSET(ends[end], &writing) ? POLLOUT : 0);
  } else {
    if (way == EPOLL_NESTED) CHECK(poll(&(struct pollfd){set, POLLIN, 0}, 1, PATIENCE_MS) == 1);
    const int count = epoll_wait(set, got, 1 + below(2), way == EPOLL_NESTED ? 0 : PATIENCE_MS);
    CHECK(count > 0 || (way == EPOLL_NESTED && !count));
    for (int i = 0; i < count; i++) CHECK(got[i].data.u64 < 2 && !events[got[i].data.u64]), events[got[i].data.u64] = got[i].events;
  }
}

static void serve(int end, int events) {
  const int edges = way == EPOLL_EDGES, before = wanted(end), writes_first = below(2);
  if (writes_first && events & POLLOUT)
    while (directions[end].burst && write_some(end) && edges) continue;
  if (events & POLLIN && read_some(1 - end, 1))
    while ((edges || !below(4)) && read_some(1 - end, 0)) continue;
  if (!writes_first && events & POLLOUT)
    while (directions[end].burst && write_some(end) && edges) continue;
  if (wanted(end) != before || (way == EPOLL_ONCE && events)) watch(end, EPOLL_CTL_MOD);
}

static void run(size_t bytes) {
  while (directions[0].written + directions[1].written < bytes) {
    for (int d = 0; d < 2; d++) directions[d].burst = below(3) ? any_length() : 0, watch(d, EPOLL_CTL_MOD);
    while (directions[0].burst || directions[1].burst || directions[0].read < directions[0].written || directions[1].read < directions[1].written) {
      int events[2] = {0, 0};
      await(events);
      serve(0, events[0]), serve(1, events[1]);
    }
  }
}

static void begin(int seed) {
  state = seed, way = seed % WAYS, set = epoll_create1(0);
  make_pair(ends, seed / WAYS % 2 ? 8 << 10 : 0);
  for (int d = 0; d < 2; d++) {
    directions[d].written = directions[d].read = directions[d].burst = 0;
    fcntl(ends[d], F_SETFL, O_NONBLOCK), watch(d, EPOLL_CTL_ADD);
  }
}

// The first connection is in use before the ranks agree, as those of MPI_Init are.
int main(int argc, char **argv) {
  CHECK(argc == 3);
  const int first = atoi(argv[1]);
  open_listener();
  for (int seed = first; seed < first + atoi(argv[2]); seed++) {
    const struct socket_totals before = totals();
    begin(seed);
    if (seed == first) run(1000), agree(first % 2 ? 32 << 20 : 100 << 10);
    run(STREAM_BYTES - 2 * LONGEST_CALL);
    const struct socket_totals after = totals();
    CHECK(after.wire - before.wire < after.plain - before.plain && after.compressing - before.compressing == 2);
    close(ends[0]), close(ends[1]), close(set);
  }
  CHECK(notices_read > 0);
  puts("ok");
}
