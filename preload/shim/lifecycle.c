// MPI_Init loads the core, and MPI_Finalize stops it.
#include "shim.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct shared shared;
struct core core;

static char own_path[PATH_MAX];
int started;

// The program may change directory before MPI_Init, and LD_PRELOAD may be relative.
__attribute__((constructor)) static void locate(void) {
  Dl_info self;
  if (!dladdr(&shared, &self)) return;
  const char *slash = strrchr(self.dli_fname, '/');
  shared.as_adacomp = !strncmp(slash ? slash + 1 : self.dli_fname, "libadacomp.so", strlen("libadacomp.so"));
  if (!realpath(self.dli_fname, own_path)) own_path[0] = 0;
}

// Passing through instead would leave waiting the ranks that did load it.
static void *or_exit(void *loaded) {
  if (loaded) return loaded;
  fprintf(stderr, "skein: libskein-core.so of the same build must lie beside %s: %s\n", own_path, dlerror());
  exit(1);
}

static void load_core(void) {
  char path[PATH_MAX + 32];
  const char *slash = strrchr(own_path, '/');
  snprintf(path, sizeof path, "%.*slibskein-core.so", slash ? (int)(slash + 1 - own_path) : 0, own_path);
  void *library = or_exit(dlopen(path, RTLD_NOW | RTLD_LOCAL));
#define FIND(name) or_exit(dlsym(library, "skeinCore" name))
  core = (struct core){FIND("Ready"), FIND("Start"), FIND("Begin"), FIND("End"), FIND("Forget"), FIND("Stop")};
  core.ready();
}

// Without knowing the ABI, only the launcher can tell which rank should speak for all.
static void warn(const char *why) {
  static const char *const ranks[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"};
  const char *rank = NULL;
  for (size_t i = 0; !rank && i < sizeof ranks / sizeof *ranks; i++) rank = getenv(ranks[i]);
  if (!rank || !strcmp(rank, "0")) fprintf(stderr, "skein: warning: %s; every call goes to MPI uncompressed\n", why);
}

// From here on every call passes through. A forked child has none of Go's threads.
static void disengage(void) { started = shared.engaged = shared.counting = 0; }

HOOK(Finalize, (void), ()) {
  if (started) {
    disengage();
    struct visit v;
    enter_go(&v);
    core.stop();
    leave_go(&v);
  }
  return REAL(Finalize)();
}

static void start(void) {
  if (go_is_loaded()) return warn("this program holds Go code, and a process can have only one Go runtime");
  keeping_process_state(load_core);
  shared.waiting = waiting;
  shared.decline_copy = decline_copy;
  shared.forget = forget;
  struct visit v;
  enter_go(&v);
  enum outcome outcome = core.start(&shared);
  leave_go(&v);
  started = outcome == STARTED;
  pthread_atfork(NULL, NULL, disengage);
  if (outcome == UNKNOWN_MPI) warn(shared.warning);
  if (outcome == BAD_SETTINGS) PMPI_Finalize(), exit(1);
}

// Some libraries' MPI_Init calls PMPI_Init_thread.
static int initialized(int error) {
  if (--nested == 0 && !error && !core.start) start();
  return error;
}

HOOK(Init, (word argc, word argv), (argc, argv)) {
  nested++;
  return initialized(REAL(Init)(argc, argv));
}

HOOK(Init_thread, (word argc, word argv, int required, word provided), (argc, argv, required, provided)) {
  nested++;
  return initialized(REAL(Init_thread)(argc, argv, required, provided));
}
