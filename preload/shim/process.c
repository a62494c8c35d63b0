#include "process.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define GO_TIMER_SLACK_NS 5000000L

// What the runtime maps: the heap's index and the C library's arenas, the first of the heap, and stacks.
#define GO_RESERVED_BYTES (1536UL << 20)
#define GO_WRITTEN_BYTES (128UL << 20)
#define GO_THREADS 8

static _Thread_local struct visit *current;

// Go gives a thread an alternate signal stack at its first visit. The program's is kept here until it is put back.
static _Thread_local stack_t signal_stack;
static _Thread_local enum { UNVISITED, KEPT, PUT_BACK } signal_stack_is;

// Go needs rounding to nearest, subnormals and no traps. The program gets its own mode
// back, and its own exception flags.
#if defined __x86_64__
static void default_fp(struct visit *v) {
  v->fp_control = __builtin_ia32_stmxcsr();
  __builtin_ia32_ldmxcsr(0x1f80);
}

static void restore_fp(const struct visit *v) { __builtin_ia32_ldmxcsr(v->fp_control); }
#elif defined __aarch64__
static void default_fp(struct visit *v) {
  __asm__ volatile("mrs %0, fpcr; mrs %1, fpsr; msr fpcr, xzr" : "=r"(v->fp_control), "=r"(v->fp_status));
}

static void restore_fp(const struct visit *v) {
  __asm__ volatile("msr fpcr, %0; msr fpsr, %1" : : "r"(v->fp_control), "r"(v->fp_status));
}
#else
#error "the drop-in runs on amd64 and arm64"
#endif

// A handler would overflow a goroutine's stack, so all signals wait while Go code runs: the
// C library's too, which pthread_sigmask leaves out. A fault cannot wait, and ends the process.
static void hold_signals(uint64_t *previous) {
  syscall(SYS_rt_sigprocmask, SIG_BLOCK, &(uint64_t){UINT64_MAX}, previous, sizeof *previous);
}

static void release_signals(const struct visit *v) {
  if (signal_stack_is == KEPT) sigaltstack(&signal_stack, NULL), signal_stack_is = PUT_BACK;
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &v->mask, NULL, sizeof v->mask);
}

void waiting(int on) {
  if (!current) return;
  if (on) release_signals(current);
  else hold_signals(NULL);
}

int in_go(void) { return current != NULL; }

void enter_go(struct visit *v) {
  hold_signals(&v->mask);
  if (signal_stack_is == UNVISITED) sigaltstack(NULL, &signal_stack), signal_stack_is = KEPT;
  default_fp(v);
  v->outer = current;
  current = v;
  nested++;
}

void leave_go(struct visit *v) {
  nested--;
  current = v->outer;
  restore_fp(v);
  release_signals(v);
}

// Runs load, which starts the Go runtime, and takes back the limit on open files. Go's
// threads inherit the held signals, for good: see internal/nosignals. They inherit the timer
// slack too: without it Go's monitor would wake every 20 microseconds, on the rank's own core.
void keeping_process_state(void (*load)(void)) {
  struct rlimit files;
  struct visit v;
  enter_go(&v);
  getrlimit(RLIMIT_NOFILE, &files);
  const int slack = prctl(PR_GET_TIMERSLACK);
  prctl(PR_SET_TIMERSLACK, GO_TIMER_SLACK_NS);
  load();
  prctl(PR_SET_TIMERSLACK, (long)slack);
  setrlimit(RLIMIT_NOFILE, &files);
  leave_go(&v);
}

static int can_map(int resource, size_t bytes, int protection) {
  struct rlimit limit;
  if (getrlimit(resource, &limit) || limit.rlim_cur == RLIM_INFINITY) return 1;
  void *probe = mmap(NULL, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return probe != MAP_FAILED && !munmap(probe, bytes);
}

// Go ends the process if it lacks room, so we ask first, and for as much again for the program.
int has_room_for_go(void) {
  pthread_attr_t defaults;
  size_t stack = 0;
  pthread_attr_init(&defaults);
  pthread_attr_getstacksize(&defaults, &stack);
  pthread_attr_destroy(&defaults);
  const size_t written = GO_WRITTEN_BYTES + GO_THREADS * stack;
  return can_map(RLIMIT_AS, 2 * (GO_RESERVED_BYTES + written), PROT_NONE) && can_map(RLIMIT_DATA, 2 * written, PROT_READ | PROT_WRITE);
}
