//go:build cgo && linux

package libmpi

/*
#include <signal.h>
#include <stdlib.h>

struct signals {
  struct sigaction actions[NSIG];
  sigset_t mask;
};

static struct signals *save_signals(void) {
  struct signals *s = calloc(1, sizeof *s);
  if (!s) abort();
  for (int i = 1; i < NSIG; i++) sigaction(i, NULL, &s->actions[i]);
  sigset_t runtime;
  sigemptyset(&runtime);
  sigaddset(&runtime, SIGURG);
  sigaddset(&runtime, SIGPROF);
  pthread_sigmask(SIG_BLOCK, &runtime, &s->mask);
  return s;
}

static void restore_signals(struct signals *s) {
  for (int i = 1; i < NSIG; i++) sigaction(i, &s->actions[i], NULL);
  pthread_sigmask(SIG_SETMASK, &s->mask, NULL);
  free(s);
}
*/
import "C"

import "runtime"

// KeepSignals runs f, which loads, starts or stops MPI, and undoes what that did to
// the process's signal handlers: UCX installs its own, with which Go can neither
// recover from a nil dereference nor catch SIGHUP. Meanwhile Go's SIGURG and
// SIGPROF are blocked, since MPI's start-up takes EINTR for a failure. Threads that
// MPI starts inherit that.
func KeepSignals(f func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	saved := C.save_signals()
	defer C.restore_signals(saved)
	f()
}
