#include "core.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "process.h"

// Each row is the result, the name after "skeinCore", and the parameters of a function that the core exports.
#define CORE_FUNCTIONS(X)                                             \
  X(void, Ready, void)                                                \
  X(void, Visit, void)                                                \
  X(enum outcome, Start, struct shared *)                             \
  X(void, Stop, void)                                                 \
  X(void, Abandon, void)                                              \
  X(struct communicator *, Attach, word, const struct communicator *) \
  X(void, Agree, struct communicator *)                               \
  X(void, Forget, word)                                               \
  X(void, ForgetType, word)                                           \
  X(enum next, Begin, struct call *)                                  \
  X(void, End, struct call *)                                         \
  X(void, Plan, struct call *, struct route *)                        \
  X(void, PrintRaw, struct call *, int64_t)                           \
  X(void, Restart, word)                                              \
  X(void, Release, word)                                              \
  X(void, Send, struct message *)                                     \
  X(void, Progress, void)

static struct {
#define DECLARE(result, name, ...) result (*name)(__VA_ARGS__);
  CORE_FUNCTIONS(DECLARE)
#undef DECLARE
} core;

// Runs a statement that calls the core.
#define IN_GO(statement)   \
  do {                     \
    struct go_entry entry; \
    rt_go_enter(&entry);   \
    statement;             \
    rt_go_leave(&entry);   \
  } while (0)

static char own_path[PATH_MAX];
static int running;

// The program may change directory before MPI_Init, and LD_PRELOAD and the report's path may be relative.
__attribute__((constructor)) static void locate(void) {
  static char directory[PATH_MAX];
  shared.started_in = getcwd(directory, sizeof directory);
  Dl_info self;
  if (!dladdr(&shared, &self)) return;
  shared.as_adacomp = !strncmp(basename(self.dli_fname), "libadacomp.so", strlen("libadacomp.so"));
  if (!realpath(self.dli_fname, own_path)) own_path[0] = 0;
}

// A rank that went on without the core would leave waiting the ranks that did load it.
static void *or_exit(void *loaded) {
  if (loaded) return loaded;
  fprintf(stderr, "skein: libskein-core.so of the same build must lie beside %s: %s\n", own_path, dlerror());
  exit(1);
}

static go_function *load(void) {
  char path[PATH_MAX + 32];
  snprintf(path, sizeof path, "%.*slibskein-core.so", (int)(basename(own_path) - own_path), own_path);
  void *library = or_exit(dlopen(path, RTLD_NOW | RTLD_LOCAL));
#define FIND(result, name, ...) core.name = or_exit(dlsym(library, "skeinCore" #name));
  CORE_FUNCTIONS(FIND)
#undef FIND
  core.Ready();
  return core.Visit;
}

int rt_core_is_running(void) { return running; }

// From here on every call goes straight to MPI. A forked child needs that too, since it has none of Go's threads.
static void disengage(void) { running = shared.engaged = shared.counting = shared.may_pay = 0; }

int rt_core_progress(void) {
  if (!rt_core_has_pending() || !running || rt_go_is_entered()) return 0;
  IN_GO(core.Progress());
  return 1;
}

// Open MPI adds up what its progress hooks return, as a count of events.
static int progress_hook(void) { return rt_core_progress(), 0; }

enum outcome rt_core_start(void) {
  rt_go_load(load);
  shared.calling = rt_go_calling, shared.waiting = rt_go_waiting;
  shared.progress = progress_hook;
  enum outcome outcome;
  IN_GO(outcome = core.Start(&shared));
  running = outcome == STARTED;
  pthread_atfork(NULL, NULL, disengage);
  return outcome;
}

void rt_core_stop(void) {
  disengage();
  IN_GO(core.Stop());
}

struct communicator *rt_core_attach(word comm, const struct communicator *same_group) {
  struct communicator *state;
  IN_GO(state = core.Attach(comm, same_group));
  return state;
}

enum next rt_core_begin(struct call *call) {
  enum next next;
  IN_GO(next = core.Begin(call));
  return next;
}

void rt_core_abandon(void) { IN_GO(core.Abandon()); }
void rt_core_agree(struct communicator *state) { IN_GO(core.Agree(state)); }
void rt_core_forget(word communicator) { IN_GO(core.Forget(communicator)); }
void rt_core_forget_type(word description) { IN_GO(core.ForgetType(description)); }
void rt_core_end(struct call *call) { IN_GO(core.End(call)); }
void rt_core_plan(struct call *call, struct route *route) { IN_GO(core.Plan(call, route)); }
void rt_core_print_raw(struct call *call, int64_t nanoseconds) { IN_GO(core.PrintRaw(call, nanoseconds)); }
void rt_core_restart(word persistent) { IN_GO(core.Restart(persistent)); }
void rt_core_release(word persistent) { IN_GO(core.Release(persistent)); }
void rt_core_send(struct message *m) { IN_GO(core.Send(m)); }
