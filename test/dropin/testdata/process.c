// What a program has set up in its process must work as before. The arguments name the cases.
#include "check.h"
#include <fenv.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N = 1 << 16, THREADS = 3 };

static void wildcard_receive(void) {
  int message = 0, arrived;
  MPI_Request request;
  MPI_Comm comm;
  MPI_Comm_dup(WORLD, &comm);
  MPI_Irecv(&message, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &request);
  sum_on(comm, N);
  MPI_Test(&request, &arrived, MPI_STATUS_IGNORE);
  CHECK(!arrived, "the receive matched a message that nobody sent");
  MPI_Barrier(comm);
  MPI_Send(&(int){42}, 1, MPI_INT, (rank + 1) % ranks, 0, comm);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(message == 42, "received %d", message);
  MPI_Comm_free(&comm);
}

static int copies, deletions;

static int copy_attribute(MPI_Comm comm, int key, void *state, void *in, void *out, int *flag) {
  copies++, *(void **)out = in, *flag = 1;
  return MPI_SUCCESS;
}

// Libraries do collective work as their communicator is freed, or as MPI_Finalize frees MPI_COMM_SELF.
static int delete_attribute(MPI_Comm comm, int key, void *value, void *state) {
  deletions++;
  sum_on(WORLD, N);
  return MPI_SUCCESS;
}

static void attributes(void) {
  int key;
  MPI_Comm first, second;
  MPI_Comm_create_keyval(copy_attribute, delete_attribute, &key, NULL);
  MPI_Comm_dup(WORLD, &first);
  MPI_Comm_set_attr(first, key, &key);
  sum_on(first, N);
  CHECK(copies == 0, "the copy callback ran");
  MPI_Comm_dup(first, &second);
  MPI_Comm_free(&first);
  sum_on(second, N);
  MPI_Comm_free(&second);
  CHECK(copies == 1 && deletions == 2, "%d copies and %d deletions", copies, deletions);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, &key);
}

static sigjmp_buf rescue;

static void jump_back(int number) { siglongjmp(rescue, number); }

static void faults(void) {
  sum_on(WORLD, N);
  volatile char *forbidden = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  void (*before)(int) = signal(SIGSEGV, jump_back);
  if (!sigsetjmp(rescue, 1)) {
    *forbidden = 1;
    CHECK(0, "no fault");
  }
  signal(SIGSEGV, before);
}

// Moves values on which arithmetic would trap or flush, and checks their bits.
static void move_awkward_values(void) {
  static const uint32_t awkward[] = {0x7fa00001, 0x7f800000, 0x7f7fffff, 0xff7fffff, 0x00000001, 0x807fffff};
  float *in = floats(rank, N), *out = floats(99, N * ranks);
  memcpy(in + 100, awkward, sizeof awkward);
  MPI_Allgather(in, N, MPI_FLOAT, out, N, MPI_FLOAT, WORLD);
  for (int p = 0; p < ranks; p++) CHECK(!memcmp(out + p * N + 100, awkward, sizeof awkward), "rank %d's values changed", p);
  free(in), free(out);
}

static void traps(void) {
  const int enabled = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;
  feclearexcept(FE_ALL_EXCEPT);
  move_awkward_values();
  CHECK(!fetestexcept(enabled), "a call that only moves data raised exception flags %x", fetestexcept(enabled));
  if (feenableexcept(enabled) < 0) return; // Most Arm processors cannot trap.
  if (sigsetjmp(rescue, 1)) CHECK(0, "a call trapped");
  move_awkward_values();
  sum_on(WORLD, N);
  CHECK(fegetexcept() == enabled, "the enabled traps are now %x", fegetexcept());
  signal(SIGFPE, jump_back);
  if (!sigsetjmp(rescue, 1)) {
    volatile double zero = 0, quotient = 1 / zero;
    CHECK(0, "1/0 gave %g, and no trap", quotient);
  }
  fesetenv(FE_DFL_ENV);
}

static void start_flushing(void) {
#ifdef __x86_64__
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#else
  __builtin_aarch64_set_fpcr(__builtin_aarch64_get_fpcr() | 1 << 24);
#endif
}

static void flush_to_zero(void) {
  start_flushing();
  float *x = floats(rank, N);
  fesetround(FE_UPWARD);
  move_awkward_values();
  MPI_Allreduce(MPI_IN_PLACE, x, N, MPI_FLOAT, MPI_SUM, WORLD);
  volatile float small = FLT_MIN, half = small / 2;
  CHECK(half == 0 && fegetround() == FE_UPWARD, "the floating-point mode changed");
  fesetenv(FE_DFL_ENV);
  check_sum(x, N, ranks, abs_bound());
}

