// cases NAME [SEED]: one way in which a compressed connection must still be a socket.
#include <sys/resource.h>
#include <sys/time.h>

#include "harness.h"

enum { LONG = 300 << 10, PLENTY = 32 << 20 };

static uint8_t sent[LONG], got[LONG];
static int ends[2];

static void start(int kernel_buffer) {
  agree(PLENTY), make_pair(ends, kernel_buffer), greet(ends);
  fill(sent, LONG, 40);
}

// Passes length bytes, which the kernel's buffers must hold, and reports whether they were compressed.
static int passes_compressed(int from, int to, size_t length) {
  const int64_t before = totals().framed;
  memset(got, 0, length);
  CHECK(write(from, sent, length) == (ssize_t)length && recv(to, got, length, MSG_WAITALL) == (ssize_t)length && !memcmp(sent, got, length));
  return totals().framed > before;
}

static void ignore(int signal) { (void)signal; }

static void *write_rounds(void *end) {
  for (int round = 0; round < 20; round++)
    for (ssize_t at = 0, n; at < LONG; at += n > 0 ? n : 0) CHECK((n = write(*(int *)end, sent + at, LONG - at)) > 0 || errno == EINTR);
  return NULL;
}

static void *read_rounds(void *end) {
  uint8_t *own = malloc(LONG);
  for (int round = 0; round < 20; round++) {
    for (ssize_t at = 0, n; at < LONG; at += n > 0 ? n : 0) CHECK((n = recv(*(int *)end, own + at, LONG - at, round % 2 ? MSG_WAITALL : 0)) > 0 || errno == EINTR);
    CHECK(!memcmp(own, sent, LONG));
  }
  return free(own), NULL;
}

// Four threads make blocking calls, which a timer interrupts.
static void blocking_threads(void) {
  pthread_t threads[4];
  sigset_t timer;
  start(8 << 10);
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL);
  for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, i / 2 ? read_rounds : write_rounds, &ends[i % 2]);
  sigemptyset(&timer), sigaddset(&timer, SIGALRM), pthread_sigmask(SIG_BLOCK, &timer, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
  for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
  CHECK(totals().framed > 30 * LONG);
}

static void timeouts(void) {
  start(0);
  CHECK(passes_compressed(ends[0], ends[1], 5000));
  setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 20000}, sizeof(struct timeval));
  CHECK(read(ends[0], got, 10) == -1 && errno == EAGAIN && !poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 25));
  CHECK(read(ends[0], got, 0) == 0 && write(ends[0], sent, 0) == 0);
}

static void *sleep_in_poll(void *unused) { return CHECK(poll(&(struct pollfd){ends[1], POLLIN, 0}, 1, PATIENCE_MS) == 1), unused; }
static void *sleep_in_epoll(void *set) { return CHECK(epoll_wait(*(int *)set, &(struct epoll_event){0}, 1, PATIENCE_MS) == 1), NULL; }

// One thread's read leaves data that only the layer has. Threads that were asleep must hear of it.
static void sleepers(void) {
  pthread_t threads[2];
  int set = epoll_create1(0);
  start(0);
  epoll_ctl(set, EPOLL_CTL_ADD, ends[1], &(struct epoll_event){EPOLLIN, {0}});
  for (int round = 0; round < 20; round++) {
    pthread_create(&threads[0], NULL, sleep_in_poll, NULL), pthread_create(&threads[1], NULL, sleep_in_epoll, &set);
    usleep(round * 50);
    CHECK(write(ends[0], sent, 5000) == 5000 && recv(ends[1], got, 4000, MSG_WAITALL) == 4000);
    pthread_join(threads[0], NULL), pthread_join(threads[1], NULL);
    CHECK(recv(ends[1], got + 4000, 1000, MSG_WAITALL) == 1000 && !memcmp(got, sent, 5000));
  }
}

