// MPI_Init starts the core, and MPI_Finalize stops it.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "../../internal/datatype/foreign.h"
#include "../runtime/core.h"
#include "../runtime/handshake.h"
#include "../runtime/polled.h"
#include "../socket/layer.h"
#include "slow.h"

// What a rank brings to the init handshake.
enum { WANTS_CORE = 1, HOLDS_GO = 2, LACKS_ROOM = 4, HAS_FOREIGN_GPU = 8 };

static int init_was_called;

static void warn(int rank, const char *why) {
  if (rank == 0) fprintf(stderr, "skein: warning: %s; every call goes to MPI uncompressed\n", why);
}

// The rank that the launcher gave this process, for warnings where MPI_COMM_WORLD cannot be asked.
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

// Whether the environment alone shows that there is nothing to do. Only the core reads a settings file.
static int is_idle(void) {
  const int no_report = is_set_to("SKEIN_REPORT", "none") || (is_set_to("SKEIN_REPORT", "") && is_set_to("SKEIN_CONFIG", ""));
  return is_set_to("SKEIN_MODE", "off") && no_report && !coll_adacomp_may_apply();
}

static uint8_t own_answer(void) {
  return (is_idle() ? 0 : WANTS_CORE) | (rt_go_is_loaded() ? HOLDS_GO : 0) | (rt_go_has_room() ? 0 : LACKS_ROOM) |
         (foreign_gpu_is_loaded() ? HAS_FOREIGN_GPU : 0);
}

static const char *obstacle_in(uint8_t answers) {
  if (answers & HOLDS_GO) return "this program holds Go code, and a process can have only one Go runtime";
  if (answers & LACKS_ROOM) return "a rank has too little address space for Skein under its ulimit -v or -d";
  if (answers & HAS_FOREIGN_GPU) return "a rank has loaded AMD's or Intel's GPU runtime, whose memory Skein cannot tell from the host's";
  return NULL;
}

static int stop(word comm, int key, void *value, void *unused) {
  (void)comm, (void)key, (void)value, (void)unused;
  if (!rt_core_is_running()) return 0;
  rt_copies_stop();
  rt_core_stop();
  return 0;
}

// Stopping waits for other ranks, which may be waiting for what the program's own callbacks on MPI_COMM_SELF
// send. MPI_Finalize calls the oldest of those callbacks last, so the core stops from one that is set now.
static void arrange_stop(void) {
  int key;
  rt_pmpi()->Comm_create_keyval(rt_attribute_decline_copy, stop, &key, NULL);
  rt_pmpi()->Comm_set_attr(rt_abi.comm_self, key, NULL);
}

static void warn_of_unknown_mpi(void) {
  char why[256];
  const int line = strcspn(rt_abi_version(), "\n");
  snprintf(why, sizeof why, "this MPI is unknown (\"%.*s\"): Skein speaks the Open MPI, MPICH and MPI 5 standard ABIs", line < 127 ? line : 127, rt_abi_version());
  if (!is_idle()) warn(launched_as(), why);
}

static void start(void) {
  if (!rt_abi_identify()) return warn_of_unknown_mpi();
  int rank, level;
  rt_pmpi()->Query_thread(&level);
  shared.threaded = level == rt_abi.thread_multiple;
  rt_pmpi()->Comm_rank(rt_abi.comm_world, &rank);
  // This holds for a whole job, and comes before the handshake, whose MPI_Test would abort MPICH 4.0 in such a job.
  if (rt_abi_tolerates_faults()) {
    if (!is_idle()) warn(rank, "MPI's fault tolerance is on, and Skein's own calls would not survive a failed rank or a revoked communicator");
    return;
  }
  const uint8_t answers = rt_handshake_run(own_answer(), rank);
  if (!(answers & WANTS_CORE)) return;
  if (obstacle_in(answers)) return warn(rank, obstacle_in(answers));
  switch (rt_core_start()) {
  case UNKNOWN_MPI:
    return warn(rank, shared.warning);
  case BAD_SETTINGS:
    rt_pmpi()->Finalize();
    exit(1);
  case STARTED:
    arrange_stop();
    rt_types_start();
    rt_comms_start();
    rt_counters_start();
    rt_polled_start();
    hook_comms_start();
    hook_windows_start();
  }
}

// Some libraries' MPI_Init calls PMPI_Init_thread, so only the first call starts the core.
int hook_init(const struct hook *h, arguments a) {
  if (init_was_called++) return rt_call_mpi(h, a);
  shared.sockets = &socket_layer;
  if (!is_idle()) socket_layer_watch();
  const int error = rt_call_mpi(h, a);
  socket_layer_settle();
  if (!error) start();
  socket_layer_conclude();
  return error;
}

// Profilers give negative levels a meaning of their own.
int hook_pcontrol(const struct hook *h, arguments a) {
  if ((int)a[1] >= 0) socket_layer_pause(!(int)a[1]);
  return rt_call_mpi(h, a);
}

int hook_finalize(const struct hook *h, arguments a) {
  while (rt_core_progress()) continue;
  return rt_call_mpi(h, a);
}

int hook_abort(const struct hook *h, arguments a) {
  if (shared.counting && !rt_go_is_entered() && !shared.world_rank) rt_core_abandon();
  return rt_call_mpi(h, a);
}

static pid_t loaded_in;

// Until MPI_Init says otherwise, any thread may call MPI, as in a program that uses sessions.
__attribute__((constructor)) static void on_load(void) { shared.threaded = 1, loaded_in = getpid(); }

// The warning waits for the end, since until then the program might still call MPI_Init.
__attribute__((destructor)) static void on_unload(void) {
  if (!init_was_called && rt_call_was_made() && getpid() == loaded_in && !is_idle() && rt_symbol_find("PMPI_Comm_rank"))
    warn(launched_as(), "this program uses MPI Sessions, or calls MPI_Init by way of dlsym, and Skein starts only in its own MPI_Init");
}
