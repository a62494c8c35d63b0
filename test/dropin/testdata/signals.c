// Every signal in every arrangement, while sums run.
//
//   signals before|after CASE...
//
// The first argument says whether the handlers and the alternate stack are set before MPI_Init or after.
#include "check.h"
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/time.h>
#include <time.h>

enum { N = 1 << 16, FRAME = 64 << 10, ALTERNATE = 4 * FRAME };

#define EACH_SIGNAL(s) for (int s = 1; s < NSIG; s++) if (is_catchable(s))

static int is_catchable(int s) { return s != SIGKILL && s != SIGSTOP && (s <= SIGSYS || s >= SIGRTMIN); }

static int delivered[NSIG], on_strange_thread, on_strange_stack, handler_flags;
static char alternate[ALTERNATE];
static _Thread_local struct { char *low; size_t size; int has_alternate; } own;

static void adopt_thread(void) {
  pthread_attr_t attributes;
  pthread_getattr_np(pthread_self(), &attributes);
  pthread_attr_getstack(&attributes, (void **)&own.low, &own.size);
  pthread_attr_destroy(&attributes);
}

static int count_of(int s) { return __atomic_load_n(&delivered[s], __ATOMIC_RELAXED); }

static void handler(int s) {
  volatile char frame[FRAME];
  for (int i = 0; i < FRAME; i += 64) frame[i] = s;
  const int alternated = own.has_alternate && handler_flags & SA_ONSTACK;
  if (!own.low) on_strange_thread = s;
  else if ((uintptr_t)frame - (uintptr_t)(alternated ? alternate : own.low) >= (alternated ? ALTERNATE : own.size)) on_strange_stack = s;
  __atomic_add_fetch(&delivered[s], 1, __ATOMIC_RELAXED);
}

static void install(void (*action)(int), int flags) {
  handler_flags = flags;
  EACH_SIGNAL(s) sigaction(s, &(struct sigaction){.sa_handler = action, .sa_flags = flags | SA_RESTART}, NULL);
}

static void set_alternate(int on) {
  own.has_alternate = on;
  sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = ALTERNATE, .ss_flags = on ? 0 : SS_DISABLE}, NULL);
}

static void check_handlers_ran_at_home(void) {
  CHECK(!on_strange_thread, "signal %d went to a thread that is not the program's", on_strange_thread);
  CHECK(!on_strange_stack, "the handler of signal %d ran on the wrong stack", on_strange_stack);
}

static float *terms, *total;

// Nearly all of this is spent inside the call, as it is not in sum_on.
static void sum(void) { MPI_Allreduce(terms, total, N, MPI_FLOAT, MPI_SUM, WORLD); }

