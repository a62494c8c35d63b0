// Things that a correct program may do, and that a preloaded library easily gets wrong. It needs 2 ranks,
// and a bound of the form abs:E on every call. It compiles as C++ too, where its error handler throws.
//
//   soundness FILE CASE...
#include "soundness.h"

enum { N = 1 << 16 };
static const char *path;
static int peer;

// Checks that the values are the key's within the bound, frees them, and returns whether any was rounded.
static int arrived(float *got, uint64_t key, int n) {
  const double bound = abs_bound();
  int rounded = 0;
  for (int i = 0; i < n; i++) {
    CHECK(fabs((double)got[i] - (float)wave(key, i)) <= bound, "value %d of message %d is %g", i, (int)key, got[i]);
    rounded |= got[i] != (float)wave(key, i);
  }
  return free(got), rounded;
}

static int receive(uint64_t key, int n) {
  float *got = (float *)malloc(n * sizeof *got);
  BY_DLSYM(MPI_Recv)(got, n, MPI_FLOAT, peer, 0, WORLD, MPI_STATUS_IGNORE);
  return arrived(got, key, n);
}

// Far more is sent than the library has room for copies of, so it must learn by itself that they are free.
static void sends_ended_by_dlsym(void) {
  float *x = floats(1, N);
  for (int i = 0; i < 400; i++) {
    MPI_Request request;
    if (rank == 0) {
      MPI_Isend(x, N, MPI_FLOAT, peer, 0, WORLD, &request);
      if (i % 2) BY_DLSYM(MPI_Wait)(&request, MPI_STATUS_IGNORE);
      else BY_DLSYM(MPI_Request_free)(&request);
    } else {
      CHECK(receive(1, N), "message %d was not rounded", i);
    }
    MPI_Barrier(WORLD);
  }
  free(x);
}

static void set(float *x, uint64_t key) {
  for (int i = 0; i < N; i++) x[i] = wave(key, i);
}

// Each bit of a way sends one call round the library. The handle that is freed goes to the next request.
static void persistent_by_dlsym(void) {
  float *x = floats(0, N);
  for (int way = 0; way < 8; way++) {
    MPI_Request request;
    if (rank == 0) MPI_Send_init(x, N, MPI_FLOAT, peer, 0, WORLD, &request);
    for (int run = 0; run < 3; run++) {
      const int key = 10 * way + run, unseen = way & 1 && run != 1;
      if (rank == 1) {
        CHECK(receive(key, N) != unseen, "in way %d, run %d was or was not rounded", way, run);
        continue;
      }
      set(x, key);
      (unseen ? BY_DLSYM(MPI_Start) : MPI_Start)(&request);
      (way & 2 && run != 2 ? BY_DLSYM(MPI_Wait) : MPI_Wait)(&request, MPI_STATUS_IGNORE);
    }
    if (rank == 0) {
      float *got = floats(999, N);
      (way & 4 ? BY_DLSYM(MPI_Request_free) : MPI_Request_free)(&request);
      MPI_Recv_init(got, N, MPI_FLOAT, peer, 0, WORLD, &request);
      MPI_Start(&request), MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_Request_free(&request);
      arrived(got, way, N);
    } else {
      set(x, way), MPI_Send(x, N, MPI_FLOAT, peer, 0, WORLD);
    }
  }
  free(x);
}

static void start_sum(float **in, float **out, MPI_Request *request) {
  *in = floats(rank, N), *out = floats(99, N);
  MPI_Iallreduce(*in, *out, N, MPI_FLOAT, MPI_SUM, WORLD, request);
}

static void end_sum(float *in, float *out) { check_sum(out, N, ranks, abs_bound()), free(in), free(out); }

static void sum_waited_by_dlsym(void) {
  for (int way = 0; way < 3; way++) {
    float *in, *out;
    MPI_Request request;
    MPI_Status status;
    start_sum(&in, &out, &request);
    if (way == 0) BY_DLSYM(MPI_Wait)(&request, &status);
    if (way == 1) BY_DLSYM(MPI_Waitall)(1, &request, &status);
    for (int done = way != 2; !done;) BY_DLSYM(MPI_Test)(&request, &done, &status);
    end_sum(in, out);
  }
}

static int communicate(MPI_Comm comm, int key, void *value, void *unused) {
  MPI_Comm copy;
  MPI_Request request;
  float *in, *out;
  MPI_Comm_dup(WORLD, &copy), sum_on(copy, N), MPI_Comm_free(&copy);
  start_sum(&in, &out, &request), MPI_Wait(&request, MPI_STATUS_IGNORE), end_sum(in, out);
  return MPI_SUCCESS;
}

static void communicate_in_handler(MPI_Comm *comm, int *error, ...) { communicate(*comm, 0, NULL, NULL); }