static void bad_addresses(void) {
  uint8_t *page = mmap(NULL, 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  start(0);
  CHECK(write(ends[0], page, 8192) == -1 && errno == EFAULT);
  CHECK(write(ends[0], sent, 8192) == 8192 && read(ends[1], got, 1) == 1 && totals().framed == 8192);
  CHECK(read(ends[1], page, 8191) == -1 && errno == EFAULT);
  CHECK(recv(ends[1], got + 1, 8191, MSG_WAITALL) == 8191 && !memcmp(got, sent, 8192));
}

// A transport may peek until it sees a whole header, which can lie across two frames.
static void peeking(void) {
  start(0);
  CHECK(write(ends[0], sent, 3000) == 3000 && write(ends[0], sent + 3000, 3000) == 3000 && recv(ends[1], got, 2990, MSG_WAITALL) == 2990);
  for (ssize_t seen = 0; seen < 40;) CHECK((seen = recv(ends[1], got, 40, MSG_PEEK)) > 0 && !memcmp(got, sent + 2990, seen));
}

static void copies(void) {
  start(0);
  const int first = dup(ends[0]), second = fcntl(ends[1], F_DUPFD_CLOEXEC, 100), third = dup2(first, 200);
  close(ends[0]), close(ends[1]);
  CHECK(passes_compressed(first, second, 5000));
  close(first);
  CHECK(passes_compressed(second, third, 5000) && passes_compressed(third, second, 5000));
}

// Whether or not the layer saw the socket close, what later has its number gets plain bytes.
static void reused_descriptors(void) {
  agree(PLENTY), fill(sent, LONG, 40);
  for (int round = 0, pipe_ends[2]; round < 3; round++) {
    make_pair(ends, 0), greet(ends);
    CHECK(!pipe(pipe_ends));
    if (round == 0) close(ends[0]);
    if (round < 2) CHECK(dup2(pipe_ends[1], ends[0]) == ends[0]);
    else syscall(SYS_dup3, pipe_ends[1], ends[0], 0);
    CHECK(write(ends[0], sent, 5000) == 5000 && read(pipe_ends[0], got, LONG) == 5000 && !memcmp(got, sent, 5000));
  }
}

static void children(void) {
  int status;
  start(0);
  for (int shares_memory = 0; shares_memory < 2; shares_memory++) {
    if (!(shares_memory ? vfork() : fork())) close(ends[0]), dup2(2, ends[1]), _exit(0);
    CHECK(wait(&status) > 0 && !status && passes_compressed(ends[0], ends[1], 5000));
  }
}

static _Atomic size_t accepted;

static void *read_to_end(void *unused) {
  size_t at = 0;
  usleep(50000);
  for (ssize_t n; (n = read(ends[1], got + at, LONG - at)); at += n) CHECK(n > 0 || (errno == ECONNRESET && at == accepted && !(n = 0)));
  return CHECK(at == accepted && !memcmp(got, sent, at)), unused;
}

// Every byte that was reported as written arrives, although a frame is half sent and notices come back.
static void ending(int by_shutdown) {
  pthread_t reader;
  start(8 << 10), fill(sent, LONG, 8);
  for (ssize_t n; (n = send(ends[0], sent + accepted, LONG - accepted, MSG_DONTWAIT)) > 0;) accepted += n;
  CHECK(errno == EAGAIN && totals().framed > 0);
  pthread_create(&reader, NULL, read_to_end, NULL);
  CHECK(!(by_shutdown ? shutdown(ends[0], SHUT_WR) : close(ends[0])));
  pthread_join(reader, NULL);
  if (by_shutdown) CHECK(passes_compressed(ends[1], ends[0], 2000) && send(ends[0], sent, 5000, MSG_NOSIGNAL) == -1 && errno == EPIPE);
}

static void closing(void) { ending(0); }
static void shutting_down(void) { ending(1); }

static void reset(void) {
  start(0);
  CHECK(passes_compressed(ends[0], ends[1], 5000));
  setsockopt(ends[0], SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger)), close(ends[0]);
  CHECK(poll(&(struct pollfd){ends[1], POLLIN, 0}, 1, PATIENCE_MS) == 1 && read(ends[1], got, 10) == -1 && errno == ECONNRESET);
  CHECK(send(ends[1], sent, 5000, MSG_NOSIGNAL) == -1 && errno == EPIPE);
}

