#include "mirror.h"

#include "job.h"
#include "table.h"

enum {
  MIRROR_MOST_ENTRIES = 8192,
  MIRROR_MOST_EVENTS = 32,
  // Changing one entry of the set takes about as long as polling this many. So the mirror follows a list only once
  // polling it has cost as much, and a list that keeps changing takes at most twice its usual time.
  MIRROR_CHANGE_COST = 100,
  // A list that epoll refuses, such as one with a regular file, is tried again after this many entries have been polled.
  MIRROR_REFUSAL_COST = 1 << 24,
  // A descriptor may be closed by a way that has no hook, so one poll in this many is checked against the kernel's own.
  // Bytes may also arrive between the two looks, so the set is made anew only if some checks in a row fail.
  MIRROR_CHECK_EVERY = 128,
  MIRROR_MOST_DOUBTS = 3,
};

// A thread that finds it in use asks the kernel.
static struct {
  atomic_flag in_use;
  _Atomic int stale;
  _Atomic int set_after; // The epoll set's descriptor plus 1, or 0 if there is none.
  _Atomic nfds_t count;
  unsigned polls, doubts;
  int64_t polled; // The entries that the kernel has polled since the mirror last answered.
  struct pollfd entries[MIRROR_MOST_ENTRIES];
} mirror;

static int mirror_holds(nfds_t place, const struct pollfd *list, nfds_t count) {
  return place < count && place < mirror.count && list[place].fd == mirror.entries[place].fd && list[place].events == mirror.entries[place].events;
}

static nfds_t mirror_differences(const struct pollfd *list, nfds_t count) {
  const nfds_t held = mirror.count, both = socket_min(count, held);
  nfds_t differences = count + held - 2 * both;
  for (nfds_t i = 0; i < both; i++) differences += (list[i].fd != mirror.entries[i].fd) | (list[i].events != mirror.entries[i].events);
  return differences;
}

static void mirror_drop(void) {
  const int set = atomic_exchange(&mirror.set_after, 0) - 1;
  mirror.stale = mirror.count = mirror.doubts = 0;
  if (set >= 0) LIBC(close)(set);
}

static int mirror_has_connection(const struct pollfd *list, nfds_t count) {
  for (nfds_t i = 0; i < count; i++) {
    const struct socket_connection *c = socket_table_peek(list[i].fd);
    if (c && c->object.kind == SOCKET_CONNECTION && c->counted) return 1;
  }
  return 0;
}

// Gives 0 if epoll refuses. Linux gives poll's events and epoll's the same bits.
static int mirror_follow(const struct pollfd *list, nfds_t count) {
  if (!mirror.set_after) mirror.set_after = epoll_create1(EPOLL_CLOEXEC) + 1;
  const int set = mirror.set_after - 1;
  for (nfds_t i = 0; i < mirror.count; i++)
    if (!mirror_holds(i, list, count) && mirror.entries[i].fd >= 0 && LIBC(epoll_ctl)(set, EPOLL_CTL_DEL, mirror.entries[i].fd, NULL)) return 0;
  for (nfds_t i = 0; i < count; i++) {
    if (mirror_holds(i, list, count)) continue;
    mirror.entries[i] = list[i];
    if (list[i].fd >= 0 && LIBC(epoll_ctl)(set, EPOLL_CTL_ADD, list[i].fd, &(struct epoll_event){(uint16_t)list[i].events, {.u64 = i}})) return 0;
  }
  mirror.count = count;
  return 1;
}

// The kernel polls a list that the mirror does not hold.
static int mirror_miss(struct pollfd *list, nfds_t count, nfds_t differences) {
  if ((mirror.polled += count) >= (int64_t)differences * MIRROR_CHANGE_COST) {
    const int error = errno;
    mirror.polled = 0;
    if (!socket_rank.stopped && mirror_has_connection(list, count) && !mirror_follow(list, count)) {
      mirror_drop();
      mirror.polled = -MIRROR_REFUSAL_COST;
    }
    errno = error;
  }
  return LIBC(poll)(list, count, 0);
}

// The kernel polls a list that the mirror holds, and for which the set has just given some events.
static int mirror_check(struct pollfd *list, nfds_t count, const struct epoll_event *events, int reported) {
  const int ready = LIBC(poll)(list, count, 0);
  int same = ready == reported;
  for (int i = 0; i < reported && same; i++) same = events[i].data.u64 < count && (uint16_t)list[events[i].data.u64].revents == events[i].events;
  mirror.doubts = same ? 0 : mirror.doubts + 1;
  if (mirror.doubts == MIRROR_MOST_DOUBTS) mirror.stale = 1;
  return ready;
}

static int mirror_answer(struct pollfd *list, nfds_t count) {
  struct epoll_event events[MIRROR_MOST_EVENTS];
  const int ready = LIBC(epoll_wait)(mirror.set_after - 1, events, MIRROR_MOST_EVENTS, 0);
  mirror.polled = 0;
  if (ready < 0) { // The number no longer belongs to the set.
    mirror.set_after = 0;
    mirror.stale = 1;
  }
  if (ready < 0 || ready == MIRROR_MOST_EVENTS) return LIBC(poll)(list, count, 0);
  if (++mirror.polls % MIRROR_CHECK_EVERY == 0 || mirror.doubts) return mirror_check(list, count, events, ready);
  for (nfds_t i = 0; i < count; i++) list[i].revents = 0;
  for (int i = 0; i < ready; i++)
    if (events[i].data.u64 < count) list[events[i].data.u64].revents = events[i].events;
  return ready;
}

static void mirror_leave(atomic_flag **in_use) { atomic_flag_clear_explicit(*in_use, memory_order_release); }

int socket_mirror_poll(struct pollfd *list, nfds_t count) {
  if (!list || !count || count > MIRROR_MOST_ENTRIES || atomic_flag_test_and_set_explicit(&mirror.in_use, memory_order_acquire)) return LIBC(poll)(list, count, 0);
  __attribute__((cleanup(mirror_leave))) atomic_flag *in_use = &mirror.in_use; // The thread may be cancelled in a poll.
  if (mirror.stale) mirror_drop();
  const nfds_t differences = mirror_differences(list, count);
  return differences ? mirror_miss(list, count, differences) : mirror_answer(list, count);
}

void socket_mirror_forget(int fd) {
  if (!mirror.set_after || fd < 0) return;
  int held = fd == mirror.set_after - 1;
  for (nfds_t i = 0, count = mirror.count; i < count; i++) held |= mirror.entries[i].fd == fd;
  if (!held || !socket_job_is_own_process()) return;
  atomic_compare_exchange_strong(&mirror.set_after, &(int){fd + 1}, 0);
  mirror.stale = 1;
}

void socket_mirror_stop(void) {
  if (atomic_flag_test_and_set(&mirror.in_use)) return;
  mirror_drop();
  atomic_flag_clear(&mirror.in_use);
}