static MPI_Comm with_handler(MPI_Comm parent, MPI_Comm_errhandler_function *function) {
  MPI_Comm comm;
  MPI_Errhandler handler;
  MPI_Comm_dup(parent, &comm);
  MPI_Comm_create_errhandler(function, &handler), MPI_Comm_set_errhandler(comm, handler), MPI_Errhandler_free(&handler);
  return comm;
}

// Rank 0 is in an error handler, and then in an attribute's callback, where rank 1 is in neither.
static void callback_on_one_rank(void) {
  if (rank == 1) return (void)(communicate(WORLD, 0, NULL, NULL) + communicate(WORLD, 0, NULL, NULL));
  MPI_Comm comm = with_handler(MPI_COMM_SELF, communicate_in_handler);
  int key;
  MPI_Bcast(&key, 1, MPI_INT, 99, comm);
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, communicate, &key, NULL);
  MPI_Comm_set_attr(comm, key, NULL), MPI_Comm_free(&comm);
}

// Rank 0 leaves a collective, a send, a constructor and a wait by way of its handler. All goes on as
// before, and the second that it then waits counts as time in MPI.
static void handler_does_not_return(void) {
  MPI_Comm comm = with_handler(WORLD, leave_handler);
  float *x = floats(1, N);
  if (rank == 0) {
    static MPI_Request requests[2];
    MPI_Status statuses[2];
    MUST_LEAVE(MPI_Bcast(x, N, MPI_FLOAT, 99, comm));
    MUST_LEAVE(MPI_Send(x, N, MPI_FLOAT, peer, -5, comm));
    MUST_LEAVE(MPI_Cart_sub(comm, &peer, &comm));
    MPI_Isend(x, N, MPI_FLOAT, peer, 0, WORLD, &requests[0]), MPI_Irecv(statuses, 1, MPI_CHAR, peer, 0, comm, &requests[1]);
    MPI_Errhandler handler; // MPICH gives the error of a wait to the handler of the world.
    MPI_Comm_get_errhandler(comm, &handler), MPI_Comm_set_errhandler(WORLD, handler), MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    MUST_LEAVE(MPI_Wait(&requests[1], statuses));
    MPI_Wait(&requests[0], statuses), MPI_Send(x, N, MPI_FLOAT, peer, 0, WORLD);
  } else {
    MPI_Send(x, 2, MPI_CHAR, peer, 0, comm);
    for (int i = 0; i < 2; i++) CHECK(receive(1, N), "message %d was not rounded", i);
    sleep(1);
  }
  communicate(WORLD, 0, NULL, NULL), free(x);
}

// Rank 1 completes the write before it joins the sum, so rank 0's Waitall must move all its requests on.
static void waitall_with_file(void) {
  float *x = floats(rank, N), *in, *out;
  MPI_File file;
  MPI_Datatype blocks;
  MPI_Request requests[4] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  MPI_Status statuses[4];
  MPI_Type_vector(N / 64, 64, 128, MPI_FLOAT, &blocks), MPI_Type_commit(&blocks);
  CHECK(!MPI_File_open(WORLD, path, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file), "cannot open %s", path);
  MPI_File_set_view(file, 256 * rank, MPI_FLOAT, blocks, "native", MPI_INFO_NULL);
  MPI_File_iwrite_all(file, x, N, MPI_FLOAT, &requests[2]);
  if (rank == 1) MPI_Wait(&requests[2], statuses);
  start_sum(&in, &out, &requests[0]);
  if (rank == 0) MPI_Issend(x, N, MPI_FLOAT, peer, 0, WORLD, &requests[3]);
  else receive(0, N);
  CHECK(!MPI_Waitall(4, requests, statuses), "Waitall failed");
  CHECK(statuses[1].MPI_SOURCE == MPI_ANY_SOURCE, "the null request's status is not empty");
  end_sum(in, out), MPI_File_close(&file), MPI_Type_free(&blocks), free(x);
}

// Rank 1 is late for the sum, so that it is pending in rank 0's Waitall.
static void waitall_with_partitions(void) {
  float *x = floats(rank, N), *in, *out;
  MPI_Request requests[3] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  MPI_Status statuses[3];
  int count = N;
#if MPI_VERSION >= 4 && !defined I_MPI_VERSION
  if (rank == 0) MPI_Precv_init(x, 4, N / 4, MPI_FLOAT, peer, 7, WORLD, MPI_INFO_NULL, &requests[1]);
  else MPI_Psend_init(x, 4, N / 4, MPI_FLOAT, peer, 7, WORLD, MPI_INFO_NULL, &requests[1]);
  MPI_Start(&requests[1]);
  if (rank == 1) MPI_Pready_range(0, 3, requests[1]);
#else
  if (rank == 0) MPI_Recv_init(x, N, MPI_FLOAT, peer, 7, WORLD, &requests[1]);
  else MPI_Send_init(x, N, MPI_FLOAT, peer, 7, WORLD, &requests[1]);
  MPI_Start(&requests[1]);
#endif
  if (rank == 1) MPI_Wait(&requests[1], statuses), MPI_Request_free(&requests[1]);
  MPI_Recv_init(&count, 1, MPI_INT, peer, 8, WORLD, &requests[2]); // It stays inactive.
  start_sum(&in, &out, &requests[0]);
  CHECK(!MPI_Waitall(3, requests, statuses), "Waitall failed");
  if (rank == 0) MPI_Get_count(&statuses[1], MPI_FLOAT, &count), MPI_Request_free(&requests[1]);
  CHECK(rank == 1 || (statuses[1].MPI_SOURCE == peer && statuses[1].MPI_TAG == 7 && count == N), "the status has %d values", count);
  end_sum(in, out), arrived(x, 1, N), MPI_Request_free(&requests[2]);
}

