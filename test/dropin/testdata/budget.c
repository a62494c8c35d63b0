// Makes calls whose place in the report is known. The arguments name the cases.
#include <signal.h>

#include "check.h"

enum { N = 1 << 16, MOST_RANKS = 4 };

static float *in, *out;

static void scans(void) {
  MPI_Request requests[2];
  MPI_Scan(in, out, N, MPI_FLOAT, MPI_SUM, WORLD);
  MPI_Iexscan(in, out, N, MPI_FLOAT, MPI_SUM, WORLD, &requests[0]);
  MPI_Ibarrier(WORLD, &requests[1]);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE), MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
}

// Each rank makes 8 calls, which move 6 N floats and 5 ints.
static void window(void) {
  MPI_Win w;
  MPI_Request request;
  float *exposed;
  int one = 1, zero = 0, old;
  const int next = (rank + 1) % ranks;
  // Whole pages: MPICH 4.0 rounds a window's start down, so on one host windows of odd lengths overlap.
  MPI_Win_allocate(2 * N * sizeof *exposed, sizeof *exposed, MPI_INFO_NULL, WORLD, &exposed, &w);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, w);
  MPI_Put(in, N, MPI_FLOAT, next, 0, N, MPI_FLOAT, w), MPI_Win_flush(next, w);
  MPI_Accumulate(in, N, MPI_FLOAT, next, 0, N, MPI_FLOAT, MPI_SUM, w), MPI_Win_flush(next, w);
  MPI_Rget_accumulate(in, N, MPI_FLOAT, out, N, MPI_FLOAT, next, 0, N, MPI_FLOAT, MPI_REPLACE, w, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_Win_flush(next, w);
  CHECK(out[N - 1] == 2 * in[N - 1], "the sum in the window is %g", out[N - 1]);
  MPI_Get_accumulate(in, N, MPI_FLOAT, out, N, MPI_FLOAT, next, 0, N, MPI_FLOAT, MPI_NO_OP, w), MPI_Win_flush(next, w);
  MPI_Get(out, N, MPI_FLOAT, next, 0, N, MPI_FLOAT, w), MPI_Win_flush(next, w);
  CHECK(!memcmp(in, out, N * sizeof *in), "the window does not hold what was put");
  MPI_Put(in, 0, MPI_FLOAT, next, 0, 0, MPI_FLOAT, w);
  MPI_Fetch_and_op(&zero, &old, MPI_INT, next, N, MPI_REPLACE, w), MPI_Win_flush(next, w);
  MPI_Compare_and_swap(&one, &zero, &old, MPI_INT, next, N, w);
  MPI_Win_unlock(next, w);
  CHECK(old == 0, "the swap found %d", old);
  MPI_Win_free(&w);
}

// Each part goes straight to its rank, so any MPI sends the same.
static void parts(void) {
  int counts[MOST_RANKS], offsets[MOST_RANKS];
  for (int r = 0; r < ranks; r++) counts[r] = (r + rank) % 3 == 2 ? 1000 : N, offsets[r] = r * N;
  for (int i = 0; i < 4; i++) {
    MPI_Alltoall(in, N, MPI_FLOAT, out, N, MPI_FLOAT, WORLD);
    MPI_Alltoallv(in, counts, offsets, MPI_FLOAT, out, counts, offsets, MPI_FLOAT, WORLD);
    MPI_Sendrecv(in, N, MPI_FLOAT, (rank + 1) % ranks, 0, out, N, MPI_FLOAT, (rank + ranks - 1) % ranks, 0, WORLD, MPI_STATUS_IGNORE);
  }
}

static void wholes(void) {
  for (int i = 0; i < 4; i++) {
    MPI_Allreduce(in, out, N, MPI_FLOAT, MPI_SUM, WORLD);
    MPI_Allreduce(in, out, N, MPI_FLOAT, MPI_MAX, WORLD);
    MPI_Reduce(in, out, N, MPI_FLOAT, MPI_SUM, 0, WORLD);
    MPI_Bcast(out, N, MPI_FLOAT, i % ranks, WORLD);
    MPI_Allgather(in, N, MPI_FLOAT, out, N, MPI_FLOAT, WORLD);
    MPI_Gather(in, N, MPI_FLOAT, out, N, MPI_FLOAT, 0, WORLD);
    MPI_Scatter(in, N, MPI_FLOAT, out, N, MPI_FLOAT, 0, WORLD);
  }
}

static void gathers(void) {
  int counts[MOST_RANKS], offsets[MOST_RANKS];
  for (int r = 0; r < ranks; r++) counts[r] = N / 2, offsets[r] = r * N;
  MPI_Allgather(in, N, MPI_FLOAT, out, N, MPI_FLOAT, WORLD);
  MPI_Allgatherv(in, N / 2, MPI_FLOAT, out, counts, offsets, MPI_FLOAT, WORLD);
}

static void crumbs(void) {
  for (int i = 0; i < 1800; i++) MPI_Allreduce(in, out, 200, MPI_INT, MPI_BOR, WORLD);
}

// Each rank makes 3 accesses, of N floats each.
static void file(void) {
  MPI_File f;
  MPI_Request request;
  const MPI_Offset at = (MPI_Offset)rank * N;
  CHECK(!MPI_File_open(WORLD, getenv("SCRATCH_FILE"), MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &f), "cannot open the file");
  MPI_File_set_view(f, 1LL << 32, MPI_FLOAT, MPI_FLOAT, "native", MPI_INFO_NULL);
  MPI_File_write_at_all(f, at, in, N, MPI_FLOAT, MPI_STATUS_IGNORE);
  MPI_File_iread_at(f, at, out, N, MPI_FLOAT, &request), MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_File_read_at_all_begin(f, at, out + N, N, MPI_FLOAT), MPI_File_read_at_all_end(f, out + N, MPI_STATUS_IGNORE);
  CHECK(!memcmp(in, out, N * sizeof *in) && !memcmp(in, out + N, N * sizeof *in), "the file does not hold what was written");
  MPI_File_close(&f);
}

// Under netlab, prints what the interface of each rank's host has sent.
static void counters(void) {
  char host[64];
  long sent;
  FILE *f = fopen("/sys/class/net/eth0/statistics/tx_bytes", "r");
  CHECK(f && fscanf(f, "%ld", &sent) == 1 && !gethostname(host, sizeof host), "cannot read the counter");
  printf("sent %s %ld\n", host, sent), fflush(stdout);
  fclose(f);
}

// Rank 0 waits a second in MPI, and rank 1 outside it.
static void late(void) {
  if (rank) sleep(1), MPI_Send(in, 1, MPI_FLOAT, 0, 0, WORLD);
  else MPI_Recv(out, 1, MPI_FLOAT, 1, 0, WORLD, MPI_STATUS_IGNORE);
}

static void aborted(void) {
  if (!rank) MPI_Abort(WORLD, 3);
}

static void killed(void) {
  if (!rank) raise(SIGKILL);
}

int main(int argc, char **argv) {
  (void)argc;
  CHECK(!chdir("/"), "cannot change directory");
  MPI_Init(NULL, NULL);
  join_world();
  in = floats(rank, MOST_RANKS * N), out = floats(99, MOST_RANKS * N);
  const Case cases[] = {{"scans", scans},       {"window", window}, {"parts", parts},     {"wholes", wholes},
                        {"counters", counters}, {"late", late},     {"aborted", aborted}, {"killed", killed},
                        {"gathers", gathers},   {"crumbs", crumbs}, {"file", file}};
  run_cases(cases, LENGTH(cases), argv + 1);
  return MPI_Finalize();
}