static void zero_copy(void) {
  start(0);
  CHECK(passes_compressed(ends[0], ends[1], 5000) && !setsockopt(ends[0], SOL_SOCKET, SO_ZEROCOPY, &(int){1}, sizeof(int)));
  CHECK(send(ends[0], sent, 5000, MSG_ZEROCOPY) == 5000 && recv(ends[1], got, 5000, MSG_WAITALL) == 5000 && !memcmp(got, sent, 5000));
  CHECK(!passes_compressed(ends[0], ends[1], 5000) && passes_compressed(ends[1], ends[0], 5000));
}

static void pausing(void) {
  start(0);
  socket_layer_pause(1);
  CHECK(!passes_compressed(ends[0], ends[1], 5000));
  socket_layer_pause(0), shared.pending = 1;
  CHECK(!passes_compressed(ends[0], ends[1], 5000) && !codec_calls);
  shared.pending = 0;
  CHECK(passes_compressed(ends[0], ends[1], 5000));
  socket_layer.stop();
  CHECK(!passes_compressed(ends[0], ends[1], 5000));
}

// The kernel has exactly the bytes that were written.
static void is_untouched(int from, int to) {
  CHECK(write(from, sent, 5000) == 5000 && syscall(SYS_recvfrom, to, got, 5000, MSG_WAITALL, NULL, NULL) == 5000 && !memcmp(got, sent, 5000));
}

static void strangers(void) {
  struct sockaddr_in own_address;
  int early[2], late[2], foreign;
  const int own = listen_on_loopback(&own_address);
  connect_to(own, &own_address, early, 0), start(0), connect_to(own, &own_address, late, 0);
  for (int d = 0; d < 2; d++) is_untouched(early[d], early[1 - d]), is_untouched(late[d], late[1 - d]);
  // A process without Skein connects to MPI's listener.
  CHECK(!syscall(SYS_connect, foreign = syscall(SYS_socket, AF_INET, SOCK_STREAM, 0), &listener_address, sizeof listener_address));
  const int served = accept(listener, NULL, NULL);
  CHECK(!passes_compressed(foreign, served, 5000));
  is_untouched(served, foreign);
  // A rank that does not accept gets no offer.
  endpoint.accepts = 0, make_pair(late, 0), is_untouched(late[0], late[1]);
}

static void hooked(void) { make_pair(ends, 0), greet(ends), CHECK(adopt() == SOCKET_HOOKED); }
static void unused(void) { CHECK(adopt() == SOCKET_UNUSED); }
static void bypassed(void) { make_pair(ends, 0), greet(ends), is_untouched(ends[0], ends[1]), CHECK(adopt() == SOCKET_BYPASSED); }

// Connections beyond the limit on memory stay plain, whichever end lacks it. Closing gives the memory back.
static void many_connections(void) {
  enum { PAIRS = 400, LIMIT = 3 << 20 };
  static int all[PAIRS][2];
  int compressed = 0;
  agree(LIMIT), fill(sent, LONG, 40);
  for (int i = 0; i < PAIRS; i++) make_pair(all[i], 0), greet(all[i]), compressed += passes_compressed(all[i][i % 2], all[i][1 - i % 2], 20000);
  CHECK(compressed > 10 && compressed * 2 * 16 << 10 < LIMIT);
  for (int i = 0; i < PAIRS; i++) close(all[i][0]), close(all[i][1]);
  make_pair(ends, 0), greet(ends);
  CHECK(passes_compressed(ends[0], ends[1], 20000));
}

static struct socket_libc real;
static int system_calls;
static ssize_t count_send(int fd, const void *b, size_t n, int flags) { return system_calls++, real.send(fd, b, n, flags); }
static ssize_t count_sendmsg(int fd, const struct msghdr *m, int flags) { return system_calls++, real.sendmsg(fd, m, flags); }
static ssize_t count_recv(int fd, void *b, size_t n, int flags) { return system_calls++, real.recv(fd, b, n, flags); }
static ssize_t count_recvmsg(int fd, struct msghdr *m, int flags) { return system_calls++, real.recvmsg(fd, m, flags); }

