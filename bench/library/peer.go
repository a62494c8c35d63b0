//go:build cgo && linux

package main

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>

static void (*peer)(int, double *, double *, int, int);

static const char *load(const char *path) {
  void *library = dlopen(path, RTLD_NOW);
  if (library) peer = dlsym(library, "peer");
  return peer ? 0 : dlerror();
}

static void run(int what, double *dst, double *src, int count, int calls) { peer(what, dst, src, count, calls); }
*/
import "C"

import "errors"

// peerCall names a measurement, with the numbers of peer/peer.c.
type peerCall int

const (
	cPingPong peerCall = iota
	cAllreduce
	cSendrecv
)

func loadPeer(path string) error {
	if problem := C.load(C.CString(path)); problem != nil {
		return errors.New(C.GoString(problem))
	}
	return nil
}

func (what peerCall) loop(r *rank, n, calls int) error {
	C.run(C.int(what), (*C.double)(&r.dst[0]), (*C.double)(&r.src[0]), C.int(n), C.int(calls))
	return nil
}
