//go:build cgo && linux

package main

// #include "protocol.h"
import "C"

import "fmt"

// proxyRequest is the real request of MPI's that the program holds for an operation.
type proxyRequest interface {
	// Complete ends the request's current run.
	Complete() error
}

// newProxy stores the request's handle at an address of the program's. Where plans are direct, neither a
// hook of MPI's nor a thread moves the operation on, so MPI is asked to do that while it waits for the request.
func (o *operation) newProxy(address C.word) (proxyRequest, error) {
	if shared := o.job.shared; o.job.pending.direct && !o.persistent {
		if handle := C.start_polled(shared, address); handle != 0 {
			return polledRequest{shared, handle}, nil
		}
	}
	return o.context.NewProxyRequest(uintptr(address), o.persistent)
}

// polledRequest is a request of the shim's runtime/polled.h.
type polledRequest struct {
	shared *C.struct_shared
	handle C.word
}

func (p polledRequest) Complete() error {
	if code := C.complete_polled(p.shared, p.handle); code != 0 {
		return fmt.Errorf("MPI_Grequest_complete gave error %d", code)
	}
	return nil
}
