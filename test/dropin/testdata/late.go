// Command late is late.c in Go: its process already has a Go runtime when MPI starts.
package main

// #cgo LDFLAGS: -ldl
// #include <dlfcn.h>
// #include <stdlib.h>
// static int run(char *plugin) { return ((int (*)(void))dlsym(dlopen(plugin, RTLD_NOW), "main"))(); }
import "C"

import (
	"os"
	"runtime"
)

func main() {
	runtime.LockOSThread()
	C.exit(C.run(C.CString(os.Args[1]))) // MPICH 5 needs its exit handlers to run.
}
