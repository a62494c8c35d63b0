// MPI_Init starts the core, and MPI_Finalize stops it.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "../internal/datatype/foreign.h"
#include "adacomp.h"
#include "beyond.h"
#include "claims.h"
#include "communicators.h"
#include "core.h"
#include "datatypes.h"
#include "process.h"
#include "requests.h"
#include "rollcall.h"
#include "slow.h"
#include "symbols.h"
#include "synchronous.h"

// What a rank brings to the roll call.
enum { WANTS_CORE = 1, HOLDS_GO = 2, LACKS_ROOM = 4, HAS_FOREIGN_GPU = 8 };

static int initialized;

static void warn(int rank, const char *why) {
  if (rank == 0) fprintf(stderr, "skein: warning: %s; every call goes to MPI uncompressed\n", why);
}

// Without a world to ask, only the launcher can tell which rank should speak for all.
static int launched_as(void) {
  static const char *const ranks[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "PMI_ID", "PALS_RANKID", "SLURM_PROCID"};
  const char *rank = NULL;
  for (size_t i = 0; !rank && i < sizeof ranks / sizeof *ranks; i++) rank = getenv(ranks[i]);
  return rank ? atoi(rank) : 0;
}

static int is_set_to(const char *name, const char *value) {
  const char *text = getenv(name);
  return !strcasecmp(text ? text : "", value);
}

// Whether the environment alone shows that there is nothing to do. Only the core reads files.
static int is_idle(void) {
  const int no_report = is_set_to("SKEIN_REPORT", "none") || (is_set_to("SKEIN_REPORT", "") && is_set_to("SKEIN_CONFIG", ""));
  return is_set_to("SKEIN_MODE", "off") && no_report && !adacomp_may_apply();
}

static uint8_t own_answer(void) {
  return (is_idle() ? 0 : WANTS_CORE) | (go_is_loaded() ? HOLDS_GO : 0) | (has_room_for_go() ? 0 : LACKS_ROOM) |
         (foreign_gpu_is_loaded() ? HAS_FOREIGN_GPU : 0);
}

static const char *obstacle_in(uint8_t answers) {
  if (answers & HOLDS_GO) return "this program holds Go code, and a process can have only one Go runtime";
  if (answers & LACKS_ROOM) return "a rank has too little address space for Skein under its ulimit -v or -d";
  if (answers & HAS_FOREIGN_GPU) return "a rank has loaded AMD's or Intel's GPU runtime, whose memory Skein cannot tell from the host's";
  return NULL;
}

// A newer standard may have calls that receive, which we would miss.
static void start_messages(void) {
  int version = 0, subversion = 0;
  mpi()->get_version(&version, &subversion);
  if (version > 5 || (version == 5 && subversion > 0)) shared.parcels = 0;
  receives_watched = shared.threaded;
}

// The barrier keeps a rank moving the sends that we have left under way, until no other can be waiting for one.
static int stop(void) {
  if (!core_is_running()) return 0;
  if (shared.parcels) mpi()->barrier(shared.quiet_comm), advance_synchronous();
  stop_orphans();
  core_stop();
  return 0;
}

// Stopping waits for other ranks, which may be waiting for what the program's own callbacks on
// MPI_COMM_SELF send. MPI_Finalize calls the oldest of those last.
static void arrange_stop(void) {
  int key;
  mpi()->comm_create_keyval(decline_copy, stop, &key, NULL);
  mpi()->comm_set_attr(shared.comm_self, key, NULL);
}

static void start(void) {
  struct abi abi;
  char name[128], why[256];
  if (!identify_mpi(&abi, name, sizeof name)) {
    snprintf(why, sizeof why, "this MPI is unknown (\"%s\"): Skein speaks the Open MPI, MPICH and MPI 5 standard ABIs", name);
    if (!is_idle()) warn(launched_as(), why);
    return;
  }
  int rank;
  const uint8_t answers = roll_call(&abi, own_answer(), &rank);
  if (!(answers & WANTS_CORE)) return;
  if (obstacle_in(answers)) return warn(rank, obstacle_in(answers));
  switch (core_start()) {
  case UNKNOWN_MPI:
    return warn(rank, shared.warning);
  case BAD_SETTINGS:
    ((int (*)(void))find("PMPI_Finalize"))();
    exit(1);
  case STARTED:
    arrange_stop();
    start_datatypes();
    start_communicators();
    start_messages();
    start_counters();
    start_windows();
  }
}

// Some libraries' MPI_Init calls PMPI_Init_thread.
int initialize(const struct hook *h, arguments a) {
  const int error = call_mpi(h, a, NULL);
  if (!error && !nested && !initialized++) start();
  return error;
}

int finalize(const struct hook *h, arguments a) {
  while (core_is_running() && requests_are_pending()) core_progress();
  return call_mpi(h, a, NULL);
}

// Until now the program might still have called MPI_Init.
int end_session(const struct hook *h, arguments a) {
  static int ended;
  if (!initialized && !nested && !is_idle() && !__atomic_exchange_n(&ended, 1, __ATOMIC_RELAXED))
    warn(launched_as(), "this program uses MPI Sessions without MPI_Init, which is where Skein starts");
  return call_mpi(h, a, NULL);
}