static void sum_without_blocking(void) {
  MPI_Request request;
  MPI_Iallreduce(terms, total, N, MPI_FLOAT, MPI_SUM, WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void sum_until(int (*done)(void)) {
  const time_t deadline = time(NULL) + 20;
  for (int all = 0, mine; !all; MPI_Allreduce(&mine, &all, 1, MPI_INT, MPI_LAND, WORLD)) {
    sum(), sum_without_blocking();
    mine = done();
    CHECK(time(NULL) < deadline, "the signals did not come");
  }
  check_sum(total, N, ranks, 0);
  check_handlers_ran_at_home();
}

static sigset_t everything, nothing;

static void block(const sigset_t *set) { pthread_sigmask(SIG_SETMASK, set, NULL); }

// Sends each signal three times, to the process and to the thread in turn, and waits until it has come.
static pthread_t target;
static int all_sent;

static void *send_each(void *unused) {
  for (int round = 0; round < 3; round++) EACH_SIGNAL(s) {
    const int before = count_of(s);
    round % 2 ? pthread_kill(target, s) : kill(getpid(), s);
    while (count_of(s) == before) usleep(50);
  }
  __atomic_store_n(&all_sent, 1, __ATOMIC_RELAXED);
  return NULL;
}

static int were_all_sent(void) { return __atomic_load_n(&all_sent, __ATOMIC_RELAXED); }

static void take_each(void) {
  pthread_t sender;
  memset(delivered, 0, sizeof delivered);
  target = pthread_self(), all_sent = 0;
  pthread_create(&sender, NULL, send_each, NULL);
  sum_until(were_all_sent);
  pthread_join(sender, NULL);
  EACH_SIGNAL(s) CHECK(count_of(s) == 3, "signal %d came %d times, not 3", s, count_of(s));
}

static void handlers(void) { take_each(); }
static void on_absent_stack(void) { set_alternate(0), install(handler, SA_ONSTACK), take_each(); }
static void on_alternate_stack(void) { set_alternate(1), install(handler, SA_ONSTACK), take_each(); }

static void on_a_thread(void *(*body)(void *)) {
  pthread_t thread;
  block(&everything);
  pthread_create(&thread, NULL, body, NULL);
  pthread_join(thread, NULL);
  block(&nothing);
}

// A signal comes while the thread waits in its very first call.
static void *first_call(void *unused) {
  adopt_thread();
  block(&nothing);
  if (rank == 0) ualarm(1000, 1000);
  else usleep(50000);
  sum();
  ualarm(0, 0);
  stack_t stack;
  CHECK(!sigaltstack(NULL, &stack) && stack.ss_flags == SS_DISABLE, "the thread was left an alternate stack");
  take_each();
  return NULL;
}

static void new_thread(void) { install(handler, SA_ONSTACK), on_a_thread(first_call); }

// One at a time, since sending SIGCONT discards the signals that stop, and the reverse.
static void blocked(void) {
  install(SIG_DFL, 0);
  block(&everything);
  EACH_SIGNAL(s) {
    sigset_t one;
    sigemptyset(&one), sigaddset(&one, s);
    kill(getpid(), s);
    sum(), sum_without_blocking();
    CHECK(sigtimedwait(&one, NULL, &(struct timespec){0}) == s, "signal %d was lost", s);
  }
  install(handler, 0);
  block(&nothing);
}

static void ignored(void) {
  install(SIG_IGN, 0);
  EACH_SIGNAL(s) {
    kill(getpid(), s), sum();
    CHECK(signal(s, SIG_IGN) == SIG_IGN, "signal %d is no longer ignored", s);
  }
  install(handler, 0);
}

static int did_all_tick(void) { return count_of(SIGALRM) > 20 && count_of(SIGVTALRM) > 20 && count_of(SIGPROF) > 20 && count_of(SIGRTMIN) > 20; }

static void set_timers(timer_t timer, int microseconds) {
  const struct timeval t = {0, microseconds};
  for (int which = ITIMER_REAL; which <= ITIMER_PROF; which++) setitimer(which, &(struct itimerval){t, t}, NULL);
  timer_settime(timer, 0, &(struct itimerspec){{0, 1000 * microseconds}, {0, 1000 * microseconds}}, NULL);
}

static void timers(void) {
  timer_t timer;
  memset(delivered, 0, sizeof delivered);
  timer_create(CLOCK_PROCESS_CPUTIME_ID, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN}, &timer);
  set_timers(timer, 500);
  sum_until(did_all_tick);
  set_timers(timer, 0);
}

static void timers_on_stack(void) { set_alternate(1), install(handler, SA_ONSTACK), timers(); }

// A watchdog must fire in a call that cannot end: rank 1 joins it only once the handler has run.
static pid_t pids[2];

static void wake_peer(int s) { kill(pids[1], SIGUSR2); }

static void watchdog(void) {
  sigset_t wake;
  sigemptyset(&wake), sigaddset(&wake, SIGUSR2);
  block(&wake);
  MPI_Allgather(&(int){getpid()}, 1, MPI_INT, pids, 1, MPI_INT, WORLD);
  signal(SIGALRM, wake_peer);
  for (int blocking = 0; blocking < 2; blocking++) {
    if (rank == 0) ualarm(30000, 0);
    else CHECK(sigtimedwait(&wake, NULL, &(struct timespec){20}) == SIGUSR2, "the other rank's alarm never came");
    blocking ? sum() : sum_without_blocking();
  }
  install(handler, 0);
  block(&nothing);
}

// The C library has every thread answer a signal of its own for this.
static void set_group(void) { CHECK(!setgid(getgid()), "setgid: %s", strerror(errno)); }

static void *set_ids(void *unused) {
  for (int i = 0; i < 100; i++) set_group();
  __atomic_store_n(&all_sent, 1, __ATOMIC_RELAXED);
  return NULL;
}

static void ids(void) {
  pthread_t thread;
  all_sent = 0;
  set_alternate(0);
  pthread_create(&thread, NULL, set_ids, NULL);
  sum_until(were_all_sent);
  pthread_join(thread, NULL);
}

static void *sum_alone(void *comm) {
  float *own = floats(99, N);
  MPI_Allreduce(terms, own, N, MPI_FLOAT, MPI_SUM, *(MPI_Comm *)comm);
  check_sum(own, N, ranks, 0);
  free(own);
  return NULL;
}

// Rank 0's threads wait in sums, which rank 1 joins only once rank 0 has changed its IDs.
static void ids_while_waiting(void) {
  enum { THREADS = 3 };
  MPI_Comm comms[THREADS];
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) MPI_Comm_dup(WORLD, &comms[i]), sum_alone(&comms[i]);
  if (rank == 1) MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
  for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, sum_alone, &comms[i]);
  if (rank == 0) usleep(100000), set_group(), MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL), MPI_Comm_free(&comms[i]);
}

static pthread_barrier_t crowd;

static void *sum_in_crowd(void *comm) { return pthread_barrier_wait(&crowd), sum_alone(comm); }

