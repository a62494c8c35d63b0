//go:build cgo && linux

package inherited

/*
#include <signal.h>
#include <stddef.h>

static sigset_t ignored, blocked;

__attribute__((constructor)) static void record(void) {
  struct sigaction action;
  for (int i = 1; i < NSIG; i++)
    if (!sigaction(i, NULL, &action) && action.sa_handler == SIG_IGN) sigaddset(&ignored, i);
  pthread_sigmask(SIG_BLOCK, NULL, &blocked);
}

static void ignore_all_but(int spared) {
  for (int i = 1; i < NSIG; i++)
    if (i != spared && sigismember(&ignored, i)) signal(i, SIG_IGN);
}

static void block(void) { pthread_sigmask(SIG_SETMASK, &blocked, NULL); }
*/
import "C" //nolint:depguard // only C runs before the runtime starts

// Ignore ignores again the signals that were ignored at the start. It leaves
// out SIGCHLD, which is needed to wait for a child.
func Ignore() { C.ignore_all_but(C.SIGCHLD) }

func restore() {
	C.ignore_all_but(0)
	C.block()
}
