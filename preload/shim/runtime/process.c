#include "process.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "credentials.h"

#define GO_TIMER_SLACK_NS 5000000L

// Go's runtime reserves addresses for its heap's index and for the C library's arenas. It also maps
// writable memory for the start of its heap, and a stack for each thread.
#define GO_RESERVED_BYTES (1536UL << 20)
#define GO_WRITTEN_BYTES (128UL << 20)
#define GO_THREADS 8

static _Thread_local struct go_entry *current;

// Go gives a thread an alternate signal stack when it first enters. The program's own is saved here until it is restored.
static _Thread_local stack_t signal_stack;
static _Thread_local enum { NOT_SAVED, SAVED, RESTORED } signal_stack_state;

// Go needs rounding to nearest, subnormals and no traps. The program gets its own mode
// back, and its own exception flags.
#if defined __x86_64__
static void default_fp(struct go_entry *e) {
  e->fp_control = __builtin_ia32_stmxcsr();
  __builtin_ia32_ldmxcsr(0x1f80);
}

static void restore_fp(const struct go_entry *e) { __builtin_ia32_ldmxcsr(e->fp_control); }

uint32_t rt_fp_mode(void) { return __builtin_ia32_stmxcsr() & ~0x3fu; }
#elif defined __aarch64__
static void default_fp(struct go_entry *e) {
  __asm__ volatile("mrs %0, fpcr; mrs %1, fpsr; msr fpcr, xzr" : "=r"(e->fp_control), "=r"(e->fp_status));
}

static void restore_fp(const struct go_entry *e) {
  __asm__ volatile("msr fpcr, %0; msr fpsr, %1" : : "r"(e->fp_control), "r"(e->fp_status));
}

uint32_t rt_fp_mode(void) {
  uint64_t control;
  __asm__ volatile("mrs %0, fpcr" : "=r"(control));
  return control;
}
#else
#error "the drop-in runs on amd64 and arm64"
#endif

// This is not pthread_sigmask, which leaves out the C library's own signals.
static uint64_t change_mask(int how, uint64_t signals) {
  uint64_t previous;
  syscall(SYS_rt_sigprocmask, how, &signals, &previous, sizeof previous);
  return previous;
}

// A handler would overflow a goroutine's stack, so all signals wait while Go code runs. A fault cannot
// wait, and ends the process. Returns the thread's mask.
static uint64_t hold_signals(void) {
  for (;; sched_yield()) {
    const uint64_t mask = change_mask(SIG_BLOCK, UINT64_MAX);
    if (rt_credentials_try_pin()) return mask;
    change_mask(SIG_SETMASK, mask);
  }
}

static void release_signals(const struct go_entry *e) {
  if (signal_stack_state == SAVED) sigaltstack(&signal_stack, NULL), signal_stack_state = RESTORED;
  rt_credentials_unpin();
  change_mask(SIG_SETMASK, e->mask);
}

void rt_go_waiting(int on) {
  if (!current) return;
  if (on) release_signals(current);
  else hold_signals();
}

int rt_go_is_entered(void) { return current != NULL; }

void rt_go_enter(struct go_entry *e) {
  e->mask = hold_signals();
  if (signal_stack_state == NOT_SAVED) sigaltstack(NULL, &signal_stack), signal_stack_state = SAVED;
  default_fp(e);
  e->outer = current;
  current = e;
}

void rt_go_leave(struct go_entry *e) {
  current = e->outer;
  restore_fp(e);
  release_signals(e);
}

// Go raises the limit on open files as it starts, so that is restored. Go's threads inherit the
// blocked signals and keep them blocked: see internal/nosignals. They inherit the timer
// slack too: without it Go's monitor would wake every 20 microseconds, on the rank's own core.
void rt_go_load(void (*load)(void)) {
  struct rlimit files;
  struct go_entry e;
  rt_go_enter(&e);
  getrlimit(RLIMIT_NOFILE, &files);
  const int slack = prctl(PR_GET_TIMERSLACK);
  prctl(PR_SET_TIMERSLACK, GO_TIMER_SLACK_NS);
  load();
  prctl(PR_SET_TIMERSLACK, (long)slack);
  setrlimit(RLIMIT_NOFILE, &files);
  rt_go_leave(&e);
}

static int can_map(int resource, size_t bytes, int protection) {
  struct rlimit limit;
  if (getrlimit(resource, &limit) || limit.rlim_cur == RLIM_INFINITY) return 1;
  void *probe = mmap(NULL, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return probe != MAP_FAILED && !munmap(probe, bytes);
}

// Go ends the process if it lacks room, so this tries the mappings first, and as much again for the program.
int rt_go_has_room(void) {
  pthread_attr_t defaults;
  size_t stack = 0;
  pthread_attr_init(&defaults);
  pthread_attr_getstacksize(&defaults, &stack);
  pthread_attr_destroy(&defaults);
  const size_t written = GO_WRITTEN_BYTES + GO_THREADS * stack;
  return can_map(RLIMIT_AS, 2 * (GO_RESERVED_BYTES + written), PROT_NONE) && can_map(RLIMIT_DATA, 2 * written, PROT_READ | PROT_WRITE);
}