static void *set_ids_until_all_sent(void *unused) {
  while (!were_all_sent()) set_group();
  return NULL;
}

// Many threads make their first call at once, so Go must start threads of its own while others still wait to enter it.
static void ids_as_threads_enter(void) {
  enum { THREADS = 64 };
  MPI_Comm comms[THREADS];
  pthread_t threads[THREADS], setter;
  pthread_barrier_init(&crowd, NULL, THREADS + 1);
  for (int i = 0; i < THREADS; i++) MPI_Comm_dup(WORLD, &comms[i]), pthread_create(&threads[i], NULL, sum_in_crowd, &comms[i]);
  all_sent = 0;
  pthread_create(&setter, NULL, set_ids_until_all_sent, NULL);
  pthread_barrier_wait(&crowd);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  __atomic_store_n(&all_sent, 1, __ATOMIC_RELAXED), pthread_join(setter, NULL);
  for (int i = 0; i < THREADS; i++) MPI_Comm_free(&comms[i]);
}

static void check_mask_at_exit(void *unused) {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, NULL, &mask);
  EACH_SIGNAL(s) CHECK(sigismember(&mask, s) == (s == SIGUSR1), "the mask of a thread's destructor is wrong for signal %d", s);
}

static void *sum_and_exit(void *unused) {
  sigset_t one;
  pthread_key_t key;
  adopt_thread();
  pthread_key_create(&key, check_mask_at_exit), pthread_setspecific(key, &own);
  sum();
  sigemptyset(&one), sigaddset(&one, SIGUSR1), block(&one);
  return NULL;
}

static void thread_exit(void) { on_a_thread(sum_and_exit); }

// The worst moment to change IDs is when Go is about to start a thread, for which another may be waiting.
static sem_t go_starts_thread;
static _Atomic int initializing = 1;

static void *set_ids_as_go_starts_threads(void *unused) {
  while (initializing)
    if (!sem_wait(&go_starts_thread)) set_group();
  return NULL;
}

// Prints what MPI_Init and a sum have left, to compare with plain MPI.
static void state(void) {
  sigset_t mask;
  stack_t stack;
  pthread_sigmask(SIG_BLOCK, NULL, &mask), sigaltstack(NULL, &stack);
  if (rank != 0) return;
  printf("stack %d %zu\n", stack.ss_flags, stack.ss_size);
  EACH_SIGNAL(s) {
    struct sigaction a;
    sigaction(s, NULL, &a);
    const char *whose = a.sa_handler == SIG_DFL ? "default" : a.sa_handler == SIG_IGN ? "ignored" : a.sa_handler == handler ? "ours" : "other";
    printf("signal %d %s %x %d\n", s, whose, a.sa_flags, sigismember(&mask, s));
  }
}

// Threads start with every signal blocked, unless they are the drop-in's. So only those could take one unasked.
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *), void *argument) {
  Dl_info caller;
  sigset_t mask;
  const int is_ours = dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "libskein");
  if (is_ours && initializing) sem_post(&go_starts_thread), usleep(5000);
  pthread_sigmask(SIG_BLOCK, is_ours ? NULL : &everything, &mask);
  const int error = ((typeof(pthread_create) *)dlsym(RTLD_NEXT, "pthread_create"))(thread, attributes, body, argument);
  if (!is_ours) block(&mask);
  return error;
}

int main(int argc, char **argv) {
  static const Case cases[] = {
      {"handlers", handlers}, {"on_absent_stack", on_absent_stack}, {"on_alternate_stack", on_alternate_stack}, {"new_thread", new_thread},
      {"blocked", blocked}, {"ignored", ignored}, {"timers", timers}, {"timers_on_stack", timers_on_stack},
      {"watchdog", watchdog}, {"ids", ids}, {"ids_while_waiting", ids_while_waiting},
      {"ids_as_threads_enter", ids_as_threads_enter}, {"thread_exit", thread_exit}};
  const int before = !strcmp(argv[1], "before");
  int provided;
  pthread_t setter;
  sigfillset(&everything);
  adopt_thread();
  sem_init(&go_starts_thread, 0, 0);
  pthread_create(&setter, NULL, set_ids_as_go_starts_threads, NULL);
  if (before) set_alternate(1), install(handler, 0);
  MPI_Init_thread(NULL, NULL, before ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED, &provided);
  initializing = 0;
  sem_post(&go_starts_thread), pthread_join(setter, NULL);
  join_world();
  terms = floats(rank, N), total = floats(99, N);
  sum();
  state();
  // Even of those set before, MPI may have replaced a few.
  EACH_SIGNAL(s) {
    struct sigaction now;
    if (sigaction(s, NULL, &now), now.sa_handler != handler) sigaction(s, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
  }
  run_cases(cases, LENGTH(cases), argv + 2);
  return MPI_Finalize();
}