// MPI makes the short sum itself, while rank 0 waits in the long broadcast.
static void pending_sum_keeps_mode(void) {
  const double terms[] = {1e-310, rank ? 1e-30 : 1};
  double alone[2], pending[2];
  float *x = floats(rank, N);
  MPI_Request request;
  start_flushing(), fesetround(FE_UPWARD);
  MPI_Allreduce(terms, alone, 2, MPI_DOUBLE, MPI_SUM, WORLD);
  if (rank) usleep(20000);
  MPI_Iallreduce(terms, pending, 2, MPI_DOUBLE, MPI_SUM, WORLD, &request);
  MPI_Bcast(x, N, MPI_FLOAT, 1, WORLD), MPI_Bcast(x, N, MPI_FLOAT, 0, WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  fesetenv(FE_DFL_ENV);
  CHECK(alone[0] == 0 && alone[1] > 1 && pending[0] == 0 && pending[1] > 1, "the sums are %a and %a", pending[0], pending[1]);
  free(x);
}

// The same, while rank 0 is outside MPI. Where a thread of Skein's moves the long sum on, it makes the short one too.
static void sum_in_background_keeps_mode(void) {
  const long double term = rank ? 1e-40L : 1;
  long double sum;
  float *x = floats(rank, N);
  MPI_Request requests[2];
  fesetround(FE_UPWARD);
  if (rank) usleep(10000);
  MPI_Iallreduce(&term, &sum, 1, MPI_LONG_DOUBLE, MPI_SUM, WORLD, &requests[0]);
  if (rank) usleep(10000);
  MPI_Iallreduce(MPI_IN_PLACE, x, N, MPI_FLOAT, MPI_SUM, WORLD, &requests[1]);
  usleep(30000);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE), MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
  fesetenv(FE_DFL_ENV);
  CHECK(sum > 1, "the sum is %La", sum);
  free(x);
}

static void add_slowly(void *in, void *out, int *count, MPI_Datatype *type) { usleep(60000), *(int *)out += *(int *)in; }

// Rank 0 gives up its mode while that thread is inside MPI. Skein's own sums must then round to nearest.
static void mode_ends_in_background(void) {
  static float terms[N], sums[2][N];
  int one = 1, all;
  MPI_Op slow;
  MPI_Request requests[3];
  MPI_Op_create(add_slowly, 1, &slow);
  for (int i = 0; i < N; i++) terms[i] = rank ? 1e-30f : 1;
  if (rank) usleep(10000);
  else fesetround(FE_UPWARD);
  MPI_Iallreduce(&one, &all, 1, MPI_INT, slow, WORLD, &requests[0]);
  if (rank) usleep(100000);
  MPI_Iallreduce(terms, sums[0], N, MPI_FLOAT, MPI_SUM, WORLD, &requests[1]);
  if (!rank) usleep(40000), fesetenv(FE_DFL_ENV);
  MPI_Iallreduce(terms, sums[1], N, MPI_FLOAT, MPI_SUM, WORLD, &requests[2]);
  for (int i = 0; i < 3; i++) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  for (int round = 0; round < 20; round++) {
    MPI_Iallreduce(terms, sums[0], N, MPI_FLOAT, MPI_SUM, WORLD, &requests[0]);
    usleep(5000), MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    for (int i = 0; i < N; i++) CHECK(sums[0][i] == 1, "round %d gave %a", round, sums[0][i]);
  }
  MPI_Op_free(&slow);
}

static void fork_child(void) {
  int status;
  pid_t child = fork();
  if (child == 0) exit(7);
  CHECK(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 7, "the child's status is %x", status);
}

static void forks(void) {
  sum_on(WORLD, N);
  fork_child();
  CHECK(WEXITSTATUS(system("exit 3")) == 3, "system failed");
  sum_on(WORLD, N);
}

static void *sum_repeatedly(void *comm) {
  for (int i = 0; i < 4; i++) sum_on(*(MPI_Comm *)comm, N);
  return NULL;
}

static void threads(void) {
  MPI_Comm comms[THREADS];
  pthread_t ids[THREADS];
  for (int i = 0; i < THREADS; i++) MPI_Comm_dup(WORLD, &comms[i]);
  for (int i = 0; i < THREADS; i++) pthread_create(&ids[i], NULL, sum_repeatedly, &comms[i]);
  for (int i = 0; i < THREADS; i++) pthread_join(ids[i], NULL);
  for (int i = 0; i < THREADS; i++) MPI_Comm_free(&comms[i]);
}

int main(int argc, char **argv) {
  static const Case cases[] = {
      {"wildcard_receive", wildcard_receive}, {"attributes", attributes}, {"faults", faults},
      {"traps", traps}, {"flush_to_zero", flush_to_zero}, {"pending_sum_keeps_mode", pending_sum_keeps_mode},
      {"sum_in_background_keeps_mode", sum_in_background_keeps_mode}, {"mode_ends_in_background", mode_ends_in_background}, {"forks", forks}, {"threads", threads}};
  int provided;
  fork_child();
  signal(SIGFPE, jump_back);
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  join_world();
  CHECK(provided == MPI_THREAD_MULTIPLE, "the thread level is %d", provided);
  run_cases(cases, LENGTH(cases), argv + 1);
  return MPI_Finalize();
}
