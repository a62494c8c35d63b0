// Rank 0 makes a collective through the preloaded library, and rank 1 goes round it. That hangs, so
// rank 0 ends the job once the library has written a line to stderr, and prints that line.
#include "soundness.h"
#include <pthread.h>
#include <time.h>

static _Atomic int hasty;
static int ends[2];

// Once hasty is set, a second passes in 20 ms.
time_t time(time_t *result) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  if (hasty) now.tv_sec = now.tv_sec * 50 + now.tv_nsec / 20000000;
  return result ? *result = now.tv_sec : now.tv_sec;
}

static void *relay(void *unused) {
  char line[1024];
  if (fgets(line, sizeof line, fdopen(ends[0], "r"))) fputs(line, stdout), fflush(stdout);
  usleep(200000); // Launchers drop what is unread when a job fails.
  _exit(1);
}

int main(void) {
  enum { N = 1 << 16 };
  pthread_t thread;
  MPI_Init(NULL, NULL);
  join_world();
  if (rank == 0 && !pipe(ends)) dup2(ends[1], 2), pthread_create(&thread, NULL, relay, NULL), hasty = 1;
  (rank ? BY_DLSYM(MPI_Alltoall) : MPI_Alltoall)(floats(rank, 2 * N), N, MPI_FLOAT, floats(9, 2 * N), N, MPI_FLOAT, WORLD);
  return MPI_Finalize();
}
