// One thread makes a communicator while another sends. A probe for that message must leave MPI's own alone.
// run: openmpi 2
// bound: always
#include "case.h"
#include <pthread.h>

static int inter;

static void *make_communicator(void *unused) {
  MPI_Group all;
  MPI_Comm made;
  MPI_Comm_group(MPI_COMM_WORLD, &all);
  if (inter) MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, 1 - rank, 7, &made);
  else MPI_Comm_create_group(MPI_COMM_WORLD, all, 7, &made);
  MPI_Comm_free(&made);
  return NULL;
}

int main(int argc, char **argv) {
  int provided, n = 4096;
  inter = argc > 1;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  double *x = wave(n);
  if (rank == 1) {
    pthread_t thread;
    pthread_create(&thread, NULL, make_communicator, NULL);
    usleep(300000);
    MPI_Send(x, n, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD);
    pthread_join(thread, NULL);
  } else {
    MPI_Probe(1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(x, n, MPI_DOUBLE, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    make_communicator(NULL);
  }
  return finish(1);
}
