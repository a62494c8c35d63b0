// polls SEED: a poll that does not wait gives the kernel's own answer, however its list and its descriptors change.
#include "harness.h"

enum { PAIRS = 40, ENTRIES = 2 * PAIRS };

static struct pollfd list[ENTRIES + 1];
static int pairs[PAIRS][2], kernel_polls;
static nfds_t count = ENTRIES;

static int kernel_poll(struct pollfd *entries, nfds_t length, int milliseconds) {
  return syscall(SYS_ppoll, entries, length, &(struct timespec){0, milliseconds * 1000000L}, NULL, 0);
}

static int counted_poll(struct pollfd *entries, nfds_t length, int milliseconds) { return kernel_polls++, kernel_poll(entries, length, milliseconds); }

// Bytes may be on their way, so the answer counts only if the kernel's is the same before and after it.
static int agrees(void) {
  struct pollfd before[ENTRIES + 1], after[ENTRIES + 1];
  memcpy(before, list, sizeof list), memcpy(after, list, sizeof list);
  const int wanted = kernel_poll(before, count, 0), ready = poll(list, count, 0);
  kernel_poll(after, count, 0);
  return memcmp(before, after, sizeof list) || (ready == wanted && !memcmp(list, before, sizeof list));
}

static void spin(int polls) {
  while (polls--) CHECK(agrees());
}

// The first pair is a connection of the job's. Of the others, some are too, and the rest are not even TCP.
static void open_pair(int i) {
  if (i && below(2)) CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, pairs[i]));
  else make_pair(pairs[i], 0), greet(pairs[i]);
  for (int end = 0; end < 2; end++) list[2 * i + end] = (struct pollfd){pairs[i][end], POLLIN, 0};
}

static void change_something(void) {
  const int i = below(PAIRS), end = below(2);
  char byte;
  switch (below(12)) {
  case 0:
    list[2 * i + end].events ^= POLLOUT;
    break;
  case 1: // poll ignores a negative descriptor.
    list[2 * i + end].fd = ~list[2 * i + end].fd;
    break;
  case 2:
    count = ENTRIES - below(4);
    break;
  case 3: // A copy keeps the old socket alive, while a new one gets its number.
    if (!i) break;
    CHECK(write(pairs[i][0], "x", 1) == 1 && syscall(SYS_dup, pairs[i][1]) >= 0);
    close(pairs[i][0]), spin(2), close(pairs[i][1]);
    open_pair(i);
    break;
  case 4: case 5: case 6:
    CHECK(write(pairs[i][end], "x", 1) == 1);
    break;
  default:
    while (recv(pairs[i][end], &byte, 1, MSG_DONTWAIT) > 0) continue;
  }
}

static void drain(void) {
  char byte;
  for (int i = 0; i < ENTRIES; i++) {
    while (recv(pairs[i / 2][i % 2], &byte, 1, MSG_DONTWAIT) > 0) continue;
    list[i] = (struct pollfd){pairs[i / 2][i % 2], POLLIN, 0};
  }
  count = ENTRIES;
}

static int is_mirrored(void) {
  spin(1000);
  kernel_polls = 0;
  spin(1000);
  return kernel_polls < 20;
}

static int epoll_set(void) {
  for (int fd = 0; fd < 1024; fd++)
    if (!syscall(SYS_epoll_pwait, fd, &(struct epoll_event){0}, 1, 0, NULL, 0)) return fd;
  return -1;
}

int main(int argc, char **argv) {
  const int seed = state = argc > 1 ? atoi(argv[1]) : 1;
  open_listener(), agree(32 << 20);
  socket_libc.poll = counted_poll;
  for (int i = 0; i < PAIRS; i++) open_pair(i);
  CHECK(is_mirrored());
  for (int round = 0; round < 1000; round++) change_something(), spin(below(8) ? 4 : 150);

  // More are ready than one look at the set gives.
  drain();
  for (int i = 0; i < PAIRS; i++) CHECK(write(pairs[i][0], "x", 1) == 1);
  spin(300), drain();

  // A descriptor is replaced by a way that has no hook.
  int unseen[2];
  CHECK(is_mirrored() && !pipe(unseen) && write(unseen[1], "x", 1) == 1);
  list[ENTRIES] = (struct pollfd){dup(pairs[0][0]), POLLIN, 0}, count = ENTRIES + 1;
  close(list[ENTRIES].fd), CHECK(syscall(SYS_dup3, unseen[1], list[ENTRIES].fd, 0) >= 0 && is_mirrored());
  CHECK(syscall(SYS_dup3, unseen[0], list[ENTRIES].fd, 0) >= 0);
  for (int polls = 0; !poll(list, count, 0);) CHECK(++polls <= 128);
  CHECK(is_mirrored());
  // The file that it replaces is still open, and ready.
  CHECK(syscall(SYS_dup3, unseen[1], list[ENTRIES].fd, 0) >= 0);
  for (int polls = 0; poll(list, count, 0);) CHECK(++polls <= 128);
  CHECK(is_mirrored());

  // The program closes the set, and a file of its own gets the number.
  drain();
  CHECK(is_mirrored());
  const int set = epoll_set(), file = open("/dev/null", O_RDONLY);
  CHECK(set >= 0 && dup2(file, set) == set && is_mirrored() && fcntl(set, F_GETFD) >= 0);

  // No set is left once the rank has stopped, or if epoll refuses a descriptor.
  if (seed % 2) socket_layer.stop();
  else list[ENTRIES] = (struct pollfd){file, POLLIN, 0}, count = ENTRIES + 1;
  CHECK(!is_mirrored() && epoll_set() < 0);
  puts("ok");
}
