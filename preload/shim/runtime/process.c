#include "process.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define GO_TIMER_SLACK_NS 5000000L

// Go's runtime reserves addresses for its heap's index and for the C library's arenas. It also maps
// writable memory for the start of its heap, and a stack for each thread.
#define GO_RESERVED_BYTES (1536UL << 20)
#define GO_WRITTEN_BYTES (128UL << 20)
#define GO_THREADS 8

static _Thread_local struct go_entry *current;

// For setuid and its relatives, the C library has every thread answer signal 33. Its handler asks for an alternate stack.
#define SETXID_SIGNAL (1ULL << (33 - 1))
#define SETXID_STACK_BYTES (32 << 10)

// The destructors of these keys run just before and just after Go's own, since they are made before and after it.
static pthread_key_t setxid_stack, known_to_go;
static go_function *visit_go; // It does nothing there.

// Go needs rounding to nearest, subnormals and no traps. The program gets its own mode
// back, and its own exception flags.
#if defined __x86_64__
#define GO_FP_MODE 0x1f80

static struct fp_state read_fp(void) {
  const uint32_t both = __builtin_ia32_stmxcsr();
  return (struct fp_state){.mode = both & ~0x3fu, .flags = both & 0x3f};
}

static void write_fp(struct fp_state s) { __builtin_ia32_ldmxcsr(s.mode | s.flags); }

// Loading the x87's mode, which long doubles follow, could raise a trap that is pending. So only Go's own threads do it.
static uint32_t read_mode_to_lend(void) {
  uint16_t x87;
  __asm__ volatile("fnstcw %0" : "=m"(x87));
  return read_fp().mode | GO_FP_MODE | (x87 | 0x3fu) << 16;
}

static void borrow_mode(uint32_t mode) {
  const uint16_t x87 = mode >> 16;
  __asm__ volatile("fnclex; fldcw %0" : : "m"(x87));
  write_fp((struct fp_state){.mode = mode & 0xffff});
}
#elif defined __aarch64__
#define GO_FP_MODE 0

static struct fp_state read_fp(void) {
  uint64_t mode, flags;
  __asm__ volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(mode), "=r"(flags));
  return (struct fp_state){mode, flags};
}

static void write_fp(struct fp_state s) { __asm__ volatile("msr fpcr, %0; msr fpsr, %1" : : "r"((uint64_t)s.mode), "r"((uint64_t)s.flags)); }

static uint32_t read_mode_to_lend(void) { return read_fp().mode & ~0x9f00u; }

static void borrow_mode(uint32_t mode) { write_fp((struct fp_state){.mode = mode}); }
#else
#error "the drop-in runs on amd64 and arm64"
#endif

uint32_t rt_fp_mode(void) { return read_fp().mode; }

// A thread of Go's own calls MPI in the mode of the program's thread that entered Go last, but with no traps.
static uint32_t lent_mode;
static _Thread_local int borrows_mode;

static void lend_mode(void) {
  const uint32_t mode = read_mode_to_lend();
  if (!borrows_mode && mode != __atomic_load_n(&lent_mode, __ATOMIC_RELAXED)) __atomic_store_n(&lent_mode, mode, __ATOMIC_RELAXED);
}

void rt_go_calling(int on) {
  if (current && current->fp.mode == GO_FP_MODE) return;
  if (!on) write_fp((struct fp_state){.mode = GO_FP_MODE});
  else if (current) write_fp((struct fp_state){.mode = current->fp.mode});
  else borrows_mode = 1, borrow_mode(__atomic_load_n(&lent_mode, __ATOMIC_RELAXED));
}

// This is not pthread_sigmask, which leaves out the C library's own signals.
static uint64_t change_mask(int how, uint64_t signals) {
  uint64_t previous;
  syscall(SYS_rt_sigprocmask, how, &signals, &previous, sizeof previous);
  return previous;
}

// Gives this thread the shim's alternate stack. That fails if it is running on the program's.
static int use_setxid_stack(stack_t *previous) {
  void *stack = pthread_getspecific(setxid_stack);
  if (!stack && pthread_setspecific(setxid_stack, stack = malloc(SETXID_STACK_BYTES))) return free(stack), 0;
  return stack && !sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = SETXID_STACK_BYTES}, previous);
}

// A handler would overflow a goroutine's stack, so signals wait while Go code runs. A fault cannot wait, and ends the
// process. Nor can setuid's signal: until it is answered no thread can start, and Go may need one to go on.
static void hold_signals(struct go_entry *e) {
  e->mask = change_mask(SIG_BLOCK, ~SETXID_SIGNAL);
  if (!use_setxid_stack(&e->signal_stack)) change_mask(SIG_BLOCK, SETXID_SIGNAL), sigaltstack(NULL, &e->signal_stack);
}

static void release_signals(const struct go_entry *e) {
  sigaltstack(&e->signal_stack, NULL);
  change_mask(SIG_SETMASK, e->mask);
}

void rt_go_waiting(int on) {
  if (!current) return;
  if (on) release_signals(current);
  else hold_signals(current);
}

int rt_go_is_entered(void) { return current != NULL; }

// At a thread's first entry, Go blocks even setuid's signal while it waits for a spare record of a thread. An entry leaves
// one spare, so threads that come one at a time never wait there.
static void introduce_thread(void) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&mutex);
  visit_go();
  pthread_mutex_unlock(&mutex);
  pthread_setspecific(known_to_go, &known_to_go);
}

// When a thread ends, Go sets the mask of its first entry, which holds all signals. The program's destructors may follow.
static _Thread_local uint64_t mask_at_exit;

static void before_go_lets_go(void *stack) { mask_at_exit = change_mask(SIG_BLOCK, 0), free(stack); }

static void after_go_lets_go(void *unused) { (void)unused, change_mask(SIG_SETMASK, mask_at_exit); }

void rt_go_enter(struct go_entry *e) {
  hold_signals(e);
  lend_mode();
  e->fp = read_fp(), write_fp((struct fp_state){.mode = GO_FP_MODE});
  e->outer = current;
  current = e;
  if (visit_go && !pthread_getspecific(known_to_go)) introduce_thread();
}

void rt_go_leave(struct go_entry *e) {
  current = e->outer;
  write_fp(e->fp);
  release_signals(e);
}

// Go raises the limit on open files as it starts, so that is restored. Go's threads inherit the
// blocked signals and keep them blocked: see internal/nosignals. They inherit the timer
// slack too: without it Go's monitor would wake every 20 microseconds, on the rank's own core.
void rt_go_load(go_function *(*load)(void)) {
  struct rlimit files;
  struct go_entry e;
  pthread_key_create(&setxid_stack, before_go_lets_go);
  rt_go_enter(&e);
  getrlimit(RLIMIT_NOFILE, &files);
  const int slack = prctl(PR_GET_TIMERSLACK);
  prctl(PR_SET_TIMERSLACK, GO_TIMER_SLACK_NS);
  visit_go = load();
  pthread_key_create(&known_to_go, after_go_lets_go);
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
