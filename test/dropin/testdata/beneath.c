// beneath CASE...: traffic that only the socket layer compresses. Each case checks what arrives.
#include "check.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum { COUNT = 40000 };

static _Alignas(4096) double own[COUNT], got[COUNT]; // MPICH 4.0 misplaces a window that is not aligned

static double value(int of, int i) { return (i / 16 + of) * 0.25; }

static void prepare(void) {
  for (int i = 0; i < COUNT; i++) own[i] = value(rank, i), got[i] = -1;
}

static void want_from(int of) {
  for (int i = 0; i < COUNT; i++) CHECK(got[i] == value(of, i), "value %d is %g", i, got[i]);
}

static int next(void) { return (rank + 1) % ranks; }
static int previous(void) { return (rank + ranks - 1) % ranks; }

static void one_sided(void) {
  MPI_Win window;
  prepare();
  MPI_Win_create(got, sizeof got, sizeof *got, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_fence(0, window);
  MPI_Put(own, COUNT, MPI_DOUBLE, next(), 0, COUNT, MPI_DOUBLE, window);
  MPI_Win_fence(0, window);
  want_from(previous());
  MPI_Win_fence(0, window);
  MPI_Get(own, COUNT, MPI_DOUBLE, previous(), 0, COUNT, MPI_DOUBLE, window);
  MPI_Win_free((MPI_Win_fence(0, window), &window));
  memcpy(got, own, sizeof got);
  want_from((previous() + ranks - 1) % ranks);
}

static void non_blocking(void) {
  MPI_Request request;
  prepare();
  MPI_Ibcast(rank ? got : own, COUNT, MPI_DOUBLE, 0, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (rank) want_from(0);
  MPI_Iallreduce(own, got, COUNT, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  want_from(ranks - 1);
}

// The ranks' values are interleaved in the file, so they pass through the rank that writes.
static void file(void) {
  MPI_File f;
  MPI_Datatype stripes;
  prepare();
  MPI_Type_vector(COUNT / 100, 100, 100 * ranks, MPI_DOUBLE, &stripes), MPI_Type_commit(&stripes);
  MPI_File_open(MPI_COMM_WORLD, "/dev/shm/beneath", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &f);
  MPI_File_set_view(f, 100 * sizeof *own * rank, MPI_DOUBLE, stripes, "native", MPI_INFO_NULL);
  MPI_File_write_all(f, own, COUNT, MPI_DOUBLE, MPI_STATUS_IGNORE);
  MPI_File_sync(f), MPI_Barrier(MPI_COMM_WORLD), MPI_File_sync(f);
  MPI_File_read_at_all(f, 0, got, COUNT, MPI_DOUBLE, MPI_STATUS_IGNORE);
  MPI_File_close(&f), MPI_Type_free(&stripes);
  want_from(rank);
}

static void shift(void) {
  prepare();
  MPI_Sendrecv(own, COUNT, MPI_DOUBLE, next(), 0, got, COUNT, MPI_DOUBLE, previous(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  want_from(previous());
}

static void paused(void) { MPI_Pcontrol(0), shift(), MPI_Pcontrol(1); }

// The program's own connection between two ranks, whose reader goes round the C library.
static void own_socket(void) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = inet_addr("10.77.0.1")};
  int fd = socket(AF_INET, SOCK_STREAM, 0);
  prepare();
  if (!rank) CHECK(!bind(fd, (void *)&address, sizeof address) && !listen(fd, 1) && !getsockname(fd, (void *)&address, &(socklen_t){sizeof address}), "listening");
  MPI_Bcast(&address, sizeof address, MPI_BYTE, 0, MPI_COMM_WORLD);
  if (rank == ranks - 1) CHECK(!connect(fd, (void *)&address, sizeof address) && write(fd, own, sizeof own) == sizeof own, "writing");
  if (!rank) CHECK(syscall(SYS_recvfrom, accept(fd, NULL, NULL), got, sizeof got, MSG_WAITALL, NULL, NULL) == sizeof got, "reading");
  if (!rank) want_from(ranks - 1);
}

int main(int argc, char **argv) {
  static const Case cases[] = {{"one_sided", one_sided}, {"non_blocking", non_blocking}, {"file", file},
                               {"shift", shift},         {"paused", paused},             {"own_socket", own_socket}};
  MPI_Init(&argc, &argv);
  join_world();
  run_cases(cases, LENGTH(cases), argv + 1);
  return MPI_Finalize();
}
