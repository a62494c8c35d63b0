// Package inherited hands on the ignored and blocked signals that the process was started
// with. Go's runtime overwrites both as it starts, so only a build with cgo knows them.
package inherited

import (
	"runtime"
	"syscall"
)

// Exec is [syscall.Exec], and gives the program the signals as this process got them.
func Exec(path string, args, env []string) error {
	runtime.LockOSThread() // The mask is the thread's.
	defer runtime.UnlockOSThread()
	restore()
	return syscall.Exec(path, args, env)
}