static void raw_costs_nothing(void) {
  const int set = epoll_create1(0);
  start(0);
  epoll_ctl(set, EPOLL_CTL_ADD, ends[1], &(struct epoll_event){EPOLLIN, {0}});
  real = socket_libc;
  socket_libc.send = count_send, socket_libc.sendmsg = count_sendmsg, socket_libc.recv = count_recv, socket_libc.recvmsg = count_recvmsg;
  for (int length = 1; length < LEAST_BYTES; length++)
    CHECK(write(ends[0], sent, length) == length && epoll_wait(set, &(struct epoll_event){0}, 1, PATIENCE_MS) == 1 && read(ends[1], got, LONG) == length);
  CHECK(system_calls == 2 * (LEAST_BYTES - 1) && !codec_calls);
}

// A long streak of short writes soon needs hardly any headers, and a long write after it is still compressed.
static void short_writes(void) {
  start(0);
  for (int i = 0; i < 1100; i++) passes_compressed(ends[0], ends[1], 30);
  const struct socket_totals before = totals();
  for (int i = 0; i < 1000; i++) passes_compressed(ends[0], ends[1], 30);
  CHECK(totals().wire - before.wire < 30 * 1000 + 100 && passes_compressed(ends[0], ends[1], 20000));
}

// A kernel whose buffer has room for only a few more bytes.
static size_t room;
static ssize_t cramped_send(int fd, const void *bytes, size_t length, int flags) {
  if (!room) return socket_fail(EAGAIN);
  room -= length = socket_min(length, room);
  return syscall(SYS_sendto, fd, bytes, length, flags, NULL, 0);
}
static ssize_t cramped_sendmsg(int fd, const struct msghdr *m, int flags) {
  uint8_t joined[64];
  size_t length = 0;
  for (size_t i = 0; i < m->msg_iovlen; length += m->msg_iov[i++].iov_len) memcpy(joined + length, m->msg_iov[i].iov_base, m->msg_iov[i].iov_len);
  return cramped_send(fd, joined, length, flags);
}

// A write of one byte is not complete while its record's header is unsent, wherever the kernel cuts that.
static void cut_header(void) {
  start(0);
  CHECK(passes_compressed(ends[0], ends[1], 20000));
  const __typeof__(socket_libc) real = socket_libc;
  for (char cut = 1, byte; cut < SOCKET_HEAD_BYTES; cut++) {
    room = cut, socket_libc.send = cramped_send, socket_libc.sendmsg = cramped_sendmsg;
    CHECK(send(ends[0], &cut, 1, MSG_DONTWAIT) == -1 && errno == EAGAIN && !room);
    socket_libc = real;
    CHECK(send(ends[0], &cut, 1, MSG_DONTWAIT) == 1 && read(ends[1], &byte, 1) == 1 && byte == cut);
    CHECK(passes_compressed(ends[0], ends[1], 20000));
  }
}

// Takes the records of a few writes off the wire, changes a bit of a header or a frame, and puts them back.
static void damage(void) {
  static uint8_t wire[LONG];
  start(0);
  for (int i = 0; i < 3; i++) CHECK(write(ends[0], sent + 3000 * i, 3000) == 3000);
  ssize_t length = 0;
  for (const int64_t all = totals().frames; length < all;) length += syscall(SYS_recvfrom, ends[1], wire + length, LONG - length, 0, NULL, NULL);
  wire[1 + below(below(2) ? SOCKET_HEADER_BYTES : 100)] ^= 1 << below(3);
  CHECK(syscall(SYS_write, ends[0], wire, length) == length);
  recv(ends[1], got, 9000, MSG_WAITALL);
}

int main(int argc, char **argv) {
#define CASE(name) {#name, name}
  static const struct {
    const char *name;
    void (*run)(void);
  } cases[] = {CASE(blocking_threads), CASE(timeouts),  CASE(sleepers), CASE(bad_addresses), CASE(peeking), CASE(copies),
               CASE(reused_descriptors), CASE(children), CASE(closing),  CASE(shutting_down), CASE(reset),   CASE(zero_copy),
               CASE(pausing),          CASE(strangers), CASE(hooked),   CASE(unused),        CASE(bypassed), CASE(many_connections),
               CASE(raw_costs_nothing), CASE(short_writes), CASE(cut_header), CASE(damage)};
  state = argc > 2 ? atoi(argv[2]) : 1;
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    if (argc == 1) puts(cases[i].name);
    else if (!strcmp(argv[1], cases[i].name)) open_listener(), cases[i].run(), puts("ok");
  }
}
