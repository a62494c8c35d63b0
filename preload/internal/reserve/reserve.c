//go:build cgo && linux

// This is C because it runs beneath Go's runtime. See doc.go.
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#pragma GCC visibility push(default)
void *__real_mmap(void *at, size_t bytes, int protection, int flags, int fd, off_t offset);
void *__real_malloc(size_t bytes);
void *__real_aligned_alloc(size_t alignment, size_t bytes);
int __real_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument);
#pragma GCC visibility pop

#pragma GCC visibility push(hidden)

enum {
  STEP = 4 << 20,      // The reserve is given back in parts of this size.
  HEADROOM = 24 << 20, // This much is left free for MPI, which buffers the engine's messages.
  PROBE_GAP = 1 << 20, // The free room is measured whenever the core has taken this much more.
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static char *reserve;
static size_t held, taken_since_probe;
static int reserve_protection = PROT_NONE;

static void *map(size_t bytes) { return __real_mmap(NULL, bytes, reserve_protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0); }

static int is_free(size_t bytes) {
  void *probe = map(bytes);
  return probe != MAP_FAILED && !munmap(probe, bytes);
}

void reserve_hold(size_t bytes) {
  struct rlimit data;
  pthread_mutex_lock(&mutex);
  // ulimit -d counts only writable memory. Without that limit the reserve is inaccessible, and so is never committed.
  if (!getrlimit(RLIMIT_DATA, &data) && data.rlim_cur != RLIM_INFINITY) reserve_protection = PROT_READ | PROT_WRITE;
  size_t steps = bytes / STEP;
  while (steps && !is_free(2 * steps * STEP)) steps /= 2;
  if (steps && (reserve = map(steps * STEP)) != MAP_FAILED) held = steps * STEP;
  pthread_mutex_unlock(&mutex);
}

// Gives back one step of the reserve, unless a request is too large for the reserve to serve. The caller holds the lock.
static int give_back(size_t wanted) { return held && wanted <= held && !munmap(reserve + (held -= STEP), STEP); }

// Comes before the core takes memory, so that it does not take the last that MPI and the program have.
static void leave_headroom(size_t bytes) {
  if (__atomic_add_fetch(&taken_since_probe, bytes, __ATOMIC_RELAXED) < PROBE_GAP) return;
  __atomic_store_n(&taken_since_probe, 0, __ATOMIC_RELAXED);
  pthread_mutex_lock(&mutex);
  if (held && bytes <= held)
    while (!is_free(bytes + HEADROOM) && give_back(0)) continue;
  pthread_mutex_unlock(&mutex);
}

// Follows a failure for want of memory, and reports whether trying again may succeed.
static int made_room(size_t bytes) {
  pthread_mutex_lock(&mutex);
  const int made = give_back(bytes);
  pthread_mutex_unlock(&mutex);
  return made;
}

void *__wrap_mmap(void *at, size_t bytes, int protection, int flags, int fd, off_t offset) {
  void *memory;
  leave_headroom(bytes);
  while ((memory = __real_mmap(at, bytes, protection, flags, fd, offset)) == MAP_FAILED && errno == ENOMEM && made_room(bytes)) continue;
  return memory;
}

void *__wrap_malloc(size_t bytes) {
  void *memory;
  leave_headroom(bytes);
  while (!(memory = __real_malloc(bytes)) && made_room(bytes)) continue;
  return memory;
}

void *__wrap_aligned_alloc(size_t alignment, size_t bytes) {
  void *memory;
  leave_headroom(bytes);
  while (!(memory = __real_aligned_alloc(alignment, bytes)) && made_room(bytes)) continue;
  return memory;
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument) {
  size_t stack = 0;
  int error;
  if (attributes) pthread_attr_getstacksize(attributes, &stack);
  leave_headroom(stack);
  while ((error = __real_pthread_create(thread, attributes, run, argument)) == EAGAIN && made_room(stack)) continue;
  return error;
}
