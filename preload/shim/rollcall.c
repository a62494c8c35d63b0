#include "rollcall.h"

#include <dlfcn.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "symbols.h"

#define PMPI(name, ...) ((int (*)(word, ...))find("PMPI_" #name))(__VA_ARGS__)

// A large job gets longer, since its ranks connect to each other in this call.
enum { PATIENCE_SECONDS = 30, RANKS_PER_EXTRA_SECOND = 100 };

// The executable's copy is the one in use, wherever the linker made one.
static word variable(const char *name) {
  void *global = dlsym(RTLD_DEFAULT, name);
  return (word)(global ? global : find(name));
}

static int derives_from_mpich(const char *version) {
  static const char *const vendors[] = {"MPICH", "Intel(R) MPI", "MVAPICH"};
  for (size_t i = 0; i < sizeof vendors / sizeof *vendors; i++)
    if (strstr(version, vendors[i])) return 1;
  return 0;
}

int identify_mpi(struct abi *abi, char *name, size_t room) {
  static char version[8192 + 1]; // The largest MPI_MAX_LIBRARY_VERSION_STRING.
  int length, major = 0, minor;
  if (find("PMPI_Get_library_version")) PMPI(Get_library_version, (word)version, &length);
  if (find("PMPI_Abi_get_version")) PMPI(Abi_get_version, (word)&major, &minor);
  snprintf(name, room, "%.*s", (int)strcspn(version, "\n"), version);
  if (major > 1 || !find("PMPI_Iallreduce")) return 0;
  if (major == 1) *abi = (struct abi){0x101, 0x247, 0x29, 0x28, {211, 212, 213}};
  else if (variable("ompi_mpi_comm_world"))
    *abi = (struct abi){
        variable("ompi_mpi_comm_world"), variable("ompi_mpi_byte"), variable("ompi_mpi_op_bor"), variable("ompi_mpi_op_band"), {1, 2, 3}};
  else if (derives_from_mpich(version)) *abi = (struct abi){0x44000000, 0x4c00010d, 0x58000008, 0x58000006, {2, 1, 3}};
  else return 0;
  return 1;
}

static word world;

// Going on is not possible: MPI cannot withdraw a collective call.
static void give_up(void) {
  fputs("skein: some ranks did not answer in MPI_Init, so they are probably not preloaded: "
        "put \"skein run\" before every program of the job, or give every rank the same LD_PRELOAD\n", stderr);
  usleep(200000); // Launchers drop what is unread when a job aborts.
  PMPI(Abort, world, 1);
  exit(1);
}

// It counts the seconds that it sees pass, so neither a suspended job nor a step of the clock uses them up.
static void await(word *request, int seconds) {
  struct status status;
  time_t seen = time(NULL);
  for (int done = 0, waited = 0;;) {
    if (mpi()->test((word)request, &done, (word)&status) || waited > seconds) give_up();
    if (done) return;
    if (waited > 1) usleep(1000);
    else sched_yield();
    const time_t now = time(NULL);
    waited += now != seen;
    seen = now;
  }
}

static uint8_t combine(const struct abi *abi, uint8_t bits, word op, int seconds) {
  word request = 0;
  uint8_t all = 0;
  PMPI(Iallreduce, (word)&bits, &all, (word)1, abi->byte, op, world, &request);
  await(&request, seconds);
  return all;
}

// These calls do not block, so they cannot match a blocking one of a rank without us. The first
// is empty, so if it matches another call, the message that is too long comes here.
uint8_t roll_call(const struct abi *abi, uint8_t bits, int *rank) {
  word theirs = 0, ours = 0, request = 0;
  int size;
  world = abi->comm_world;
  nested++;
  mpi()->comm_rank(world, rank);
  mpi()->comm_size(world, &size);
  PMPI(Comm_get_errhandler, world, &theirs);
  PMPI(Comm_create_errhandler, (word)give_up, &ours);
  PMPI(Comm_set_errhandler, world, ours);
  const int turn = 32 - __builtin_clz(*rank + 1); // Low ranks give up first, so that few speak.
  const int seconds = PATIENCE_SECONDS + size / RANKS_PER_EXTRA_SECOND + turn;
  PMPI(Ibarrier, world, &request);
  await(&request, seconds);
  const uint8_t all = combine(abi, bits, abi->bit_or, seconds);
  // MPICH reports no error for a match with another call, so we ask again in the negative.
  if (all >> 7 || (combine(abi, ~bits, abi->bit_and, seconds) ^ all) != UINT8_MAX) give_up();
  PMPI(Comm_set_errhandler, world, theirs);
  PMPI(Errhandler_free, (word)&ours);
  PMPI(Errhandler_free, (word)&theirs);
  nested--;
  return all;
}
