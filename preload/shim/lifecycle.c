// MPI_Init starts the core, and MPI_Finalize stops it.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "communicators.h"
#include "core.h"
#include "datatypes.h"
#include "slow.h"
#include "symbols.h"

// Without knowing the ABI, only the launcher can tell which rank should speak for all.
static void warn(const char *why) {
  static const char *const ranks[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"};
  const char *rank = NULL;
  for (size_t i = 0; !rank && i < sizeof ranks / sizeof *ranks; i++) rank = getenv(ranks[i]);
  if (!rank || !strcmp(rank, "0")) fprintf(stderr, "skein: warning: %s; every call goes to MPI uncompressed\n", why);
}

static void start(void) {
  if (go_is_loaded()) return warn("this program holds Go code, and a process can have only one Go runtime");
  switch (core_start()) {
  case UNKNOWN_MPI:
    return warn(shared.warning);
  case BAD_SETTINGS:
    ((int (*)(void))find("PMPI_Finalize"))();
    exit(1);
  case STARTED:
    start_datatypes();
    start_communicators();
  }
}

// Some libraries' MPI_Init calls PMPI_Init_thread.
int initialize(const struct hook *h, arguments a) {
  static int tried;
  const int error = call_mpi(h, a, NULL);
  if (!error && !nested && !tried++) start();
  return error;
}

int finalize(const struct hook *h, arguments a) {
  if (core_is_running()) core_stop();
  return call_mpi(h, a, NULL);
}
