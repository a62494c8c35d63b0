// Sums over a communicator that includes a spawned process, which is not preloaded.
#include "check.h"

int main(int argc, char **argv) {
  MPI_Comm inter, merged;
  // Open MPI 4 has no shared memory between jobs.
  setenv("OMPI_MCA_btl", "self,tcp", 1), setenv("OMPI_MCA_btl_tcp_if_include", "lo", 1);
  MPI_Init(&argc, &argv);
  join_world();
  MPI_Comm_get_parent(&inter);
  int spawned = inter != MPI_COMM_NULL;
  if (!spawned) MPI_Comm_spawn("env", (char *[]){"-u", "LD_PRELOAD", argv[0], NULL}, 1, MPI_INFO_NULL, 0, WORLD, &inter, MPI_ERRCODES_IGNORE);
  MPI_Intercomm_merge(inter, spawned, &merged);
  sum_on(merged, 1 << 16);
  MPI_Comm_free(&merged);
  MPI_Comm_disconnect(&inter);
  return MPI_Finalize();
}
