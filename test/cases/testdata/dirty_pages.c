// An incremental checkpointer finds dirty pages by mprotect and SIGSEGV, and a receive writes to them.
// run: openmpi 2
// bound: always
#include "case.h"
#include <sys/mman.h>

static void dirty(int signal, siginfo_t *info, void *unused) { mprotect((void *)((long)info->si_addr & -4096L), 4096, PROT_READ | PROT_WRITE); }

int main(void) {
  start();
  int n = 1000;
  double *x = wave(n), *y = mmap(NULL, 8 * n, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = dirty, .sa_flags = SA_SIGINFO}, NULL);
  if (rank == 0) MPI_Send(x, n, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
  else MPI_Recv(y, n, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return finish(rank == 0 || y[n - 1] == (float)sin((n - 1) * 1e-3));
}