static void waitall_with_truncation(void) {
  float *in, *out;
  int two[2] = {0}, error_class;
  MPI_Request requests[2];
  MPI_Status statuses[2];
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN), MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  if (rank == 0) MPI_Irecv(two, 1, MPI_INT, peer, 0, WORLD, &requests[1]);
  else MPI_Isend(two, 2, MPI_INT, peer, 0, WORLD, &requests[1]), usleep(50000);
  start_sum(&in, &out, &requests[0]);
  MPI_Error_class(MPI_Waitall(2, requests, statuses), &error_class);
  CHECK(error_class == (rank ? MPI_SUCCESS : MPI_ERR_IN_STATUS), "Waitall gave the class %d", error_class);
  if (rank == 0) {
    MPI_Error_class(statuses[1].MPI_ERROR, &error_class);
    CHECK(error_class == MPI_ERR_TRUNCATE, "the receive's status has the class %d", error_class);
    CHECK(statuses[0].MPI_ERROR == (requests[0] == MPI_REQUEST_NULL ? MPI_SUCCESS : MPI_ERR_PENDING), "the sum's status has %d", statuses[0].MPI_ERROR);
    MPI_Wait(&requests[0], statuses);
  }
  end_sum(in, out);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL), MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}

// The sends hold 750 MiB. Those beyond the library's cap go exactly, and after them it rounds again.
static void one_buffer_in_many_sends(void) {
  enum { SENDS = 3000, LIMIT_MIB = 64 + 16 };
  static MPI_Request requests[SENDS];
  static MPI_Status statuses[SENDS];
  float *x = floats(1, N), *got = floats(999, N);
  const long before = resident_kib();
  for (int i = 0; i < SENDS && rank == 0; i++) MPI_Isend(x, N, MPI_FLOAT, peer, 0, WORLD, &requests[i]);
  CHECK(resident_kib() - before < LIMIT_MIB << 10, "memory grew by %ld KiB", resident_kib() - before);
  MPI_Barrier(WORLD);
  if (rank == 0) MPI_Waitall(SENDS, requests, statuses), MPI_Send(x, N, MPI_FLOAT, peer, 0, WORLD);
  for (int i = 0; i <= SENDS && rank == 1; i++)
    if (i % 1000) MPI_Recv(got, N, MPI_FLOAT, peer, 0, WORLD, statuses);
    else CHECK(receive(1, N) == (i % SENDS == 0), "message %d was or was not rounded", i);
  free(x), free(got);
}

static long page_faults(void) {
  struct rusage usage;
  return getrusage(RUSAGE_THREAD, &usage), usage.ru_minflt;
}

static void copies_are_reused(void) {
  enum { LONG = 1 << 20, SENDS = 10 };
  float *x = floats(1, LONG);
  long before = 0;
  for (int i = 0; i <= SENDS; i++) {
    if (i == 1) before = page_faults();
    if (rank == 0) MPI_Send(x, LONG, MPI_FLOAT, peer, 0, WORLD);
    else CHECK(receive(1, LONG), "message %d was not rounded", i);
  }
  CHECK(rank == 1 || page_faults() - before < 1024, "the sends had %ld page faults", page_faults() - before);
  free(x);
}

int main(int argc, char **argv) {
  MPI_Init(NULL, NULL);
  join_world();
  path = argv[1], peer = 1 - rank;
#define CASE(name) {#name, name}
  const Case cases[] = {
      CASE(sends_ended_by_dlsym), CASE(persistent_by_dlsym), CASE(sum_waited_by_dlsym), CASE(callback_on_one_rank), CASE(handler_does_not_return),
      CASE(waitall_with_file), CASE(waitall_with_partitions), CASE(waitall_with_truncation), CASE(one_buffer_in_many_sends), CASE(copies_are_reused),
  };
  run_cases(cases, LENGTH(cases), argv + 2);
  return MPI_Finalize();
}
