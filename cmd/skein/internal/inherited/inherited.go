// Package inherited passes on to a program the ignored and the blocked signals
// that this process was started with. Go's runtime overwrites both sets as it
// starts, so only a build with cgo can record them.
package inherited

import (
	"runtime"
	"syscall"
)

// Exec is [syscall.Exec], but first restores the ignored and blocked signals
// that this process was started with.
func Exec(path string, args, env []string) error {
	runtime.LockOSThread() // A signal mask belongs to one thread.
	defer runtime.UnlockOSThread()
	restore()
	return syscall.Exec(path, args, env)
}
