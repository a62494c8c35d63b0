#include "core.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "adacomp.h"
#include "process.h"

static struct {
  void (*ready)(void);
  enum outcome (*start)(struct shared *);
  void (*stop)(void);
  void (*abandon)(void);
  struct communicator *(*attach)(word, const struct communicator *);
  void (*agree)(struct communicator *);
  void (*forget)(word);
  void (*forget_type)(word);
  enum next (*begin)(struct call *);
  void (*end)(struct call *);
  void (*print_raw)(struct call *, int64_t);
  void (*watch)(struct call *);
  void (*restart)(word);
  void (*release)(word);
  void (*progress)(void);
  int (*run)(enum errand, struct message *);
} core;

static char own_path[PATH_MAX];
static int running;

// The program may change directory before MPI_Init, and LD_PRELOAD and the report's path may be relative.
__attribute__((constructor)) static void locate(void) {
  static char directory[PATH_MAX];
  shared.started_in = getcwd(directory, sizeof directory);
  Dl_info self;
  if (!dladdr(&shared, &self)) return;
  shared.as_adacomp = is_adacomp_path(self.dli_fname);
  if (!realpath(self.dli_fname, own_path)) own_path[0] = 0;
}

// Passing through instead would leave waiting the ranks that did load it.
static void *or_exit(void *loaded) {
  if (loaded) return loaded;
  fprintf(stderr, "skein: libskein-core.so of the same build must lie beside %s: %s\n", own_path, dlerror());
  exit(1);
}

static void load(void) {
  char path[PATH_MAX + 32];
  const char *slash = strrchr(own_path, '/');
  snprintf(path, sizeof path, "%.*slibskein-core.so", slash ? (int)(slash + 1 - own_path) : 0, own_path);
  void *library = or_exit(dlopen(path, RTLD_NOW | RTLD_LOCAL));
  core.ready = or_exit(dlsym(library, "skeinCoreReady"));
  core.start = or_exit(dlsym(library, "skeinCoreStart"));
  core.stop = or_exit(dlsym(library, "skeinCoreStop"));
  core.abandon = or_exit(dlsym(library, "skeinCoreAbandon"));
  core.attach = or_exit(dlsym(library, "skeinCoreAttach"));
  core.agree = or_exit(dlsym(library, "skeinCoreAgree"));
  core.forget = or_exit(dlsym(library, "skeinCoreForget"));
  core.forget_type = or_exit(dlsym(library, "skeinCoreForgetType"));
  core.begin = or_exit(dlsym(library, "skeinCoreBegin"));
  core.end = or_exit(dlsym(library, "skeinCoreEnd"));
  core.print_raw = or_exit(dlsym(library, "skeinCorePrintRaw"));
  core.watch = or_exit(dlsym(library, "skeinCoreWatch"));
  core.restart = or_exit(dlsym(library, "skeinCoreRestart"));
  core.release = or_exit(dlsym(library, "skeinCoreRelease"));
  core.progress = or_exit(dlsym(library, "skeinCoreProgress"));
  core.run = or_exit(dlsym(library, "skeinCoreRun"));
  core.ready();
}

int core_is_running(void) { return running; }

// From here on every call passes through. A forked child has none of Go's threads.
static void disengage(void) { running = shared.engaged = shared.counting = shared.may_pay = 0; }

// MPI adds up what these return, as a count of events.
static int progress_for_mpi(void) {
  core_progress();
  return 0;
}

enum outcome core_start(void) {
  keeping_process_state(load);
  shared.waiting = waiting;
  shared.progress = progress_for_mpi;
  struct visit v;
  enter_go(&v);
  const enum outcome outcome = core.start(&shared);
  leave_go(&v);
  running = outcome == STARTED;
  pthread_atfork(NULL, NULL, disengage);
  return outcome;
}

void core_stop(void) {
  disengage();
  struct visit v;
  enter_go(&v);
  core.stop();
  leave_go(&v);
}

void core_abandon(void) {
  struct visit v;
  enter_go(&v);
  core.abandon();
  leave_go(&v);
}

struct communicator *core_attach(word comm, const struct communicator *same_group) {
  struct visit v;
  enter_go(&v);
  struct communicator *state = core.attach(comm, same_group);
  leave_go(&v);
  return state;
}

void core_agree(struct communicator *state) {
  struct visit v;
  enter_go(&v);
  core.agree(state);
  leave_go(&v);
}

static void visit_with_handle(void (*function)(word), word handle) {
  struct visit v;
  enter_go(&v);
  function(handle);
  leave_go(&v);
}

void core_forget(word communicator) { visit_with_handle(core.forget, communicator); }
void core_forget_type(word description) { visit_with_handle(core.forget_type, description); }
void core_restart(word persistent) { visit_with_handle(core.restart, persistent); }
void core_release(word persistent) { visit_with_handle(core.release, persistent); }

static void visit_with_call(void (*function)(struct call *), struct call *call) {
  struct visit v;
  enter_go(&v);
  function(call);
  leave_go(&v);
}

void core_end(struct call *call) { visit_with_call(core.end, call); }
void core_watch(struct call *call) { visit_with_call(core.watch, call); }

enum next core_begin(struct call *call) {
  struct visit v;
  enter_go(&v);
  const enum next next = core.begin(call);
  leave_go(&v);
  return next;
}

void core_print_raw(struct call *call, int64_t nanoseconds) {
  struct visit v;
  enter_go(&v);
  core.print_raw(call, nanoseconds);
  leave_go(&v);
}

int core_run(enum errand errand, struct message *m) {
  struct visit v;
  enter_go(&v);
  const int valid = core.run(errand, m);
  leave_go(&v);
  return valid;
}

void core_progress(void) {
  if (!requests_are_pending() || !running || in_go()) return;
  struct visit v;
  enter_go(&v);
  core.progress();
  leave_go(&v);
}
