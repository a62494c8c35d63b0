#include "process.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#define GO_TIMER_SLACK_NS 5000000L

static _Thread_local struct visit *current;
static _Thread_local int visited;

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

// A handler of the program's would overflow a goroutine's stack, so signals wait
// while Go code runs. Faults cannot wait.
static void hold_signals(sigset_t *previous) {
  static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
  sigset_t held;
  sigfillset(&held);
  for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&held, faults[i]);
  pthread_sigmask(SIG_BLOCK, &held, previous);
}

void waiting(int on) {
  if (!current) return;
  if (on) pthread_sigmask(SIG_SETMASK, &current->mask, NULL);
  else hold_signals(NULL);
}

int in_go(void) { return current != NULL; }

void enter_go(struct visit *v) {
  hold_signals(&v->mask);
  if (!visited) sigaltstack(NULL, &v->signal_stack); // Go sets one at a thread's first visit.
  default_fp(v);
  v->outer = current;
  current = v;
  nested++;
}

void leave_go(struct visit *v) {
  nested--;
  current = v->outer;
  restore_fp(v);
  if (!visited && !current) sigaltstack(&v->signal_stack, NULL), visited = 1;
  pthread_sigmask(SIG_SETMASK, &v->mask, NULL);
}

// Runs load, which starts the Go runtime, and takes back the signal handlers and the
// limit on open files. Go's threads inherit the held signals, and the timer slack:
// without it Go's monitor would wake every 20 microseconds, on the rank's own core.
void keeping_process_state(void (*load)(void)) {
  static struct sigaction actions[NSIG];
  struct rlimit files;
  struct visit v;
  enter_go(&v);
  getrlimit(RLIMIT_NOFILE, &files);
  for (int i = 1; i < NSIG; i++) sigaction(i, NULL, &actions[i]);
  const int slack = prctl(PR_GET_TIMERSLACK);
  prctl(PR_SET_TIMERSLACK, GO_TIMER_SLACK_NS);
  load();
  prctl(PR_SET_TIMERSLACK, (long)slack);
  for (int i = 1; i < NSIG; i++) {
    // Go's threads unblock these two, whose handlers thus keep the SA_ONSTACK that Go added.
    if (i == SIGCHLD || i == SIGPROF) continue;
    // Setting an action discards the signal if it is pending and to be ignored.
    struct sigaction now;
    if (sigaction(i, NULL, &now) == 0 && (now.sa_handler != actions[i].sa_handler || now.sa_flags != actions[i].sa_flags))
      sigaction(i, &actions[i], NULL);
  }
  setrlimit(RLIMIT_NOFILE, &files);
  leave_go(&v);
}
